"""Likelihood weighting: draw each variable after its parents, and weigh the world by the evidence."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import Call, Const, Expr, Is, Premise, Value, names_in, show_name
from ponder.core.expressions.columns import as_column, evaluate_columns, evaluate_floats
from ponder.core.model import (
    Branch,
    Choice,
    Dealt,
    Defined,
    Density,
    Draw,
    Joint,
    NoisyMax,
    Spec,
    Table,
    Variable,
    density_of,
    jointly_drawn,
)
from ponder.core.numbers.reals import Number
from ponder.errors import QuestionError
from ponder.inference.discrete.table_sampler import TableSampler
from ponder.inference.relevance import ancestry, intervened
from ponder.inference.seeds import generator

if TYPE_CHECKING:
    from ponder.inference.continuous.arithmetic import Arithmetic
    from ponder.inference.continuous.problems import Problem

_MOST_DEFENSIVE_SHARE = 0.25
_TRIES = 200


class Worlds(dict[str, np.ndarray]):
    """A column of values for each variable, made on demand from the indices of its states, or the reverse."""

    def __init__(self, spec: Spec, count: int, extended: Arithmetic | None) -> None:
        self.spec, self.count, self.extended = spec, count, extended
        self.indices: dict[str, np.ndarray] = {}
        self.log_weights = np.zeros(count)
        self.chains: np.ndarray | None = None

    def __missing__(self, name: str) -> np.ndarray:
        return self.setdefault(name, as_column(self.spec[name].states)[self.indices[name]])

    def index(self, name: str) -> np.ndarray:
        if name not in self.indices:
            place = {state: index for index, state in enumerate(self.spec[name].states)}
            self.indices[name] = np.array([place.get(value, 0) for value in self[name].tolist()], np.intp)
        return self.indices[name]

    def row(self, names: Iterable[str]) -> np.ndarray:
        """Each world's row in a table whose axes are these variables."""
        row = np.zeros(self.count, np.intp)
        for name in names:
            row *= len(self.spec[name].states)
            row += self.index(name)
        return row

    def value(self, expression: Expr, in_floats: bool = False) -> np.ndarray:
        """What it gives in a world of weight 0 is arbitrary. A number is quicker `in_floats` than exactly."""
        if isinstance(expression, Is) and expression.name in self.indices:
            among = [state in expression.states for state in self.spec[expression.name].states]
            return np.array(among)[self.indices[expression.name]]
        plain = evaluate_floats if in_floats else evaluate_columns
        evaluate = self.extended.defined if self.extended else plain
        values = evaluate(expression, self, self.log_weights > -np.inf)
        return values if values.ndim else np.broadcast_to(values, self.count)


