"""Learning a model that has normal variables, and its report."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real

from ponder.analysis.learn.families import find_families
from ponder.analysis.learn.normals import FittedNormal, is_normal, learn_normals, read_measurements
from ponder.api.reports import Learning
from ponder.core.documents.blocks import Block, Document, Grid, Heading
from ponder.core.documents.labels import counted
from ponder.core.expressions import Premise, show_name
from ponder.core.model import Spec
from ponder.errors import PonderError, listing
from ponder.formats.datasets.sources import Cases, open_table
from ponder.render.reports import figure

TableLearner = Callable[[list[str], list[str] | None], tuple[Spec, Learning]]


@dataclass(frozen=True, kw_only=True)
class NormalLearning(Learning):
    """A `Learning` that also lists the `normals`, each with a log-likelihood that the tables' leaves out."""

    normals: list[FittedNormal]

    def to_json(self) -> dict[str, object]:
        return super().to_json() | {"normals": [fit._asdict() for fit in self.normals]}

    def outline(self) -> Document:
        title = f"Learnt {counted(len(self.normals), 'normal variable')} by least squares"
        rows = [[show_name(f.variable), f"{f.cases:,}", figure(f.log_likelihood, 8)] for f in self.normals]
        blocks: list[Block] = [Grid(["variable", "cases", "log-likelihood"], rows, labels=1)]
        if any(fit.cases < self.cases for fit in self.normals):
            blocks.append(f"Of the {self.cases:,} cases, each uses those that show it and all its parents.")
        if self.experience:
            blocks.append(f"The model's own distributions count as {figure(self.experience)} cases each.")
        for fit in self.normals:
            if fit.kept:
                blocks.append(f"For want of cases, {show_name(fit.variable)} keeps {listing(fit.kept)}.")
        if self.learnt:
            tables = super().outline()
            blocks += [Heading(tables.title), *tables.blocks]
        elif self.ignored:
            blocks.append(f"Columns not used: {listing(self.ignored)}.")
        return Document(title, blocks)


def learn_with_normals(
    spec: Spec,
    cases: Cases,
    premise: Premise,
    only: list[str] | None,
    weight: str | None,
    ignore: list[str],
    missing: list[str],
    learn_tables: TableLearner,
    experience: float,
) -> tuple[Spec, Learning]:
    """`learn_tables` takes the columns to ignore and the variables to learn."""
    if not (isinstance(experience, Real) and 0 <= experience < 1e100):
        raise PonderError(f"experience must be a number, 0 or more, not {experience!r}")
    if not any(is_normal(variable.cpd) for variable in spec.variables):
        return learn_tables(ignore, only)
    only = None if only is None else [spec.variable(name).name for name in only]
    with open_table(cases, spec) as table:
        data = read_measurements(spec, table, weight, ignore, missing)
    cpds, fits = learn_normals(spec, data, premise, only, float(experience))
    measured = [heading for name, heading in data.headings.items() if not spec[name].states]
    if not fits:
        return learn_tables(ignore, only)
    rest = None if only is None else [name for name in only if name not in cpds]
    if len(measured) < len(data.headings) and find_families(spec, rest, premise.intervened):
        spec, tables = learn_tables([*ignore, *measured], rest)
        record = replace(tables, ignored=data.ignored)
    else:
        record = Learning(len(data.weights), 0, "least squares", 0, 0, True, 0, [], [], [], data.ignored, [])
    return spec.with_cpds(cpds, notices=()), NormalLearning(
        **vars(replace(record, experience=float(experience))), normals=fits
    )
