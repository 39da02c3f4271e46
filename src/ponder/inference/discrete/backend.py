"""Variable elimination, for a model whose random variables all have listed states."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import NoReturn, cast

import numpy as np

from ponder.core.expressions import (
    NOTHING,
    Call,
    Expr,
    Intervention,
    Is,
    Premise,
    State,
    Var,
    conjuncts,
    names_in,
    show_name,
    show_value,
)
from ponder.core.model import Choice, Dealt, Defined, Free, Joint, Spec, Table, Variable
from ponder.core.model.rational_approximations import rounded_to
from ponder.core.numbers.number_types import FLOATS, FRACTIONS, NumberType
from ponder.errors import QuestionError, TooLarge, listing
from ponder.inference import conflicts
from ponder.inference.backend import UNPLANNED, Backend, SolverTask
from ponder.inference.discrete import means, readout
from ponder.inference.discrete.compiled_query import CompiledQuery
from ponder.inference.discrete.compiler.network import CompiledModel
from ponder.inference.discrete.compiler.premises import CompiledPremise
from ponder.inference.discrete.long_conflicts import needed_items
from ponder.inference.discrete.tangles import WIDE, require_untangled
from ponder.inference.relevance import marginal_variables
from ponder.inference.solutions import Marginal, Solution, Weight
from ponder.runtime.collector import collector_paused

_WITHOUT_CAUSES = {Joint: "a joint table", Dealt: "a deal", Free: "an undirected model"}
_FEW_WIDE = 4
_MOST_PASSES = 16
_MANY_CONJUNCTS = 4
_IMPRECISE_LOG = -1e5  # beyond it, the difference of two logarithms has lost too many digits
_HUGE_MODEL, _VARIABLES_PER_SET_UP = 1500, 50


class DiscreteBackend(Backend):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._networks: dict[NumberType, CompiledModel] = {}
        self._network_setting = lru_cache(2)(partial(_network_setting, spec))
        self._compiled_in_parts = 0

    def network(self, numbers: NumberType = FLOATS) -> CompiledModel:
        if numbers not in self._networks:
            with collector_paused():
                self._networks[numbers] = CompiledModel(self.spec, numbers)
        return self._networks[numbers]

    @cached_property
    def choices(self) -> list[Variable]:
        return [variable for variable in self.spec.variables if isinstance(variable.cpd, Choice)]

    @cached_property
    def _wide(self) -> dict[str, int]:
        drawn = (variable for variable in self.spec.variables if not isinstance(variable.cpd, Defined))
        return {variable.name: len(variable.states) for variable in drawn if len(variable.states) > WIDE}

    def cost(self, task: SolverTask) -> float:
        return UNPLANNED

    def solve(self, task: SolverTask) -> Solution:
        kind, targets, premise, numbers = task.kind, task.targets, task.premise, task.numbers
        if len(self._wide) > _FEW_WIDE:
            self._require_untangled(task)
        if numbers not in self._networks and (part := self._small_part(task)):
            return part.solve(task)
        if kind == "probability" and _is_long_conjunction(targets[0]):
            if self.choices:  # as a finding, the conclusion would make a choice that is open
                self._compile(premise, targets, numbers)
            both = self.weight(task._replace(premise=premise.assuming(*conjuncts(targets[0]))))
            if (whole := self.weight(task)).log == -math.inf:
                self.refuse(task)
            if whole.log >= _IMPRECISE_LOG or numbers.is_exact:
                return both.share_of(whole)
        compiled = self._compile(premise, targets, numbers)
        if kind != "expectation":
            read = readout.probability if kind == "probability" else readout.distribution
            return read(compiled, targets) or self.refuse(task)
        is_rounded = bool(self._irrational(premise, targets))
        in_fractions = partial(self._in_fractions, task)
        return means.expectation(compiled, targets[0], is_rounded, in_fractions) or self.refuse(task)

    def _require_untangled(self, task: SolverTask) -> None:
        together = () if task.kind == "expectation" else task.targets  # a mean is taken term by term
        parts = (*together, *task.premise.findings, *self.spec.observations)
        if compound := [part for part in parts if type(part) is Call]:
            known = self.spec.known_values(task.premise)
            require_untangled(compound, {n: size for n, size in self._wide.items() if n not in known})

    def _in_fractions(self, task: SolverTask, bits: int) -> CompiledPremise | None:
        targets, premise = task.targets, task.premise
        part = self._part(self._ancestry(task))
        compiled = part._compile(premise, targets, FLOATS)
        compiled.summands(targets[0])
        if not CompiledQuery(compiled.graph, compiled.finish(check=False)).is_affordable(bits):
            return None
        spec, premise = rounded_to(bits, part.spec, premise)
        return DiscreteBackend(spec)._compile(premise, targets, FRACTIONS)

    def _ancestry(self, task: SolverTask) -> set[str]:
        spec = self.spec
        named = (*names_in(*task.targets, *spec.observations), *task.premise.names())
        return spec.ancestors((*named, *(name for potential in spec.potentials for name in potential.names)))

    def _part(self, names: set[str]) -> DiscreteBackend:
        variables = tuple(self.spec[name] for name in sorted(names))
        return DiscreteBackend(Spec(variables, self.spec.potentials, self.spec.observations))

    def _small_part(self, task: SolverTask) -> DiscreteBackend | None:
        """What a question on a huge model depends on, until such parts have cost as much as the whole."""
        spec = self.spec
        if len(spec.variables) < _HUGE_MODEL or spec.potentials:
            return None
        names = self._ancestry(task)
        self._compiled_in_parts += len(names) + _VARIABLES_PER_SET_UP
        if self._compiled_in_parts > len(spec.variables) // 4:
            return None
        return self._part(names)

    def weight(self, task: SolverTask) -> Weight:
        compiled = self._compile(task.premise, (), task.numbers)
        weighed = compiled.graph.joint(compiled.finish(), ())
        return Weight(weighed.log_total, weighed.total)

    def compile(self, task: SolverTask, free_choices: bool) -> CompiledQuery:
        compiled = self._compile(task.premise, task.targets, task.numbers, free_choices)
        # Those who take the factors may read any variable.
        self._require_tables(compiled.network, NOTHING, list(map(Var, compiled.network.untabulated)))
        found = [compiled.target(target) for target in task.targets]
        variables, values = [variable for variable, _ in found], [values for _, values in found]
        number = ChainMap(compiled.defined, compiled.network.number)
        return CompiledQuery(compiled.graph, compiled.finish(), number, variables, values)

    def refuse(self, task: SolverTask) -> NoReturn:
        def possible(part: Premise) -> bool:
            compiled = self.compile_alone(part)
            return compiled.graph.joint(compiled.finish(check=False), ()).log_total > -math.inf

        one_pass = partial(needed_items, lambda part, items: (self.compile_alone(part), items))
        conflicts.refuse(task.premise, self.spec, possible, one_pass)

    def compile_alone(self, premise: Premise) -> CompiledPremise:
        """The premise without the model's observations, and with every choice free."""
        self._require_tables(network := self._network_under(premise, FLOATS), premise, ())
        return CompiledPremise(network, premise, ())

    def _require_tables(self, network: CompiledModel, premise: Premise, targets: Sequence[Expr]) -> None:
        weighed = (name for potential in self.spec.potentials for name in potential.names)
        if network.untabulated and not network.untabulated.isdisjoint(
            self._relevant(premise, targets, *weighed)
        ):
            hint = "ask about fewer cards, or estimate the answer with the method sample-complete"
            raise TooLarge("this deal is too large for tables", hint=hint)

    def marginals(self, task: SolverTask) -> dict[str, Marginal]:
        undecided = self._open_choices(self._compile(task.premise, (), FLOATS, True)) if self.choices else []
        wanted = marginal_variables(self.spec, task.premise, (choice.name for choice in undecided))
        number = self._network_under(task.premise, task.numbers).number
        found: dict[str, Marginal] = {}
        passes = _passes([v for v in wanted if v.name in number], [v for v in wanted if v.name not in number])
        while passes:
            group = passes.pop()
            try:
                found.update(self._marginals(group, task))
            except TooLarge:
                if len(group) < 2 or not any(isinstance(variable.cpd, Defined) for variable in group):
                    raise
                passes += [group[: len(group) // 2], group[len(group) // 2 :]]
        return {variable.name: found[variable.name] for variable in wanted}

    def _marginals(self, group: list[Variable], task: SolverTask) -> Iterator[tuple[str, Marginal]]:
        compiled = self._compile(task.premise, [Var(variable.name) for variable in group], task.numbers)
        wanted = [compiled.numbered(variable.name) for variable in group]
        result = compiled.graph.marginals(compiled.finish(), wanted)
        if result.log_total == -math.inf:
            self.refuse(task)
        cells = iter(result.flat.tolist())
        return ((variable.name, dict(zip(variable.states, cells))) for variable in group)

    def _compile(
        self, premise: Premise, targets: Sequence[Expr], numbers: NumberType, free_choices: bool = False
    ) -> CompiledPremise:
        compiled = CompiledPremise(self._network_under(premise, numbers), premise, self.spec.observations)
        if compiled.network.untabulated:
            self._require_tables(compiled.network, premise, targets)
        open_choices = self._open_choices(compiled) if self.choices and not free_choices else []
        if open_choices:
            relevant = self._relevant(premise, targets)
            _require_made([choice for choice in open_choices if choice.name in relevant])
            compiled.circuit.observed.update((compiled.network.number[c.name], 0) for c in open_choices)
        if numbers.is_exact and (holder := self._irrational(premise, targets)):
            message = f"the answer is not rational: {holder} holds an irrational number"
            raise QuestionError(message, hint="leave out exact")
        return compiled

    def _relevant(self, premise: Premise, targets: Sequence[Expr], *others: str) -> set[str]:
        cut = set(premise.intervened)
        named = (*names_in(*targets, *self.spec.observations), *premise.names(), *others)
        return self.spec.ancestors(named, cut.union(choice.name for choice in self.choices)) - cut

    @cached_property
    def _rounded(self) -> set[str]:
        return {variable.name for variable in self.spec.variables if variable.rounded}

    def _irrational(self, premise: Premise, targets: Sequence[Expr]) -> str:
        """A description of something relevant that has an irrational weight; empty if there is none."""
        for likelihood in premise.likelihoods:
            if likelihood.rounded:
                return f"the likelihood on {show_name(likelihood.name)}"
        for potential in self.spec.potentials:
            if potential.rounded:
                return f"the factor over {listing(map(show_name, potential.names))}"
        weighed = (name for potential in self.spec.potentials for name in potential.names)
        names = self._rounded and self._rounded & self._relevant(premise, targets, *weighed)
        return f"the distribution of {show_name(min(names))}" if names else ""

    def _open_choices(self, compiled: CompiledPremise) -> list[Variable]:
        return [c for c in self.choices if compiled.network.number[c.name] not in compiled.circuit.observed]

    def _network_under(self, premise: Premise, numbers: NumberType) -> CompiledModel:
        if not premise.interventions:
            return self.network(numbers)
        done = [self.spec[intervention.name] for intervention in premise.interventions]
        for variable in done:
            if source := _WITHOUT_CAUSES.get(type(variable.cpd)):
                message = f"do cannot set {show_name(variable.name)}: {source} says nothing about causes"
                raise QuestionError(message, hint="to observe it instead, leave out do")
        settings = tuple(
            item for item in premise.interventions if isinstance(self.spec[item.name].cpd, Defined)
        )
        return self._network_setting(settings, numbers) if settings else self.network(numbers)


def _is_long_conjunction(proposition: Expr) -> bool:
    """For such a conclusion, a ratio of two weights is cheaper than a gate."""
    parts = conjuncts(proposition)
    return len(parts) >= _MANY_CONJUNCTS and all(type(part) is Is for part in parts)


def _network_setting(spec: Spec, settings: tuple[Intervention, ...], numbers: NumberType) -> CompiledModel:
    """A definition is written into whatever reads it, so setting one takes a graph of its own."""
    freed = {}
    for name, value in settings:
        states = spec[name].states or (cast(State, value),)  # a finite model has no points
        freed[name] = Variable(name, states, Table((), np.ones(len(states))))
    variables = tuple(freed.get(v.name, v) for v in spec.variables)
    return CompiledModel(replace(spec, variables=variables), numbers)


def _passes(drawn: list[Variable], defined: list[Variable]) -> list[list[Variable]]:
    """Definitions that share parents would make the graph wide, so each pass takes ones that share none."""
    groups: list[tuple[list[Variable], set[str]]] = []
    for variable in defined:
        parents = variable.parents if len(variable.parents) > 1 else ()
        group = next((group for group in groups if group[1].isdisjoint(parents)), None)
        if group is None:
            if len(groups) == _MOST_PASSES:
                return [drawn + defined]
            groups.append(group := ([], set()))
        group[0].append(variable)
        group[1].update(parents)
    first, *rest = [members for members, _ in groups] or [[]]
    return [*rest, drawn + first]


def _require_made(choices: list[Variable]) -> None:
    if choices:
        example = f"{show_name(choices[0].name)} = {show_value(choices[0].states[0])}"
        raise QuestionError(
            f"this depends on the choice of {listing(show_name(choice.name) for choice in choices)}, "
            "and a choice has no probability",
            hint=f"give it, as in {example}, or ask with --best-policy (decide().model in Python)",
        )