class ForwardSampler:
    """Draws `names` and the ancestors of the evidence, its `causes`. No log weight is above `bound`.

    In `defensive` importance sampling, a share of the draws ignores the distributions and is weighed for it,
    so that rare causes are seen too. Numbers are floats, unless `extended` is set.
    """

    extended: Arithmetic | None = None

    def __init__(self, spec: Spec, premise: Premise, names: Iterable[str], defensive: bool = False) -> None:
        self.spec, self.known, self.intervened = spec, spec.known_values(premise), intervened(spec, premise)
        needed, self.causes = ancestry(spec, premise, names), ancestry(spec, premise)
        self.variables = [variable for variable in spec.parents_first if variable.name in needed]
        share = min(_MOST_DEFENSIVE_SHARE, 2 / max(len(self.causes), 1)) * defensive
        self.defensive_share = {name: share * (name in self.causes) for name in needed}
        self.likelihoods: dict[str, np.ndarray] = {}
        self.due: dict[str | None, list[Expr]] = defaultdict(list)
        self._add_evidence(premise)
        self.tables = {v.name: rows for v in self.variables if (rows := self._rows_of(v))}
        with np.errstate(divide="ignore"):
            self.potentials = [(p.names, np.log(p.weights.astype(float)).ravel()) for p in spec.potentials]
        self.bound = sum(rows.bound for rows in self.tables.values())
        self.bound += sum(logs.max() for _, logs in self.potentials)
        if defensive or any(
            spec[name].kind in ("real", "point") for name in self.known.keys() - self.intervened
        ):
            self.bound = math.inf

    def problem(self, asked: Sequence[Expr]) -> Problem:
        """The draws that no table holds, with their readings, the findings, and what is asked of them."""
        from ponder.inference.continuous.problems import Problem, Reading

        cpds, readings = [], []
        for variable in self.variables:
            name, cpd = variable.name, variable.cpd
            if isinstance(cpd, Draw) and cpd.family == "choice":
                seen = [self.known[name]] if name in self.known and name not in self.intervened else []
                readings += [Reading(cpd, Const(variable.state_index(state))) for state in seen]
            elif isinstance(cpd, (Draw, Branch)) and name in self.known and name not in self.intervened:
                readings.append(Reading(cpd, Const(self.known[name])))
            elif isinstance(cpd, (Draw, Branch, Defined)) and name not in self.intervened:
                cpds.append((name, cpd))
        findings = (finding for due in self.due.values() for finding in due)
        return Problem(tuple(cpds), tuple(readings), tuple(findings), tuple(asked))

    def choose_arithmetic(self, asked: Sequence[Expr]) -> None:
        if any(isinstance(variable.cpd, (Draw, Branch)) for variable in self.variables):
            from ponder.inference.continuous.arithmetic import EXTENDED
            from ponder.inference.continuous.blind_spots import need_extended

            pilot = self.draw(_TRIES, generator())
            columns = {variable.name: pilot[variable.name] for variable in self.variables}
            self.extended = EXTENDED if need_extended(self.problem(asked), columns, _TRIES) else None

    def _add_evidence(self, premise: Premise) -> None:
        """Evidence on a variable's state steers its draw; other findings are tested when they can be."""
        place = {variable.name: index for index, variable in enumerate(self.variables)}
        for name, _, weights in premise.likelihoods:
            self._add_likelihood(name, [weight / (max(weights) or 1) for weight in weights])
        for finding in self.spec.findings(premise):
            match finding:
                case Is(name, states) | Call("not", (Is(name, states),)) if self.spec[name].states:
                    allowed = isinstance(finding, Is)
                    self._add_likelihood(name, [(s in states) == allowed for s in self.spec[name].states])
                case _ if not self._is_reading(finding):
                    self.due[max(names_in(finding), key=place.__getitem__, default=None)].append(finding)

    def _is_reading(self, finding: Expr) -> bool:
        name, value = self.spec.fixed_value(finding) or ("", None)
        return bool(name) and isinstance(self.spec[name].cpd, (Draw, Branch)) and self.known[name] == value

    def _add_likelihood(self, name: str, weights: Sequence[Number]) -> None:
        self.likelihoods[name] = self.likelihoods.get(name, 1) * np.array(weights, dtype=float)

    def _rows_of(self, variable: Variable) -> TableSampler | None:
        name, cpd = variable.name, variable.cpd
        if isinstance(cpd, Joint) and name == cpd.names[0]:
            steered = [
                (i, n) for i, n in enumerate(cpd.names) if n in self.likelihoods and n not in self.intervened
            ]
            fit = math.prod(self.likelihoods[member][cpd.rows[:, column]] for column, member in steered)
            return TableSampler(cpd.probabilities, fit, self.defensive_share[name])
        if isinstance(cpd, Dealt):
            if name in self.intervened:
                raise QuestionError(f"do cannot set {show_name(name)}: a deal says nothing about causes")
            return TableSampler(cpd.deck.copies / cpd.deck.copies.sum(axis=-1, keepdims=True))
        if name in self.intervened or isinstance(cpd, (Joint, NoisyMax, Defined, Draw, Branch, Choice)):
            return None
        table = cpd.probabilities if isinstance(cpd, Table) else np.ones(len(variable.states))
        return TableSampler(table, self.likelihoods.get(name, 1), self.defensive_share[name])

    def draw(self, count: int, rng: np.random.Generator, drawn: Mapping[str, np.ndarray] = {}) -> Worlds:
        """`drawn` holds the indices of states that another sampler has settled."""
        worlds = Worlds(self.spec, count, self.extended)
        worlds.indices.update(drawn)
        self._test(None, worlds)
        for variable in self.variables:
            name = variable.name
            is_weighed = name in worlds.indices or self._draw(variable, worlds, rng)
            if name in self.likelihoods and not is_weighed:
                with np.errstate(divide="ignore"):
                    worlds.log_weights += np.log(self.likelihoods[name])[worlds.index(name)]
            self._test(name, worlds)
        for names, logs in self.potentials if not drawn else ():
            worlds.log_weights += logs[worlds.row(names)]
        return worlds

    def _test(self, name: str | None, worlds: Worlds) -> None:
        for finding in self.due.get(name, ()):
            worlds.log_weights[~worlds.value(finding).astype(bool)] = -np.inf

    def _draw(self, variable: Variable, worlds: Worlds, rng: np.random.Generator) -> bool:
        """Fill in a variable, and say whether that took account of its evidence."""
        name, cpd = variable.name, variable.cpd
        if isinstance(cpd, Joint):
            self._draw_joint(cpd, worlds, rng)
        elif (density := density_of(cpd)) and density.names and not density.member:
            self._draw_members(density, cast(Draw, cpd).parameters, worlds, rng)
        if name in self.intervened and name in self.known:
            worlds[name] = _constant(self.known[name], variable, worlds.count)
        elif isinstance(cpd, Choice):
            raise QuestionError(
                f"{show_name(name)} is a choice, so it has no distribution to draw from",
                hint=f"say what is chosen, as in do({Is(name, variable.states[:1])})",
            )
        elif isinstance(cpd, Defined):
            worlds[name] = worlds.value(cpd.expression)
        elif isinstance(cpd, Draw) and cpd.family == "choice":
            chances = np.array([np.asarray(worlds.value(p, in_floats=True), float) for p in cpd.parameters])
            chances[:, worlds.log_weights == -np.inf] = 1 / len(chances)
            FAMILIES["choice"].check(*chances)
            rows = TableSampler(chances.T.clip(0), self.likelihoods.get(name, 1), self.defensive_share[name])
            worlds.indices[name] = rows.draw(np.arange(worlds.count), rng, worlds.log_weights)
            return True
        elif isinstance(cpd, (Draw, Branch)):
            if not jointly_drawn(cpd):
                self._draw_number(variable, cpd, worlds, rng)
        elif isinstance(cpd, Dealt):
            worlds.indices[name] = _next_card(cpd, self.tables[name], worlds, rng)
        else:
            if isinstance(cpd, NoisyMax):
                rows = TableSampler(
                    _strongest_effect(cpd, worlds), self.likelihoods.get(name, 1), self.defensive_share[name]
                )
                worlds.indices[name] = rows.draw(np.arange(worlds.count), rng, worlds.log_weights)
            elif not isinstance(cpd, Joint):
                worlds.indices[name] = self.tables[name].draw(
                    worlds.row(cpd.parents), rng, worlds.log_weights
                )
            return True
        return False

    def _draw_joint(self, cpd: Joint, worlds: Worlds, rng: np.random.Generator) -> None:
        members = {name: column for column, name in enumerate(cpd.names) if name not in self.intervened}
        if cpd.names[0] in self.tables and not members.keys() <= worlds.indices.keys():
            row = self.tables[cpd.names[0]].draw(worlds.row(()), rng, worlds.log_weights)
            worlds.indices.update({name: cpd.rows[row, column] for name, column in members.items()})

    def _draw_members(
        self, density: Density, parameters: tuple[Expr, ...], worlds: Worlds, rng: np.random.Generator
    ) -> None:
        from ponder.inference.continuous.draws import drawn_jointly

        if any(name in self.defensive_share and name not in self.intervened for name in density.names):
            seen = {name: value for name, value in self.known.items() if name not in self.intervened}
            columns, logs = drawn_jointly(density, parameters, seen, worlds, worlds.count, rng)
            worlds.update(columns)
            worlds.log_weights += logs

    def _draw_number(
        self, variable: Variable, cpd: Draw | Branch, worlds: Worlds, rng: np.random.Generator
    ) -> None:
        from ponder.inference.continuous.arithmetic import PLAIN
        from ponder.inference.continuous.draws import draw
        from ponder.inference.continuous.worlds import log_density

        name, count, arithmetic = variable.name, worlds.count, self.extended or PLAIN
        if name in self.known:
            worlds[name] = _constant(self.known[name], variable, count)
            worlds.log_weights += log_density(cpd, worlds[name], worlds, count, arithmetic)
            return
        worlds[name] = values = draw(cpd, worlds, count, rng, arithmetic)
        if variable.kind == "real" and not self.extended and (share := self.defensive_share[name]):
            # A Cauchy distribution about the usual values reaches far into the tails.
            low, centre, high = np.quantile(draw(cpd, worlds, count, rng), (0.25, 0.5, 0.75))
            scale = high - low or 1
            tried = np.where(rng.random(count) < share, centre + scale * rng.standard_cauchy(count), values)
            logs = log_density(cpd, tried, worlds, count)
            far = np.log(share / (np.pi * scale * (1 + ((tried - centre) / scale) ** 2)))
            worlds.log_weights -= np.logaddexp(math.log1p(-share), far - logs)
            worlds[name] = np.where(logs > -np.inf, tried, values)


