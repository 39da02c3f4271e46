"""The rule that states an answer as a formula in some of the model's numbers.

The parser shows that the answer is a rational function of them. Two different rational functions agree
almost nowhere, so the checker draws values at random, reads the model again with those values, and holds its
own answer against the formula's. It never does algebra, and so shares none with the solver.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice, product
from random import SystemRandom

from ponder.checker.agreement import PRECISION, TOLERANCE, shown
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import ZERO, BoundedAnswer, BoundedRows, Bounds, bounds_of
from ponder.checker.meanings import same_question
from ponder.checker.objections import BoundsTooWide, Rejected, Spend, Unchecked, require
from ponder.checker.outcomes import as_tabled, labelled
from ponder.checker.process_audit import audit_of
from ponder.checker.rules.calculations import Formula, enclosed
from ponder.checker.saved_steps import JSON, SavedStep, as_rows
from ponder.core.expressions import Call, Const, Question, names_in, show_name
from ponder.core.expressions.rewriting import parts_of
from ponder.core.expressions.spellings import spelled
from ponder.core.model import Branch, Draw, Spec, as_fractions, exactly
from ponder.core.model.dirichlet import SHARE
from ponder.core.model.parts import expressions_of
from ponder.core.numbers.rational_functions import FunctionField
from ponder.core.numbers.rationals import bit_length
from ponder.errors import PonderError
from ponder.language import parse_model
from ponder.language.symbolic.entries import TableEntry, parse_entry, tables_of, with_tables
from ponder.language.symbolic.models import SymbolicModel, refusal, symbolic_model
from ponder.language.symbols import holds_function
from ponder.language.values import NUMBERS
from ponder.limits import MAX_FORMULA_CHARACTERS, MAX_SYMBOLS

Point = Mapping[str, Fraction]

_RULE = "formula.rational"
_RANDOM_BITS, _WHOLE_BITS, _FEW_BITS, _ATTEMPTS = 48, 39, 6, 24
_ROUGH_POINTS = 2  # that are tried if the checker has no exact answer at them
_SMOOTH = frozenset({"+", "-", "neg", "*", "/", "^", "if"})
_FIXED_SUPPORTS = {"chance", "choice", "binomial", "geometric", "negative_binomial", "poisson"}
_FIXED_SUPPORTS |= {"normal", "exponential", "gamma", "beta", SHARE}
_OPERATORS: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


@rule(_RULE)
def rational_formula(step: SavedStep, audit: Audit) -> None:
    symbols, spec = step.field("symbols", dict), audit.spec
    require(0 < len(symbols) <= MAX_SYMBOLS, f"a formula has from 1 to {MAX_SYMBOLS:,} symbols")
    texts = as_rows(step.field("formula", dict) if step.is_table else step.field("formula", str))
    formulas = {label: _parsed(text, audit.spend) for label, text in texts.items()}
    entries = {name: parse_entry(text, spec) for name, text in symbols.items() if text != name}
    require(len(set(entries.values())) == len(entries), "two symbols stand for one entry")
    written = {name: _written(spec, name, entries.get(name)) for name in symbols}
    audit.spend(2 * _reading_cost(spec))
    model = _with_symbols(step)
    _require_smooth(model, replace(step, spec=model.spec).question)
    variations = _variations(step, written, entries, audit.spend)
    for _ in range(_ROUGH_POINTS):
        if not (found := next(variations, None)):
            raise Unchecked("the checker has found no other values of the symbols that the model allows")
        point, truths = found[0], _answer(found[1], audit)
        _compare(
            {label: _value(each, point, audit.spend) for label, each in formulas.items()},
            truths,
            point,
            audit,
        )
        if all(truth.is_exact for truth in truths.values()):
            break
    if step.uses:
        audit.expect_goals(step, [step.question])
        audit.follows(step, lambda value: value)
    else:
        audit.equals(step, _solved(as_tabled(step), audit))


def _written(spec: Spec, name: str, entry: TableEntry | None) -> Fraction:
    if entry is None:
        require(spec.source and type(spec.constants.get(name)) in NUMBERS, f"{name} is no numeric constant")
        return exactly(spec.constants[name])
    row = as_fractions(tables_of(spec[entry.variable])[entry.table][entry.cell[:-1]])
    return Fraction(row[entry.cell[-1]] / row.sum())


def formula_of(root: SavedStep, headings: Sequence[Mapping[str, JSON]], asked: Question | None) -> JSON:
    """The first step's formula, if it has one. The headings must give the same one, for the same question:
    `E(m * x)` is not `E(5 * x)` here, even where m is 5."""
    witness = root.witness if root.rule == _RULE else {}
    for heading, name in product(headings, ("formula", "symbols")):
        is_same = name not in heading or _by_label(heading[name]) == _by_label(witness.get(name))
        require(is_same, f"its {name} field is not the derivation's")
    wordings = {heading.get("question", root.claim) for heading in headings} - {root.claim}
    if witness and (wordings := wordings | ({spelled(asked)} if asked else set())):
        general = replace(root, spec=_with_symbols(root).spec)
        for text in wordings:
            require(
                same_question(general.parse(text), general.question, general.spec),
                f"it does not answer {text}",
            )
    return witness.get("formula")


def _by_label(table: JSON) -> dict[str, JSON]:
    """An answer's labels have no quotes."""
    return {label.replace('"', "").replace("\\", ""): entry for label, entry in as_rows(table).items()}


