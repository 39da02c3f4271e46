"""From a table to a network, and the record of how its structure was found."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from ponder.analysis.discovery.bins import binned, choose_cuts
from ponder.analysis.discovery.columns import Column, Columns, read_columns
from ponder.analysis.discovery.graphs import (
    Constraints,
    Graph,
    ancestors,
    links_of,
    members,
    reversible_links,
)
from ponder.analysis.discovery.scores import Sample
from ponder.analysis.discovery.structures import StructureLearner
from ponder.analysis.learn.data import DistinctRows
from ponder.analysis.learn.parameters import LearningRecord, learn
from ponder.analysis.learn.settings import Settings
from ponder.core.expressions import NOTHING, show_name
from ponder.core.model import Spec, Table, Variable
from ponder.errors import PonderError, TooLarge, listing, one_of
from ponder.formats.datasets.evidence import place_of
from ponder.formats.datasets.survey import ColumnOptions
from ponder.formats.datasets.tables import Dataset
from ponder.formats.datasets.weights import weight_column
from ponder.limits import MAX_FEATURE_STATES, MAX_LEARNT_CELLS
from ponder.runtime.progress import progress

STRUCTURES = ("search", "tree", "forest", "naive")
_RESAMPLES, _WORTH_RESAMPLING = 100, 1_000_000  # by default, only where that takes a second or two
BinChoice = int | Sequence[float] | None


class Request(NamedTuple):
    """What a user asks of the network. Columns are named as the user wrote them."""

    target: str | None
    structure: str | None
    require: Sequence[tuple[str, str]]
    forbid: Sequence[tuple[str, str]]
    ignore: Sequence[str]
    bins: int | Mapping[str, BinChoice] | None
    bootstrap: int | None
    weight: str | None


class LearntLink(NamedTuple):
    """`direction` is "required" by the user, "assumed" by the kind of structure, "compelled" by the data, or
    "unknown" if the other direction fits as well.

    `confidence` is the share of bootstrap samples that link the two variables, and `direction_confidence`
    the share that compel this direction. Both are None without a bootstrap, or if the link was imposed.
    """

    parent: str
    child: str
    direction: str
    confidence: float | None
    direction_confidence: float | None


@dataclass(frozen=True, kw_only=True)
class StructureRecord(LearningRecord):
    """`compared` has the cross-validated Brier score of each kind of structure, if one had to be chosen."""

    target: str | None
    structure: str
    compared: dict[str, float]
    bic: float
    links: list[LearntLink]
    bootstrap: int
    bins: dict[str, list[float]]
    left_out: dict[str, str]

    def to_json(self) -> dict[str, object]:
        return super().to_json() | {"links": [link._asdict() for link in self.links]}


def _checked_bins(choice: object) -> BinChoice:
    if choice is None or (isinstance(choice, Integral) and 2 <= int(choice) <= MAX_FEATURE_STATES):
        return None if choice is None else int(choice)
    given = list(choice) if isinstance(choice, Iterable) else []
    cuts = [float(cut) for cut in given if isinstance(cut, Real)]
    if (
        not 0 < len(cuts) == len(given) < MAX_FEATURE_STATES
        or not (np.diff(cuts) > 0).all()
        or np.isnan(cuts).any()
    ):
        raise PonderError(
            f"bins must be a number from 2 to {MAX_FEATURE_STATES}, or a column's edges in rising order,"
            f" not {choice!r}"
        )
    return [cut for cut in cuts if math.isfinite(cut)]


def _read(table: Dataset, request: Request, reading: ColumnOptions) -> tuple[Columns, Request]:
    """The columns in bins, and the request with their names as the table spells them."""

    def spelt(name: str) -> str:
        return table.header[place_of(name, table)]

    target = None if request.target is None else spelt(request.target)
    require, forbid = (
        [(spelt(a), spelt(b)) for a, b in links] for links in (request.require, request.forbid)
    )
    each = request.bins if isinstance(request.bins, Mapping) else {}
    own = {spelt(str(name)): _checked_bins(choice) for name, choice in each.items()}
    usual = None if isinstance(request.bins, Mapping) else _checked_bins(request.bins)
    if isinstance(usual, Sequence):
        raise PonderError("edges belong to one column", hint='write bins={"age": [18, 65]}')
    wanted = {name for name in (target, *own, *(end for link in require for end in link)) if name is not None}
    weight = weight_column(table, request.weight, [*wanted, *request.ignore])
    ignored = {place_of(name, table) for name in request.ignore}
    if clash := wanted & {spelt(name) for name in (*request.ignore, weight) if name is not None}:
        raise PonderError(f"column {show_name(min(clash))} cannot be both a variable and left out")
    read = read_columns(
        table,
        ignored,
        {place_of(name, table) for name in wanted},
        {place_of(name, table): choice is not None for name, choice in own.items()},
        None if weight is None else place_of(weight, table),
        reading,
    )

    def discrete(column: Column, by: Column | None) -> Column:
        if column.states:
            return column
        choice = own.get(column.name, usual)
        cuts = choice if isinstance(choice, Sequence) else choose_cuts(column.cells, read.weights, by, choice)
        return binned(column, cuts)

    classes = next((discrete(column, None) for column in read.columns if column.name == target), None)
    columns = [classes if classes and c.name == target else discrete(c, classes) for c in read.columns]
    # A constant predicts nothing, and as a variable it would refuse any other value later.
    idle = {
        c.name: "only one value" for c in columns if target and len(c.states) == 1 and c.name not in wanted
    }
    read = read._replace(columns=[c for c in columns if c.name not in idle], left_out=read.left_out | idle)
    return read, request._replace(target=target, require=require, forbid=forbid)


def _constraints(columns: Sequence[Column], request: Request) -> Constraints:
    number = {column.name: at for at, column in enumerate(columns)}
    required, allowed = [0] * len(number), [(1 << len(number)) - 1 - (1 << at) for at in number.values()]
    for parent, child in request.forbid:
        if parent in number and child in number:
            allowed[number[child]] &= ~(1 << number[parent])
    for parent, child in request.require:
        link = f"{show_name(parent)} -> {show_name(child)}"
        if (parent, child) in request.forbid:
            raise PonderError(f"the link {link} is both required and forbidden")
        required[number[child]] |= 1 << number[parent]
        if ancestors(required, number[child]) >> number[child] & 1:
            raise PonderError(f"the required link {link} makes a cycle")
        family = [columns[at] for at in (*members(required[number[child]]), number[child])]
        if math.prod(len(column.states) for column in family) > MAX_LEARNT_CELLS:
            raise TooLarge(
                f"the table over {listing(show_name(column.name) for column in family)} would have more than"
                f" {MAX_LEARNT_CELLS:,} cells",
                hint="require fewer links",
            )
    return Constraints(required, allowed)


def _links(
    names: Sequence[str], graph: Graph, kind: str, learner: StructureLearner, resampled: Sequence[Graph]
) -> list[LearntLink]:
    required, allowed = learner.constraints

    def share(count: int, a: int, b: int) -> float | None:
        is_imposed = required[b] >> a & 1 or (kind != "search" and a == learner.target)
        return count / len(resampled) if resampled and not is_imposed else None

    def fixed(graph: Graph) -> set[tuple[int, int]]:
        return {(a, b) for a, b in links_of(graph) if required[b] >> a & 1 or not allowed[a] >> b & 1}

    def compelled(graph: Graph) -> set[tuple[int, int]]:
        return set(links_of(graph)) - reversible_links(graph, fixed(graph)) if kind == "search" else set()

    linked = Counter(frozenset(link) for each in resampled for link in links_of(each))
    directed = Counter(link for each in resampled for link in compelled(each))
    directions = dict.fromkeys(compelled(graph), "compelled") | dict.fromkeys(fixed(graph), "required")
    return [
        LearntLink(
            names[a],
            names[b],
            directions.get((a, b), "unknown" if kind == "search" else "assumed"),
            share(linked[frozenset((a, b))], a, b),
            share(directed[a, b], a, b) if kind == "search" else None,
        )
        for a, b in links_of(graph)
    ]


def _untrained(columns: Sequence[Column], graph: Graph) -> tuple[Variable, ...]:
    variables = []
    for column, bits in zip(columns, graph):
        parents = [columns[parent] for parent in members(bits)]
        shape = [len(each.states) for each in (*parents, column)]
        table = Table(tuple(parent.name for parent in parents), np.ones(shape))
        variables.append(Variable(column.name, column.states, table, levels=column.edges))
    return tuple(variables)


def discover(
    table: Dataset, request: Request, reading: ColumnOptions, settings: Settings
) -> tuple[Spec, StructureRecord]:
    kind = request.structure and one_of(request.structure, STRUCTURES, "structure")
    if kind == "naive" and request.target is None:
        raise PonderError("naive Bayes needs a target", hint="name it with --target (target= in Python)")
    if not isinstance(request.bootstrap or 0, Integral) or (request.bootstrap or 0) < 0:
        raise PonderError(f"bootstrap must be a whole number, 0 or more, not {request.bootstrap!r}")
    read, request = _read(table, request, reading)
    names, counted = [column.name for column in read.columns], np.flatnonzero(read.weights)
    sizes = np.array([len(column.states) for column in read.columns])
    sample = Sample(
        np.array([column.cells[counted] for column in read.columns]), sizes, read.weights[counted]
    )
    target = None if request.target is None else names.index(request.target)
    constraints = _constraints(read.columns, request)
    learner = StructureLearner(constraints, target, np.random.default_rng(settings.seed))
    compared = (
        {} if kind or target is None or len(names) == 1 else learner.brier_scores(sample, settings.prior)
    )
    kind = kind or min(compared, key=compared.__getitem__, default="search")
    with progress("Learning the structure", 1) as advance:
        graph = learner.fit(kind, sample, advance)[0]
    is_small = kind != "naive" and len(names) ** 2 * (len(counted) + 2000) <= _WORTH_RESAMPLING
    resamples = _RESAMPLES * is_small if request.bootstrap is None else request.bootstrap
    resampled = learner.resampled(kind, sample, resamples) if resamples else []

    spec = Spec(_untrained(read.columns, graph), name=f"Model of {request.target}" if request.target else "")
    rows = DistinctRows(
        names, sample.cells.T, sample.weights, counted, len(read.weights), read.source, [*read.left_out]
    )
    spec, learnt = learn(spec, rows, NOTHING, settings)
    free = sum(sizes[members(bits)].prod() * (size - 1) for bits, size in zip(graph, sizes))
    record = StructureRecord(
        **vars(learnt),
        target=request.target,
        structure=kind,
        compared=compared,
        bic=float(learnt.log_likelihood - sample.penalty * free),
        links=_links(names, graph, kind, learner, resampled),
        bootstrap=len(resampled),
        bins={column.name: list(column.edges[1:-1]) for column in read.columns if column.edges},
        left_out=read.left_out,
    )
    return replace(spec, notices=tuple(read.notices)), record