def _constant(value: Value, variable: Variable, count: int) -> np.ndarray:
    is_continuous = variable.kind in ("real", "point")
    return np.repeat(np.array([value], dtype=float) if is_continuous else as_column([value]), count, axis=0)


def _next_card(cpd: Dealt, whole_deck: TableSampler, worlds: Worlds, rng: np.random.Generator) -> np.ndarray:
    """A card from the whole deck, drawn again in each world where that copy is already out."""
    deck, cards, waiting = cpd.deck, np.empty(worlds.count, np.intp), np.arange(worlds.count)
    rows, copies = worlds.row(deck.parents), deck.copies.reshape(-1, deck.copies.shape[-1])
    earlier = np.array([worlds.index(name) for name in deck.names[: cpd.place]]).reshape(-1, worlds.count).T
    while len(waiting):
        cards[waiting] = tried = whole_deck.draw(rows[waiting], rng)
        out = (earlier[waiting] == tried[:, None]).sum(axis=1)
        waiting = waiting[rng.integers(copies[rows[waiting], tried]) < out]
    return cards


def _strongest_effect(cpd: NoisyMax, worlds: Worlds) -> np.ndarray:
    """A noisy variable's distribution in each world."""
    effects, leak = cpd.rows()
    no_stronger = np.tile(leak[::-1].cumsum(), (worlds.count, 1))
    for parent, effect in zip(cpd.parents, effects):
        no_stronger *= effect[:, ::-1].cumsum(axis=1)[worlds.index(parent)]
    return np.diff(no_stronger, axis=1, prepend=0)[:, ::-1]


def turns_up(spec: Spec, premise: Premise) -> bool:
    """Whether one of a few draws meets the premise, which shows that it is possible."""
    worlds = ForwardSampler(spec, premise, ()).draw(_TRIES, generator())
    return bool(worlds.log_weights.max() > -np.inf)
