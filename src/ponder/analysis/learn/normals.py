"""Linear Gaussian distributions: a normal variable's coefficients and spread, by weighted least squares."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ponder.analysis.learn.rules import Rule
from ponder.core.expressions import Call, Const, Expr, Is, Lookup, Premise, Var, names_in, negate, show_name
from ponder.core.expressions.columns import as_column, evaluate_columns, evaluate_floats
from ponder.core.expressions.rewriting import substitute
from ponder.core.model import CPD, Branch, Draw, Spec, Variable
from ponder.core.model.process import renamed
from ponder.errors import DataError, Place
from ponder.formats.datasets.cells import BLANK
from ponder.formats.datasets.evidence import EvidenceReader, place_of
from ponder.formats.datasets.tables import Dataset
from ponder.formats.datasets.weights import row_weights, weight_column
from ponder.runtime.progress import progress

_DIGITS = 12
_ONE = Const(1)


class FittedNormal(NamedTuple):
    """`cases` show the variable and all its parents. `kept` describes what none of them bears on."""

    variable: str
    cases: int
    log_likelihood: float
    kept: list[str]


class Measurements(NamedTuple):
    """Each variable's value in every row, and the rows in which that is known."""

    values: dict[str, np.ndarray]
    seen: dict[str, np.ndarray]
    weights: np.ndarray
    source: str
    headings: dict[str, str]
    ignored: list[str]


def is_normal(cpd: CPD) -> bool:
    if isinstance(cpd, Branch):
        return is_normal(cpd.then) and is_normal(cpd.otherwise)
    return isinstance(cpd, Draw) and cpd.family == "normal"


def read_measurements(
    spec: Spec, table: Dataset, weight: str | None, ignore: Sequence[str], missing: Sequence[str]
) -> Measurements:
    weight = weight_column(table, weight, [*ignore, *spec.by_name])
    reader = EvidenceReader(spec, table, ignore if weight is None else [*ignore, weight], "ignore", missing)
    place, parts = None if weight is None else place_of(weight, table), list[list[np.ndarray]]()
    with progress("Reading the cases", table.extent) as advance:
        for chunk in table.chunks:
            if not parts:
                reader.check_header(chunk)
            cells = (
                reader.states(chunk, [column])[:, 0]
                if column.variable.states
                else reader.floats(chunk, column)
                for column in reader.columns
            )
            parts.append([row_weights(chunk, place), *cells])
            advance(chunk.share)
    weights, *columns = map(np.concatenate, zip(*parts))
    values, seen = {}, {}
    for (_, _, variable), column in zip(reader.columns, columns):
        values[variable.name] = as_column(variable.states)[column] if variable.states else column
        seen[variable.name] = column != BLANK if variable.states else ~np.isnan(column)
    headings = {column.variable.name: column.heading for column in reader.columns}
    ignored = [table.header[other] for other in reader.others if other != place]
    return Measurements(values, seen, weights, table.name, headings, ignored)


def _decimal(number: float) -> Const:
    exact = Fraction(f"{number:.{_DIGITS}g}")
    return Const(int(exact) if exact.denominator == 1 else exact)


def _terms(expression: Expr, factor: float = 1) -> Iterator[tuple[Expr, float]]:
    """An expression as a sum of terms with their coefficients. A constant is a multiple of the term 1."""
    match expression:
        case Const(number=number):
            yield _ONE, factor * float(number)
        case Call("+" | "-" | "neg" as op, parts):
            for at, part in enumerate(parts):
                yield from _terms(part, -factor if op == "neg" or (op == "-" and at) else factor)
        case Call("/", (part, Const(number=number))):
            yield from _terms(part, factor / float(number))
        case Call("*", parts) if len(rest := [part for part in parts if type(part) is not Const]) < len(
            parts
        ):
            factor *= math.prod(float(part.number) for part in parts if type(part) is Const)
            yield from _terms(Call("*", tuple(rest)) if rest[1:] else rest[0] if rest else _ONE, factor)
        case _:
            yield expression, factor


def _template(expression: Expr, start: dict[str, float], factor: float = 1, whole: bool = False) -> Expr:
    """The expression with an unknown for each coefficient, whose present value goes into `start`.

    A choice between expressions has unknowns within each of them, and a term that is written twice has one.
    """
    terms: dict[Expr, float] = {_ONE: 0.0} if whole else {}
    for term, number in _terms(expression, factor):
        terms[term] = terms.get(term, 0) + number
    if whole and not terms[_ONE] and any(map(_has_intercepts, terms)):
        del terms[_ONE]
    parts: list[Expr] = []
    for term, number in terms.items():
        match term:
            case Call("if") | Lookup():
                subject, *options = term.operands
                # Beside an intercept, the first 0 is the baseline that the other options are measured from.
                base = options.index(Const(0)) if _ONE in terms and Const(0) in options else None
                new = tuple(o if at == base else _template(o, start, number) for at, o in enumerate(options))
                parts.append(
                    Lookup(subject, term.keys, new) if type(term) is Lookup else Call("if", (subject, *new))
                )
            case _:
                start[name := f"\0{len(start)}"] = number
                parts.append(Var(name) if term == _ONE else Call("*", (Var(name), term)))
    return parts[0] if len(parts) == 1 else Call("+", tuple(parts))