def _with_symbols(step: SavedStep) -> SymbolicModel:
    """It is refused unless the answer is rational in them. A threshold could make a formula right at the
    values that are tried, and wrong at others."""
    names = [name for name, meaning in step.field("symbols", dict).items() if name == meaning]
    written = {name: _written(step.spec, name, None) for name in names}
    try:
        functions = FunctionField(written, show_name).symbols if names else ()
        model = symbolic_model(step.spec, dict(zip(names, functions))) if names else SymbolicModel(step.spec)
        model.relevant_to(replace(step, spec=model.spec).question)
    except PonderError as error:
        raise refusal(error, names) from None
    return model


def _require_smooth(model: SymbolicModel, question: Question) -> None:
    """P(x < 1) is 1/m for x ~ uniform(0, m), but only until the end of the support passes the threshold."""
    if question.kind == "calculation":
        for asked in question.calculation.parts:
            _require_smooth(model, asked.under(question.premise))
        return
    spec, moved = model.relevant_to(question), set[str]()
    written = [*question.targets, *spec.findings(question.premise)]
    cpds = [variable.cpd for variable in spec.variables]
    written += [expression for cpd in cpds for expression in expressions_of(cpd)]
    while cpds:
        if isinstance(cpd := cpds.pop(), Branch):
            cpds += [cpd.then, cpd.otherwise]
        elif isinstance(cpd, Draw) and cpd.family not in _FIXED_SUPPORTS:
            is_moved = any(map(holds_function, cpd.parameters)) or not model.symbolic.isdisjoint(cpd.parents)
            if is_moved or cpd.family != "uniform":
                moved.add(cpd.family)
    corners = (part for part in parts_of(*written) if isinstance(part, Call) and part.op not in _SMOOTH)
    if moved - {"uniform"} or (moved and not all(spec[name].states for name in names_in(*corners))):
        raise Unchecked("the formula may change where the end of a distribution meets a threshold")


def _reading_cost(spec: Spec) -> int:
    return len(spec.source) + 50 * len(spec.variables)


