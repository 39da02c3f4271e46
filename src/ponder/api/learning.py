"""Learning a model's tables and normal variables, and the report of both."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Real

from ponder.analysis.edit.text import with_text
from ponder.analysis.learn.data import read_data
from ponder.analysis.learn.families import find_families
from ponder.analysis.learn.normals import FittedNormal, is_normal, learn_normals, read_measurements
from ponder.analysis.learn.parameters import learn
from ponder.analysis.learn.rules import Rule, shared_rules
from ponder.analysis.learn.settings import Settings
from ponder.api.reports import Learning
from ponder.core.documents.blocks import Block, Document, Grid, Heading
from ponder.core.documents.labels import counted
from ponder.core.expressions import Premise
from ponder.core.model import Defined, Free, Spec
from ponder.core.model.process import stand_in
from ponder.errors import ModelError, PonderError, listing
from ponder.formats.datasets.cells import variable_of
from ponder.formats.datasets.sources import Cases, open_table
from ponder.formats.datasets.tables import Dataset
from ponder.language import process_of
from ponder.language.models.members import family_of
from ponder.render.reports import figure


@dataclass(frozen=True, kw_only=True)
class NormalLearning(Learning):
    """A `Learning` that also lists the `normals`, each with a log-likelihood that the tables' leaves out."""

    normals: list[FittedNormal]

    def to_json(self) -> dict[str, object]:
        return super().to_json() | {"normals": [fit._asdict() for fit in self.normals]}

    def _kept(self) -> list[str]:
        return [f"For want of cases, {f.variable} keeps {listing(f.kept)}." for f in self.normals if f.kept]

    def outline(self) -> Document:
        title = f"Learnt {counted(len(self.normals), 'normal variable')} by least squares"
        if self.sequences and self.method == "EM":
            tables, names = super().outline(), listing(fit.variable for fit in self.normals)
            return Document(
                tables.title,
                [f"EM also fitted the normal distribution of {names}.", *self._kept(), *tables.blocks],
            )
        rows = [[f.variable, f"{f.cases:,}", figure(f.log_likelihood, 8)] for f in self.normals]
        blocks: list[Block] = [Grid(["variable", "cases", "log-likelihood"], rows, labels=1)]
        if any(fit.cases < self.cases for fit in self.normals):
            blocks.append(f"Of the {self.cases:,} cases, each uses those that show it and all its parents.")
        if self.experience:
            blocks.append(f"The model's own distributions count as {figure(self.experience)} cases each.")
        blocks += self._kept()
        if self.learnt:
            tables = super().outline()
            blocks += [Heading(tables.title), *tables.blocks]
        elif self.ignored:
            blocks.append(f"Columns not used: {listing(self.ignored)}.")
        return Document(title, blocks)


