"""A whole model as plain data."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from operator import attrgetter
from typing import Any, NamedTuple

from ponder.core.expressions import (
    NOTHING,
    NOW,
    Call,
    ExactNumber,
    Expr,
    Is,
    Premise,
    State,
    Value,
    conjuncts,
    show_name,
)
from ponder.core.expressions.rewriting import fixed_value
from ponder.core.model.cpds import CPD, Branch, Defined, Draw, Joint, Potential, Utility
from ponder.core.model.densities import jointly_drawn
from ponder.core.model.process import Process
from ponder.core.model.recipes import recipe_in
from ponder.core.model.validation import check_structure, check_weights
from ponder.core.model.variables import Variable
from ponder.errors import ModelError, QuestionError, TooLarge, listing, nearest
from ponder.limits import MAX_VARIABLES
from ponder.runtime.frozen import FrozenDict, frozen, thawed


class Original(NamedTuple):
    """The network file that a model was read from. `unused` says what it holds that the model does not.

    A file whose `format` Ponder can save again without that loss is kept as `data`. `names` gives what it
    calls each variable that has been renamed since, and "" for one that has been added.
    """

    unused: tuple[str, ...] = ()
    format: str = ""
    data: bytes = b""
    names: Mapping[str, str] = FrozenDict()


@dataclass(frozen=True, eq=False)
class Spec:
    """A world weighs the product of its variables' distributions and the potentials, or 0 if it breaks an
    observation.

    `variables` keep the order in which they were written. Utilities add up. `saved_findings` came with a
    file and hold only when asked for. `constants` are the names, other than variables, that questions may
    use. `notices` tell the user what reading the file involved. The file gave no numbers for the variables in
    `unfilled`, whose tables only hold their shape until they are learnt or set.

    A model with a range to `inf` has a `process`, and its `variables` go only as far as its first regular
    steps. Indexing and `find` know the later members too.

    `source` is the `.prob` text that says exactly this model, once its constants take the values in
    `overrides`. Only `read_from` sets the two, so no copy of a model can keep a text that is out of date.

    To change a model, call `edited`, which checks the result. The constructor checks nothing: it is for
    readers, which give errors with places of their own, and for the parts that inference cuts from a model.
    """

    variables: tuple[Variable, ...]
    potentials: tuple[Potential, ...] = ()
    observations: tuple[Expr, ...] = ()
    utilities: tuple[Utility, ...] = ()
    name: str = ""
    questions: tuple[str, ...] = ()
    saved_findings: Mapping[str, State] = field(default_factory=FrozenDict)
    constants: Mapping[str, Any] = field(default_factory=FrozenDict)
    recipe: str = field(default="", kw_only=True)  # how it was learnt; see `recipes`
    process: Process | None = field(default=None, kw_only=True, repr=False)
    notices: tuple[str, ...] = ()
    unfilled: tuple[str, ...] = ()
    original: Original = field(default=Original(), repr=False)
    source: str = field(default="", init=False)
    overrides: Mapping[str, ExactNumber] = field(default_factory=FrozenDict, init=False)

    def __post_init__(self) -> None:
        for name in ("saved_findings", "constants"):
            if type(given := getattr(self, name)) is not FrozenDict:
                object.__setattr__(self, name, frozen(dict(given)))

    def read_from(self, source: str, name: str, overrides: Mapping[str, ExactNumber]) -> Spec:
        """This model under its name, marked as being exactly what the text says."""
        spec = replace(self, name=name, recipe=recipe_in(source))
        vars(spec).update(source=source, overrides=FrozenDict(overrides))
        return spec

    def edited(self, **changes: Any) -> Spec:
        """A copy with other values for some fields. A `ModelError` says why the result is not a model."""
        self.require_an_end("editing it", "change its text")
        spec = replace(self, **changes)
        check_structure(spec)
        for variable in spec.variables:
            if self.by_name.get(variable.name) is not variable:
                check_weights(variable)
        return spec

    def with_cpds(self, cpds: Mapping[str, CPD], **changes: Any) -> Spec:
        """As `edited`, with other distributions for the named variables."""
        changed = {name: replace(self[name], cpd=cpd) for name, cpd in cpds.items()}
        changes.setdefault("unfilled", tuple(name for name in self.unfilled if name not in cpds))
        return self.edited(variables=tuple((self.by_name | changed).values()), **changes)

    def require_tables(self, but: Collection[str] = ()) -> None:
        if missing := [show_name(name) for name in self.unfilled if name not in but]:
            raise ModelError(
                f"{listing(missing)} {'has' if len(missing) == 1 else 'have'} no table",
                hint="learn the tables from cases, or set each with with_table",
            )

    def require_an_end(self, job: str, hint: str = "") -> None:
        """Refuse a job that would take the first steps of a process without end for all of it."""
        if self.process:
            cut = "end its ranges at a number, as in for t in 1..50"
            raise ModelError(
                f"the model has a range to inf, which rules out {job}",
                hint=f"{hint}, or {cut}" if hint else cut,
            )

    def unrolled(self, horizon: int) -> Spec:
        """An ordinary model with the steps of the process up to this one at least."""
        if not (process := self.process):
            return self
        if (horizon - process.start) * len(process.template) > MAX_VARIABLES:
            raise TooLarge(f"step {horizon:,} takes more than {MAX_VARIABLES:,} variables to reach")
        added = tuple(v for step in range(process.written + 1, horizon + 1) for v in process.step(step))
        return replace(self, variables=self.variables + added, process=None)

    def __getitem__(self, name: str) -> Variable:
        try:
            return self.by_name[name]
        except KeyError:
            if self.process and (later := self.process.variable(name)):
                return later
            raise

    @cached_property
    def by_name(self) -> dict[str, Variable]:
        return FrozenDict({variable.name: variable for variable in self.variables})

    @cached_property
    def _plain_constants(self) -> dict[str, Any]:
        """The constants in plain dictionaries, since the parser recognises a map by its exact type."""
        return thawed(self.constants)

    @cached_property
    def visible(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if not variable.hidden)

    @cached_property
    def unseen(self) -> tuple[str, ...]:
        """The variables that no data showed when the model was learnt."""
        return tuple(variable.name for variable in self.variables if variable.unseen)

    @cached_property
    def is_finite(self) -> bool:
        return all(variable.kind == "finite" for variable in self.variables)

    @cached_property
    def has_finite_draws(self) -> bool:
        """Whether the worlds are finitely many, though a definition may have too many values to list."""
        return {Draw, Branch}.isdisjoint(map(type, map(attrgetter("cpd"), self.variables)))

    @cached_property
    def parents_first(self) -> tuple[Variable, ...]:
        """The variables, each after its parents: in written order where that already holds."""
        place = {variable.name: index for index, variable in enumerate(self.variables)}
        if all(place[parent] < place[v.name] for v in self.variables for parent in v.parents):
            return self.variables
        try:
            order = TopologicalSorter({v.name: v.parents for v in self.variables}).static_order()
            return tuple(self.by_name[name] for name in order)
        except CycleError as error:
            raise ModelError(f"the model has a cycle: {' -> '.join(error.args[1][:20])}") from None

    @cached_property
    def children(self) -> Mapping[str, tuple[str, ...]]:
        children: dict[str, list[str]] = {variable.name: [] for variable in self.variables}
        for variable in self.variables:
            for parent in variable.parents:
                children[parent].append(variable.name)
        return FrozenDict(zip(children, map(tuple, children.values())))

    @cached_property
    def definitions(self) -> Mapping[str, Expr]:
        """The expression of each defined variable."""
        return FrozenDict({v.name: v.cpd.expression for v in self.variables if isinstance(v.cpd, Defined)})

    def findings(self, premise: Premise = NOTHING) -> tuple[Expr, ...]:
        """The standing observations and then the premise's findings, with conjunctions taken apart."""
        return tuple(part for whole in (*self.observations, *premise.findings) for part in conjuncts(whole))

    def fixed_value(self, finding: Expr) -> tuple[str, Value] | None:
        """The variable that a finding fixes, and its value. To deny every other state fixes one too."""
        match finding:
            case Call("not", (Is(name, denied),)) if len(self[name].states) <= len(denied) + 1:
                finding = Is(name, tuple(state for state in self[name].states if state not in denied))
        return fixed_value(finding)

    def known_values(self, premise: Premise) -> dict[str, Value]:
        """The values that findings fix or interventions set."""
        return dict(filter(None, map(self.fixed_value, self.findings(premise)))) | premise.intervened

    @cached_property
    def _by_folded_name(self) -> dict[str, list[Variable]]:
        groups: dict[str, list[Variable]] = {}
        for variable in self.visible:
            groups.setdefault(variable.name.casefold(), []).append(variable)
        return groups

    def find(self, name: str) -> Variable | None:
        """The variable of that exact name, else the only one that differs in case alone."""
        if name in self.by_name:
            return self.by_name[name]
        if self.process and NOW.name not in name and (later := self.process.variable(name)):
            return later
        alike = self._by_folded_name.get(name.casefold(), ())
        return alike[0] if len(alike) == 1 else None

    def variable(self, name: str) -> Variable:
        """As `find`, with an error that offers the nearest names."""
        found = self.find(name)
        if found is not None:
            return found
        names = [variable.name for variable in self.visible]
        close = [v.name for v in self._by_folded_name.get(name.casefold(), ())] or nearest(name, names)
        hint = f"did you mean {' or '.join(map(show_name, close))}?"
        raise QuestionError(
            f"there is no variable {show_name(name)}",
            hint=hint if close else f"the variables are {listing(map(show_name, names))}",
        )

    def ancestors(self, names: Iterable[str], cut: Iterable[str] = ()) -> set[str]:
        """The names and all that they depend on, not looking past `cut`. A joint distribution comes whole."""
        found, stops = set(names), set(cut)
        stack = list(found)
        while stack:
            name = stack.pop()
            if name not in stops:
                cpd = self.by_name[name].cpd
                needed = cpd.names if isinstance(cpd, Joint) else cpd.parents + jointly_drawn(cpd)
                fresh = [n for n in needed if n not in found]
                found.update(fresh)
                stack += fresh
        return found

    def visible_sources(self, names: Iterable[str]) -> tuple[str, ...]:
        """The names, with each hidden variable replaced by the visible ones that it depends on."""
        seen: dict[str, None] = {}
        stack = list(names)[::-1]
        while stack:
            if (name := stack.pop()) not in seen:
                seen[name] = None
                stack += reversed(self[name].parents) if self[name].hidden else ()
        return tuple(name for name in seen if not self[name].hidden)
