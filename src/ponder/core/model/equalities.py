"""What to tell someone who compares a continuous quantity with a single value."""

from __future__ import annotations

from ponder.core.expressions import Call, Const, Expr, Question, Var, names_in, show_name
from ponder.core.expressions.rewriting import parts_of
from ponder.core.model.contradictions import unfold
from ponder.core.model.cpds import Branch, Draw
from ponder.core.model.spec import Spec

_KEEP_CONTINUITY = ("+", "-", "neg", "/", "%")


def equality_note(spec: Spec, question: Question) -> str:
    """Empty unless what is asked holds such a comparison."""
    if spec.has_finite_draws or question.kind == "density":
        return ""
    known = spec.known_values(question.premise)

    def is_continuous(side: Expr) -> bool:
        if type(side) is Var:
            variable = spec[side.name]
            return (
                variable.kind == "real"
                and isinstance(variable.cpd, (Draw, Branch))
                and side.name not in known
            )
        return type(side) is Call and side.op in _KEEP_CONTINUITY and any(map(is_continuous, side.args))

    for part in parts_of(*(unfold(spec, target, question.premise) for target in question.targets)):
        if type(part) is not Call or part.op not in ("=", "!=", "in"):
            continue
        # A variable that is mentioned twice may cancel, as in x = x.
        mentions = [leaf.name for leaf in parts_of(part) if type(leaf) is Var]
        if len(set(mentions)) == len(mentions) and any(map(is_continuous, part.args)):
            is_plain = part.op != "in" and list(map(type, part.args)) == [Var, Const]
            advice = f"density({Call('=', part.args)}), or " * is_plain
            return (
                f"a continuous quantity takes any one value with probability 0; ask {advice}about a range"
                + _whole_number_hint(spec, part)
            )
    return ""


def _whole_number_hint(spec: Spec, expression: Expr) -> str:
    """A clause for an expression that reads something like `uniform(1, 6)`, which may be meant for a die."""
    is_fractional = any(type(part) is Const and type(part.value) is not int for part in parts_of(expression))
    for name in names_in(expression):
        match spec[name].cpd:
            case Draw("uniform", (Const(int(low)), Const(int(high)))) if not is_fractional:
                return (
                    f"; {show_name(name)} is any real number from {low} to {high}, "
                    f"and for whole numbers write uniform({low}..{high})"
                )
    return ""