@dataclass(frozen=True)
class LearningJob:
    """The arguments of `Model.learn`."""

    spec: Spec
    cases: Cases
    premise: Premise
    settings: Settings
    experience: float
    weight: str | None
    ignore: list[str]
    missing: list[str]
    sequence: str | None = None

    def run(self, only: list[str] | None) -> tuple[Spec, Learning]:
        if not (isinstance(self.experience, Real) and 0 <= self.experience < 1e100):
            raise PonderError(f"experience must be a number, 0 or more, not {self.experience!r}")
        spec = self.spec
        only = None if only is None else [member for name in only for member in _members(spec, name)]
        families = {family_of(v.name): v for v in spec.visible if spec.source and "[" in v.name}
        if not families and self.sequence is None:
            return self._cases(only)
        stand_ins = [stand_in(name, v) for name, v in families.items() if name not in spec.by_name]
        headings = Spec((*spec.variables, *stand_ins))
        with open_table(self.cases, headings) as table:
            if self.sequence is not None or self._is_long(table, headings):
                return self._sequences(table, only)
            spec.require_an_end(
                "a row for each case", "give the data a column for each family and a row for each step"
            )
            if not any(is_normal(variable.cpd) for variable in spec.variables):  # they take two readings
                return replace(self, cases=table)._cases(only)
        return self._cases(only)

    def _is_long(self, table: Dataset, headings: Spec) -> bool:
        """Whether the columns are named after families, and not after their members."""
        used = [heading for heading in table.header if heading not in (*self.ignore, self.weight)]
        members = [v for heading in used if (v := variable_of(heading, self.spec)) and "[" in v.name]
        others = (family_of(heading) for heading in used if not variable_of(heading, self.spec))
        named = (variable_of(heading, headings) for heading in others)
        return not members and (bool(self.spec.process) or any(v and isinstance(v.cpd, Free) for v in named))

    def _sequences(self, table: Dataset, only: list[str] | None) -> tuple[Spec, Learning]:
        from ponder.analysis.learn.sequences import SequenceLearner
        from ponder.analysis.learn.series import read_series
        from ponder.analysis.streams.timeline import Timeline

        spec, timeline = self.spec, Timeline(process_of(self.spec))
        if self.premise.names() or spec.observations or spec.potentials:
            hint = "put what is known in the data, as a column"
            raise ModelError("learning from sequences takes no given, observe or weigh", hint=hint)
        data = read_series(timeline, table, self.sequence, self.weight, self.ignore, self.missing)
        learnt, record, fits = SequenceLearner(
            spec, data, self.settings, only, float(self.experience)
        ).learn()
        return learnt, NormalLearning(**vars(record), normals=fits) if fits else Learning(**vars(record))

    def _cases(self, only: list[str] | None) -> tuple[Spec, Learning]:
        before = self.spec
        rules = shared_rules(before, None if only is None else set(only), self.premise.intervened)
        spec, report = self._with_normals(only, rules)
        if report.method == "EM":  # it reads the tables that it does not learn
            spec.require_tables()
        learnt = (rule for rule in rules if any(spec[v.name] is not v for v in rule.variables))
        lines = {name: text for rule in learnt for name, text in rule.lines(spec).items()}
        return with_text(before, spec, ready=lines), report

    def _tables(self, ignore: list[str], only: list[str] | None, rules: list[Rule]) -> tuple[Spec, Learning]:
        with open_table(self.cases, self.spec) as table:
            data = read_data(self.spec, table, self.weight, ignore, self.missing)
        spec, report = learn(self.spec, data, self.premise, self.settings, only, self.experience, rules)
        return spec, Learning(**vars(report))

    def _with_normals(self, only: list[str] | None, rules: list[Rule]) -> tuple[Spec, Learning]:
        spec, experience = self.spec, float(self.experience)
        if not any(is_normal(variable.cpd) for variable in spec.variables):
            return self._tables(self.ignore, only, rules)
        with open_table(self.cases, spec) as table:
            data = read_measurements(spec, table, self.weight, self.ignore, self.missing)
        cpds, fits = learn_normals(spec, data, self.premise, only, experience, rules)
        measured = [heading for name, heading in data.headings.items() if not spec[name].states]
        if not fits:
            return self._tables(self.ignore, only, rules)
        rest = None if only is None else [name for name in only if name not in cpds]
        if len(measured) < len(data.headings) and find_families(spec, rest, self.premise.intervened, rules):
            spec, tables = self._tables([*self.ignore, *measured], rest, rules)
            record = replace(tables, ignored=data.ignored)
        else:
            record = Learning(
                len(data.weights), 0, "least squares", 0, 0, True, 0, [], [], [], data.ignored, []
            )
        report = NormalLearning(**vars(replace(record, experience=experience)), normals=fits)
        return spec.with_cpds(cpds, notices=()), report


def _members(spec: Spec, name: str) -> list[str]:
    """The variable of that name, or the members of that family that are drawn."""
    drawn = (v.name for v in spec.visible if not isinstance(v.cpd, Defined))
    members = [] if spec.find(name) else [member for member in drawn if family_of(member) == name]
    return members or [spec.variable(name).name]
