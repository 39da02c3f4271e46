"""Expressions and questions: immutable, hashable and printable, with every name already resolved."""

# ruff: noqa: F401
from ponder.core.expressions.evaluation import OPERATIONS, evaluate, evaluate_number
from ponder.core.expressions.nodes import (
    COMPARISONS,
    FALSE,
    MIRRORED,
    NOW,
    ORDERS,
    RELATIONS,
    TRUE,
    TRUTH_OPERATIONS,
    TRUTHS,
    At,
    Call,
    Const,
    Expr,
    Is,
    Level,
    Lookup,
    Over,
    Point,
    State,
    Value,
    Var,
    Verbatim,
    World,
    names_in,
    show,
)
from ponder.core.expressions.notation import RESERVED, show_exactly, show_name, show_value, state_label
from ponder.core.expressions.questions import (
    KINDS,
    NOTHING,
    Intervention,
    Kind,
    Likelihood,
    Premise,
    Question,
    least_exact,
)
from ponder.core.expressions.rewriting import conjoin, conjuncts, disjoin, negate, rewrite
from ponder.core.numbers.rationals import Rational
from ponder.core.numbers.reals import ExactNumber, Number, Real, Undecidable, settled