def _has_intercepts(term: Expr) -> bool:
    """Whether it is a choice between expressions that each have a constant of their own."""
    is_choice = type(term) is Lookup or (type(term) is Call and term.op == "if")
    return is_choice and all(
        any(each == _ONE or _has_intercepts(each) for each, _ in _terms(option))
        for option in term.operands[1:]
    )


def _where(conditions: Sequence[str]) -> str:
    return f" where {' and '.join(conditions)}" if conditions else ""


class Regression:
    """The fit of one variable. The rows in which a branch of its distribution holds are fitted apart."""

    def __init__(self, spec: Spec, name: str, data: Measurements, experience: float) -> None:
        self.spec, self.name, self.data, self.experience = spec, name, data, experience
        self.log_likelihood, self.kept = 0.0, list[str]()

    def error(self, message: str, conditions: Sequence[str]) -> DataError:
        hint = "give more cases, or name the other variables with --only (only= in Python)"
        return DataError(
            f"{show_name(self.name)} cannot be learnt{_where(conditions)}: {message}",
            Place(file=self.data.source),
            hint,
        )

    def whole(self, label: str) -> tuple[CPD, FittedNormal]:
        """The fit to all the cases."""
        cpd, count = self.spec[self.name].cpd, len(self.data.weights)
        if not count:
            raise self.error("no case shows it with all its parents", ())
        assert isinstance(cpd, (Draw, Branch))
        return self.fit(cpd, np.arange(count)), FittedNormal(
            label, count, float(self.log_likelihood), self.kept
        )

    def fit(self, cpd: Draw | Branch, rows: np.ndarray, conditions: Sequence[str] = ()) -> Draw | Branch:
        if not len(rows):
            self.kept.append(f"its distribution{_where(conditions)}")
            return cpd
        columns = {name: self.data.values[name][rows] for name in cpd.parents}
        if isinstance(cpd, Branch):
            holds = np.broadcast_to(evaluate_columns(cpd.condition, columns), len(rows)).astype(bool)
            then = self.fit(cpd.then, rows[holds], [*conditions, str(cpd.condition)])
            otherwise = self.fit(cpd.otherwise, rows[~holds], [*conditions, str(negate(cpd.condition))])
            return Branch(cpd.condition, then, otherwise)
        mean, spread = cpd.parameters
        if names := names_in(spread):
            return self.fit(self._by_state(cpd, names[0]), rows, conditions)
        start: dict[str, float] = {}
        template = _template(mean, start, whole=True)
        units = ({name: float(name == unknown) for name in start} for unknown in start)
        design = np.column_stack(
            [np.broadcast_to(evaluate_floats(template, columns | unit), len(rows)) for unit in units]
        )
        old = np.array([*start.values()]), float(evaluate_floats(spread, {})) ** 2
        numbers, variance = self._solve(design, *old, rows, conditions)
        fitted = substitute(template, dict(zip(start, map(_decimal, numbers))))
        return Draw("normal", (fitted, _decimal(math.sqrt(variance))))

    def _by_state(self, cpd: Draw, name: str) -> Draw | Branch:
        """A spread that depends on a variable's state, as a distribution for each state."""
        if not (states := self.spec[name].states):
            raise self.error(f"its spread depends on {show_name(name)}, which has no list of states", ())
        draws = [
            Draw("normal", tuple(substitute(part, {name: Const(state)}) for part in cpd.parameters))
            for state in states
        ]
        whole: Draw | Branch = draws.pop()
        for state, draw in reversed(list(zip(states, draws))):
            whole = Branch(Is(name, (state,)), draw, whole)
        return whole

    def _solve(
        self,
        design: np.ndarray,
        start: np.ndarray,
        spread: float,
        rows: np.ndarray,
        conditions: Sequence[str],
    ) -> tuple[np.ndarray, float]:
        """Coefficients that the cases leave open stay as near as they can to their `start`.

        Experience counts as further cases with the same parents, drawn with `start` and variance `spread`.
        """
        weights = self.data.weights[rows]
        roots, total = np.sqrt(weights / weights.sum()), weights.sum()
        design, values = design * roots[:, None], self.data.values[self.name][rows] * roots
        scales = np.linalg.norm(design, axis=0)
        if not np.isfinite(scales).all():
            raise self.error("its mean is too large in some case", conditions)
        if unknown := int((scales == 0).sum()):
            self.kept.append(f"{unknown} of its coefficients{_where(conditions)}")
        scales[scales == 0] = 1
        share = self.experience / (self.experience + total)
        change = (1 - share) * np.linalg.lstsq(design / scales, values - design @ start)[0] / scales
        residual = float(((values - design @ (start + change)) ** 2).sum())
        variance = (1 - share) * residual + share * (spread + float(((design @ change) ** 2).sum()))
        if not variance > 1e-24 * (values @ values):
            raise self.error("its mean fits the cases exactly, which leaves no spread", conditions)
        self.log_likelihood -= total * (math.log(2 * math.pi * variance) + residual / variance) / 2
        return start + change, variance


