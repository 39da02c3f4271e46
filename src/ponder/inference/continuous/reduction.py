"""A question on any model, rewritten as one on a finite model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from ponder.core.expressions import Is, Premise, names_in
from ponder.core.model import Joint, Spec
from ponder.core.numbers.number_types import FLOATS
from ponder.core.numbers.weights import product_of
from ponder.inference.continuous.block_solver import CLOSED_FORMS, EVERY_METHOD, WITHOUT_SAMPLING, BlockSolver
from ponder.inference.continuous.block_tables import BlockTable
from ponder.inference.continuous.blocks import Block, Blocks, ValuesOf
from ponder.inference.continuous.problems import Declined, Effort, Groups, draws_of
from ponder.inference.continuous.results import Accuracy
from ponder.inference.continuous.submodel import ReductionRequest, Submodel, Survey
from ponder.limits import MAX_BLOCK_CASES

_FEW_CASES = 128
_FEW_OUTPUTS = 8


class Reduction:
    """The finite model `spec(variant)` has the same answer for `targets` given `premise` as the question.

    Its weights are still to be multiplied by `scale`.
    """

    def __init__(
        self, survey: Survey, request: ReductionRequest, effort: Effort, values_of: ValuesOf
    ) -> None:
        self._blocks = blocks = _small_blocks(survey, request, effort, values_of)
        self._numbers = effort.numbers
        self.targets, submodel = tuple(blocks.targets), blocks.submodel
        self.is_ambiguous = submodel.observed.is_ambiguous
        findings = blocks.findings
        if survey.choices or effort.numbers.is_exact:
            # Naming the blocks' parents lets the finite solver notice an open decision or an irrational
            # table.
            parents = {name: None for block in blocks.blocks for name in block.parents}
            findings = [*findings, *(Is(name, blocks.outer[name].states) for name in parents)]
        self.premise = Premise(tuple(findings), submodel.likelihoods, submodel.interventions)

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
        self.scale = product_of([submodel.scale, *(table.scale for table in self.tables)])

    def spec(self, variant: int = 0) -> Spec:
        made = (variable for table in self.tables for variable in table.variables(variant))
        potentials = (table.potential(variant, self._numbers) for table in self.tables)
        return Spec(
            (*made, *self._blocks.outer.values()), (*self._blocks.submodel.spec.potentials, *potentials)
        )

    @cached_property
    def _groups(self) -> Groups:
        """The variables that may bear on one another. One whose value is known does not link its children."""
        groups, blocks = Groups(), self._blocks
        ties: list[Iterable[str]] = [names_in(finding) for finding in blocks.findings]
        ties += [potential.names for potential in blocks.submodel.spec.potentials]
        ties += [(b.name, b.mean_name, *b.outputs.values(), *b.parents) for b in blocks.blocks]
        for name, variable in blocks.outer.items():
            ties.append(variable.cpd.names if isinstance(variable.cpd, Joint) else (name, *variable.parents))
        for names in ties:
            groups.join(name for name in names if name not in blocks.submodel.known)
        return groups

    @cached_property
    def _accuracies(self) -> dict[object, Accuracy]:
        found: dict[object, Accuracy] = {}
        for table in self.tables:
            group = self._groups.of(table.block.name)
            found[group] = Accuracy.total([found.get(group, Accuracy()), table.accuracy])
        return found

    @cached_property
    def accuracy(self) -> Accuracy:
        return Accuracy.total(table.accuracy for table in self.tables)

    def accuracy_for(self, names: Iterable[str]) -> Accuracy:
        """The accuracy of the blocks which bear on some of the finite variables."""
        if self.accuracy.kind == "exact":
            return self.accuracy
        groups = set(map(self._groups.of, names))
        return Accuracy.total(self._accuracies.get(group, Accuracy()) for group in groups)


def _small_blocks(survey: Survey, request: ReductionRequest, effort: Effort, values_of: ValuesOf) -> Blocks:
    """The question's blocks. One with too many cases or outcomes absorbs the finite variables around it, and
    sums over them itself: first those with no finite children, then the rest, and then their ancestors."""
    absorbed: set[str] = set()
    blocks = Blocks(Submodel(survey, request), values_of)
    if request.is_hasty and any(_excess_variables(block, blocks, effort) for block in blocks.blocks):
        raise Declined
    for reach in () if request.kept else range(3):
        near = [name for block in blocks.blocks for name in _excess_variables(block, blocks, effort)]
        if reach == 0:
            near = [name for name in near if not blocks.submodel.followers(name)]
        elif reach == 2:
            near = sorted(survey.spec.ancestors(near, blocks.submodel.known) & blocks.submodel.outer.keys())
        if not (fresh := blocks.submodel.absorbable(near)) <= absorbed:
            absorbed |= fresh
            blocks = Blocks(Submodel(survey, request, absorbed), values_of)
    return blocks


def _excess_variables(block: Block, blocks: Blocks, effort: Effort) -> list[str]:
    """The finite variables that give the block too many cases or outcomes, if any do."""
    has_points = any(draw.family == "point" for _, cpd in block.cpds for draw in draws_of(cpd))
    widest = max(map(len, block.parents.values()), default=0)
    is_exact = effort.numbers.is_exact or has_points
    most = MAX_BLOCK_CASES if is_exact else min(max(_FEW_CASES, widest), MAX_BLOCK_CASES)
    names = block.names if block.cases > most else set()
    if len(block.outputs) > _FEW_OUTPUTS and len(block.cpds) > _FEW_OUTPUTS:
        names = names | block.users
    return sorted(name for name in names if name in blocks.submodel.outer)
