"""A question on any model, rewritten as one on a finite model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ponder.core.expressions import KINDS, Expr, Is, Kind, Premise, names_in
from ponder.core.model import Joint, Spec
from ponder.core.numbers.number_types import FLOATS
from ponder.core.numbers.weights import product_of
from ponder.inference.continuous.block_solver import CLOSED_FORMS, EVERY_METHOD, WITHOUT_SAMPLING, BlockSolver
from ponder.inference.continuous.block_tables import BlockTable
from ponder.inference.continuous.blocks import Block, Blocks, ValuesOf
from ponder.inference.continuous.problems import Declined, Effort, Groups, draws_of
from ponder.inference.continuous.submodel import Submodel, Survey
from ponder.limits import MAX_BLOCK_CASES

_FEW_CASES = 128
_FEW_OUTPUTS = 8


class ReductionRequest(NamedTuple):
    """`premise` includes any standing observations. `kept` variables must stay finite and keep their names.

    Without targets or kept variables, what is wanted is the premise's weight. See `Submodel` for the rest.
    """

    premise: Premise
    targets: Sequence[Expr] = ()
    is_expectation: bool = False
    kept: Sequence[str] = ()
    probe: Expr | None = None
    as_densities: bool = False
    is_hasty: bool = False  # decline rather than sample, or go through many cases


class Accuracy(NamedTuple):
    """How good some blocks' numbers are, in the terms of `Solved`."""

    kind: Kind = "exact"
    error: float = 0.0
    magnitude: float = 0.0

    @classmethod
    def of(cls, parts: Iterable[BlockTable | Accuracy]) -> Accuracy:
        total = cls()
        for part in parts:
            kind = max(total.kind, part.kind, key=KINDS.index)
            total = cls(kind, total.error + part.error, total.magnitude + part.magnitude)
        return total


class Reduction:
    """The `premise` and `targets` to put to `spec(variant)`, whose weights lack the factor `scale`."""

    def __init__(
        self, survey: Survey, request: ReductionRequest, effort: Effort, values_of: ValuesOf
    ) -> None:
        self._blocks = blocks = _uncrowded(survey, request, effort, values_of)
        self._numbers = effort.numbers
        self.targets, scene = tuple(blocks.targets), blocks.scene
        self.is_ambiguous = scene.observed.is_ambiguous
        findings = blocks.findings
        if survey.choices or effort.numbers.is_exact:
            # Mentioning the blocks' parents lets the finite solver see an open choice or a rounded
            # distribution.
            parents = {name: None for block in blocks.blocks for name in block.parents}
            findings = [*findings, *(Is(name, blocks.outer[name].states) for name in parents)]
        self.premise = Premise(tuple(findings), scene.likelihoods, scene.interventions)

        asked = [*names_in(*self.targets), *request.kept]
        related = set(map(self._groups.of, asked)) if effort.numbers.is_exact else set()
        closed = BlockSolver(effort, CLOSED_FORMS)
        free = BlockSolver(
            replace(effort, numbers=FLOATS), WITHOUT_SAMPLING if request.is_hasty else EVERY_METHOD
        )
        self.tables = []
        for block in blocks.blocks:
            rational = effort.numbers.is_exact and (
                self._groups.of(block.name) in related or not (request.targets or asked)
            )
            self.tables.append(BlockTable(block, blocks.outer, closed if rational else free, rational))
        self.scale = product_of([scene.scale, *(table.scale for table in self.tables)])

    def spec(self, variant: int = 0) -> Spec:
        made = (variable for table in self.tables for variable in table.variables(variant))
        potentials = (table.potential(variant, self._numbers) for table in self.tables)
        return Spec((*made, *self._blocks.outer.values()), (*self._blocks.scene.spec.potentials, *potentials))

    @cached_property
    def _groups(self) -> Groups:
        """The variables that may bear on one another. A known one passes nothing on to its children."""
        groups, blocks = Groups(), self._blocks
        ties: list[Iterable[str]] = [names_in(finding) for finding in blocks.findings]
        ties += [potential.names for potential in blocks.scene.spec.potentials]
        ties += [(b.name, b.mean_name, *b.outputs.values(), *b.parents) for b in blocks.blocks]
        for name, variable in blocks.outer.items():
            ties.append(variable.cpd.names if isinstance(variable.cpd, Joint) else (name, *variable.parents))
        for names in ties:
            groups.join(name for name in names if name not in blocks.scene.known)
        return groups

    @cached_property
    def _accuracies(self) -> dict[object, Accuracy]:
        tables: dict[object, list[BlockTable]] = {}
        for table in self.tables:
            tables.setdefault(self._groups.of(table.block.name), []).append(table)
        return {group: Accuracy.of(members) for group, members in tables.items()}

    @cached_property
    def accuracy(self) -> Accuracy:
        return Accuracy.of(self.tables)

    def accuracy_for(self, names: Iterable[str]) -> Accuracy:
        """That of the blocks which bear on some of the finite variables."""
        if self.accuracy.kind == "exact":
            return self.accuracy
        groups = set(map(self._groups.of, names))
        return Accuracy.of(self._accuracies.get(group, Accuracy()) for group in groups)


def _uncrowded(survey: Survey, request: ReductionRequest, effort: Effort, values_of: ValuesOf) -> Blocks:
    """A block with too many cases or outcomes to go through takes in the finite variables around it."""

    def build() -> Blocks:
        premise, targets, is_expectation, kept, probe, as_densities, _ = request
        return Blocks(
            Submodel(survey, premise, targets, kept, absorbed, probe, as_densities), is_expectation, values_of
        )

    absorbed: set[str] = set()
    blocks = build()
    if request.is_hasty and any(_crowding(block, blocks, effort) for block in blocks.blocks):
        raise Declined
    for reach in () if request.kept else range(3):
        near = [name for block in blocks.blocks for name in _crowding(block, blocks, effort)]
        if reach == 0:
            near = [name for name in near if not blocks.scene.followers(name)]
        elif reach == 2:
            near = sorted(survey.spec.ancestors(near, blocks.scene.known) & blocks.scene.outer.keys())
        if not (fresh := blocks.scene.absorbable(near)) <= absorbed:
            absorbed |= fresh
            blocks = build()
    return blocks


def _crowding(block: Block, blocks: Blocks, effort: Effort) -> list[str]:
    has_points = any(draw.family == "point" for _, cpd in block.cpds for draw in draws_of(cpd))
    widest = max(map(len, block.parents.values()), default=0)
    most = (
        MAX_BLOCK_CASES
        if effort.numbers.is_exact or has_points
        else min(max(_FEW_CASES, widest), MAX_BLOCK_CASES)
    )
    names = block.names if block.cases > most else set()
    if len(block.outputs) > _FEW_OUTPUTS and len(block.cpds) > _FEW_OUTPUTS:
        names = names | block.users
    return sorted(name for name in names if name in blocks.scene.outer)