def _completed(spec: Spec, data: Measurements, premise: Premise) -> Measurements:
    """With columns for what is given, and for the definitions that follow."""
    values, seen, count = dict(data.values), dict(data.seen), len(data.weights)
    for name, value in spec.known_values(premise).items():
        if name not in values and spec[name].kind != "point":
            column = as_column([value]) if spec[name].states else np.array([value], float)
            values[name], seen[name] = column.repeat(count), np.ones(count, bool)
    for variable in spec.parents_first:
        name, parents = variable.name, variable.parents
        if name in spec.definitions and name not in values and values.keys() >= set(parents):
            seen[name] = np.all([np.ones(count, bool), *(seen[parent] for parent in parents)], axis=0)
            values[name] = np.broadcast_to(
                evaluate_columns(spec.definitions[name], values, seen[name]), count
            )
    return data._replace(values=values, seen=seen)


class NormalRule(NamedTuple):
    """Each of the `uses` names a variable that is drawn like the `pattern`, and then its parents."""

    pattern: Variable
    uses: list[tuple[str, ...]]
    label: str

    def regression(
        self, spec: Spec, source: str, experience: float, cases: Iterable[Sequence[np.ndarray]]
    ) -> Regression:
        """The `cases` of each use are a column for each of its names, and then their weights."""
        *columns, weights = map(np.concatenate, zip(*cases))
        values = dict(zip((self.pattern.name, *self.pattern.parents), columns))
        return Regression(
            spec, self.pattern.name, Measurements(values, {}, weights, source, {}, []), experience
        )

    def cpds(self, fitted: CPD) -> dict[str, CPD]:
        variable, names = replace(self.pattern, cpd=fitted), (self.pattern.name, *self.pattern.parents)
        return {use[0]: renamed(variable, dict(zip(names, use)).__getitem__).cpd for use in self.uses}


def normal_rules(spec: Spec, names: Iterable[str], rules: Sequence[Rule]) -> list[NormalRule]:
    """Those that the normal variables among these follow."""
    rule_of = {m: (rule, v.name) for rule in rules for v in rule.variables for m in rule.members(v.name)}
    found: dict[str, NormalRule] = {}
    for rule, name in (rule_of.get(name, (None, name)) for name in names if is_normal(spec[name].cpd)):
        if name not in found:
            family = (name, *spec[name].parents)
            uses = list(zip(*map(rule.members, family))) if rule else [family]
            found[name] = NormalRule(spec[name], uses, rule.labels.get(name, name) if rule else name)
    return list(found.values())


def _shown(data: Measurements, names: Sequence[str]) -> list[np.ndarray]:
    rows = np.all([data.weights > 0, *(data.seen[name] for name in names)], axis=0)
    return [*(data.values[name][rows] for name in names), data.weights[rows]]


def learn_normals(
    spec: Spec,
    data: Measurements,
    premise: Premise,
    only: Collection[str] | None,
    experience: float,
    rules: Sequence[Rule],
) -> tuple[Mapping[str, CPD], list[FittedNormal]]:
    """The normal variables that have a column, or `only` those named, by maximum likelihood."""
    names = [name for name in (data.values if only is None else only) if name not in premise.intervened]
    data, cpds, fits = _completed(spec, data, premise), dict[str, CPD](), []
    for normal in normal_rules(spec, names, rules):
        if not (cases := [_shown(data, use) for use in normal.uses if data.seen.keys() >= set(use)]):
            absent = next(name for name in normal.uses[0] if name not in data.seen)
            raise Regression(spec, normal.pattern.name, data, 0).error(
                f"no column shows {show_name(absent)}", ()
            )
        cpd, fit = normal.regression(spec, data.source, experience, cases).whole(normal.label)
        cpds |= normal.cpds(cpd)
        fits.append(fit)
    return cpds, fits