def _variations(
    step: SavedStep, written: Point, entries: Mapping[str, TableEntry], spend: Spend
) -> Iterator[tuple[Point, SavedStep]]:
    """The step in models with random values, which lie ever nearer to those written in case they are
    invalid."""
    spec, bits = step.spec, _WHOLE_BITS
    for attempt in range(_ATTEMPTS):
        spend(_reading_cost(spec))
        point = {
            name: _near(value, Fraction(1, 2 ** (attempt // 2)), attempt, bits)
            for name, value in written.items()
        }
        constants = {name: value for name, value in point.items() if name not in entries}
        with suppress(PonderError):
            varied = (
                parse_model(spec.source, overrides={**spec.overrides, **constants}) if constants else spec
            )
            moved = replace(
                step, spec=_with_entries(varied, {entries[name]: point[name] for name in entries})
            )
            if moved.question:  # its likelihoods have to be valid too
                yield point, moved
                bits = _FEW_BITS  # rounding would hide the difference between a vast n and n - 1


def _near(value: Fraction, closeness: Fraction, attempt: int, bits: int) -> Fraction:
    """Half of the attempts keep what may be a probability between 0 and 1, and a quarter keep what may be a
    number of copies whole, by adding one of so many `bits`."""
    if attempt % 4 == 3 and value >= 1 and value.denominator == 1:
        return value + SystemRandom().randrange(2**bits)
    reach = closeness * (min(value, 1 - value) if 0 < value < 1 else abs(value) or 1)
    is_kept = attempt % 2 == 0
    low, high = value - reach * (value != 0 or not is_kept), value + reach * (value != 1 or not is_kept)
    unit = Fraction(2) ** (reach.numerator.bit_length() - reach.denominator.bit_length() - _RANDOM_BITS - 1)
    return unit * SystemRandom().randrange(low // unit + 1, high // unit)


def _with_entries(spec: Spec, values: Mapping[TableEntry, Fraction]) -> Spec:
    """The other entries of each row share what is left, in the proportions that they had."""
    for key in {entry._replace(cell=entry.cell[:-1]) for entry in values}:
        tables = list(map(as_fractions, tables_of(spec[key.variable])))
        row = tables[key.table][key.cell]
        own = {e.cell[-1]: value for e, value in values.items() if e._replace(cell=e.cell[:-1]) == key}
        shares = {at: 1 if len(row) == len(own) + 1 else cell for at, cell in enumerate(row) if at not in own}
        require(any(shares.values()), "nothing says how the rest of the entry's row varies")
        if (left := 1 - sum(own.values())) <= 0 or min(own.values()) <= 0:
            raise PonderError("these are not probabilities")
        row[:] = [own.get(at) or left * shares[at] / sum(shares.values()) for at in range(len(row))]
        spec = with_tables(spec, spec[key.variable], tables)
    return spec


def _answer(step: SavedStep, audit: Audit) -> BoundedRows:
    own = audit_of(step.spec, [step], is_thorough=True)
    own.budget, own.order = audit.budget, audit.order
    try:
        return labelled(_solved(as_tabled(step), own), step)
    finally:
        audit.budget = own.budget


def _solved(question: Question, audit: Audit) -> BoundedAnswer:
    kind, targets, premise = question
    if kind == "calculation":
        parts = [part.under(premise) for part in question.calculation.parts]
        require(all(audit.possible(part.premise) for part in parts), "a premise is impossible")
        answers = {place: bounds_of(_solved(part, audit)) for place, part in enumerate(parts)}
        return enclosed(Formula(answers, audit.spend).value(question.calculation.formula))
    if kind not in ("variance", "covariance"):
        return audit.solve(question)
    quantities = Call("*", targets) if targets[1:] else Call("^", (*targets, Const(2))), *targets
    mixed, *means = (bounds_of(audit.solve(Question("expectation", (x,), premise))) for x in quantities)
    return mixed - means[0] * means[-1]


def _compare(stated: Mapping[str, Fraction], truths: BoundedRows, point: Point, audit: Audit) -> None:
    for label in {**stated, **truths}:
        value, truth = stated.get(label, Fraction(0)), truths.get(label, ZERO)
        if not truth.meets(Bounds.around(value, 0 if truth.is_exact else TOLERANCE)):
            where = ", ".join(f"{name} = {shown(number)}" for name, number in islice(point.items(), 6))
            subject = f"the formula for {label}" if label else "the formula"
            raise Rejected(
                f"at {where}, {subject} gives {shown(value)}, but the model gives {shown(truth.low)}"
            )
        if not truth.lies_in(Bounds.around(value).widened(PRECISION * truth.scale)):
            raise BoundsTooWide("the checker's own answer is too rough to test the formula")
        if not truth.is_exact:
            audit.weaken("checked numerically")


def _parsed(text: str, spend: Spend) -> ast.expr:
    require(
        isinstance(text, str) and len(text) <= 4 * MAX_FORMULA_CHARACTERS,
        "the formula is too long, or no text",
    )
    spend(2 * len(text))
    try:
        return ast.parse(text, mode="eval").body
    except (SyntaxError, MemoryError):
        raise Rejected("the formula cannot be read") from None


def _value(formula: ast.expr, point: Point, spend: Spend) -> Fraction:
    """The text is only parsed, and never run."""

    def afford(bits: int) -> None:
        spend(2 + (min(bits, 2**64) / 2_000) ** 2)

    match formula:
        case ast.Constant(int(number)):
            return Fraction(number)
        case ast.Name(name) | ast.Call(ast.Name("Symbol"), [ast.Constant(str(name))], []):
            require(name in point, f"the formula has the unknown symbol {name[:80]}")
            return point[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, point, spend)
        case ast.BinOp(left, ast.Pow(), ast.Constant(int(exponent))):
            afford(bit_length(base := _value(left, point, spend)) * exponent)
            return base**exponent
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            one, other = _value(left, point, spend), _value(right, point, spend)
            afford(bit_length(one) + bit_length(other))
            return _OPERATORS[type(op)](one, other)
    raise Rejected("the formula is not a quotient of polynomials with whole coefficients")
