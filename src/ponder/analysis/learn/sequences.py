"""Learning a process from long data: by counting, or by EM over forward-backward passes (Baum-Welch)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ponder.analysis.edit.text import with_lines
from ponder.analysis.edit.words import spliced
from ponder.analysis.learn.data import DistinctRows
from ponder.analysis.learn.em import EMResult, iterate, start_of
from ponder.analysis.learn.families import (
    LearntTable,
    complete_counts,
    find_families,
    learnt_cpds,
    members_of,
    with_experience,
)
from ponder.analysis.learn.loops import LoopText
from ponder.analysis.learn.normals import FittedNormal, normal_rules
from ponder.analysis.learn.parameters import LearningRecord, fit_by_counting, labels_of, settled, users_of
from ponder.analysis.learn.rules import all_rules
from ponder.analysis.learn.series import Series
from ponder.analysis.learn.settings import Settings
from ponder.analysis.learn.unseen import marked
from ponder.analysis.streams.counts import Expected, expected_counts
from ponder.analysis.streams.timeline import ReadingError, is_blank
from ponder.core.expressions import NOTHING, show_name
from ponder.core.model import CPD, Defined, Spec, Table
from ponder.core.model.process import Process, at_step, lag_of
from ponder.errors import DataError, ImpossibleEvidence, ModelError, PonderError
from ponder.language import parse_model

Names = tuple[str, ...]


class SequenceLearner:
    """Rules are found, and written, in the `network`, which is the process written out. They are fitted in
    the process, for whose template one step of that network stands."""

    def __init__(
        self, spec: Spec, data: Series, settings: Settings, only: Collection[str] | None, experience: float
    ) -> None:
        self.spec, self.data, self.settings, self.experience = spec, data, settings, experience
        self.process = process = data.process
        end = max(found[1] for found in map(process.locate, spec.by_name) if found)
        steps = (variable for step in range(process.start, end + 1) for variable in process.step(step))
        self.network = network = Spec((*process.initial, *steps))
        self.rules = rules = all_rules(spec, network, network.by_name)
        if twice := [v.name for v in network.variables if len(set(v.parents)) < len(v.parents)]:
            hint = "give that step a statement of its own, and start the range after it"
            raise ModelError(f"the rule reads one variable under two names at {twice[0]}", hint=hint)
        step = process.last or process.written
        self.relative = {at_step(v.name, step): v.name for v in (*process.template, *process.past)}
        self.regular = {at_step(v.name, step) for v in process.template}

        families = find_families(network, None, (), rules)
        families = with_experience(network, families, experience) if experience else families
        self.families = [
            family
            for family in families
            if self._in_process(family).uses
            and (only is None or any(member.names[-1] in only for member in family.members()))
        ]
        read = [name for name in network.by_name if not self._is_unseen(name)]
        self.normals = [
            (normal, uses)
            for normal in normal_rules(network, (n for n in read if only is None or n in only), rules)
            if (uses := [self._names(use, use[0]) for use in normal.uses if self._names(use, use[0])])
        ]
        if not self.families and not self.normals:
            raise ModelError("the model has no table to learn")
        for name in (name for _, uses in self.normals for use in uses for name in use):
            if not process.by_name[name].states and data.column_of(name) not in data.readings:
                hint = (
                    "to keep the normal variables as they are, name the others with --only (only= in Python)"
                )
                raise ModelError(
                    f"no column shows {show_name(name.partition('[')[0])}, which has no list of states",
                    hint=hint,
                )
        self.fitted: dict[str, CPD] = {}
        self.fits: list[FittedNormal] = []

    def _names(self, names: Names, drawn: str) -> Names:
        """The names in the distribution of a variable, as the process has them; none at other late steps."""
        if drawn in self.regular:
            return tuple(self.relative.get(name, name) for name in names)
        return names if drawn in self.process.by_name else ()

    def _in_process(self, family: LearntTable) -> LearntTable:
        uses = [
            (self._names(names, names[-1]), cells) for names, cells in family.uses or [(family.names, None)]
        ]
        return family._replace(uses=[use for use in uses if use[0]])

    def _fit_normals(self, found: Expected | None) -> None:
        self.fitted, self.fits = {}, []
        for normal, uses in self.normals:
            cases = (self.data.measurements(use, found and found.parents.get(use[0])) for use in uses)
            regression = normal.regression(self.network, self.data.source, self.experience, cases)
            try:
                cpd, fit = regression.whole(normal.label)
            except DataError:  # one sequence shows a first step only once, which is no reason to give up
                if any(lag_of(use[0]) == 0 for use in uses):
                    raise
                cpd, fit = normal.pattern.cpd, FittedNormal(normal.label, 0, 0, ["its distribution"])
            self.fitted[normal.pattern.name] = cpd
            self.fits.append(fit)

    def _with(self, families: list[LearntTable]) -> Process:
        """The process with these tables, and with the normal variables as they were last fitted."""
        cpds: dict[str, CPD] = {m.names[-1]: Table(m.names[:-1], m.table) for m in members_of(families)}
        for normal, uses in self.normals:
            cpds |= normal._replace(uses=uses).cpds(self.fitted.get(normal.pattern.name, normal.pattern.cpd))
        initial, template = (
            tuple(replace(v, cpd=cpds[v.name]) if v.name in cpds else v for v in variables)
            for variables in (self.process.initial, self.process.template)
        )
        return replace(self.process, initial=initial, template=template)

    def _by_em(
        self, families: list[LearntTable], counts: list[np.ndarray], data: Series, kept: list[LearntTable]
    ) -> EMResult:
        """The normal variables are fitted too, unless there are tables to be `kept` from counting."""
        firsts, found = data.steps == 1, list[Expected]()

        def expect(tables: list[np.ndarray]) -> tuple[list[np.ndarray], float]:
            if found and not kept:
                self._fit_normals(found.pop())
            current = [family._replace(table=table) for family, table in zip(families, tables)]
            try:
                found[:] = [expected_counts(self._with(current + kept), data.readings, firsts, data.weights)]
            except ReadingError as fault:
                if isinstance(fault.error, ImpossibleEvidence):
                    hint = "it contradicts a definition, or a distribution that is kept"
                    raise data.error(fault.row, "cannot happen, whatever is learnt", hint) from None
                raise data.error(
                    fault.row, f"cannot be used: {fault.error.message}", fault.error.hint
                ) from None
            total, seen = float((found[0].log_totals * data.weights).sum()), found[0].tables
            counts = [f.pooled(seen.get(m.names[-1], 0 * m.table) for m in f.members()) for f in families]
            # A normal variable has no counts, so EM also waits for the log-likelihood to settle.
            return counts + [np.array([total])] * bool(self.normals), total

        rng = np.random.default_rng(self.settings.seed)
        tables = [start_of(family, count, rng) for family, count in zip(families, counts)]
        return iterate(families, tables, expect, self.settings, data.weights.sum())

    def _by_counting(self, families: list[LearntTable], counts: list[np.ndarray]) -> EMResult:
        """The steps before the first row are not counted. Their tables then get what fits the first rows."""
        fit = fit_by_counting(families, counts, self.settings.prior)
        self._fit_normals(None)
        steps = [[self.process.locate(names[-1]) for names, _ in family.uses] for family in families]
        before = [at for at, places in enumerate(steps) if all(place and place[1] < 1 for place in places)]
        kept = [f._replace(table=fit.tables[at]) for at, f in enumerate(families) if at not in before]
        opening = self.data.part(self.data.steps <= self.process.look_back)
        with suppress(PonderError):  # with no prior, the counted tables may rule the first rows out
            if before and kept and len(opening.steps):
                early = self._by_em(
                    [families[at] for at in before], [counts[at] for at in before], opening, kept
                )
                for at, table, count in zip(before, early.tables, early.counts):
                    fit.tables[at], fit.counts[at] = table, count
        return fit

    def _is_complete(self, families: list[LearntTable]) -> bool:
        """Whether the rows show all that is learnt, and no definition that they could contradict."""
        data, variables = self.data, self.process.by_name
        uses = [
            *(names for f in families for names, _ in f.uses),
            *(u for _, uses in self.normals for u in uses),
        ]
        needed = {data.column_of(name) for names in uses for name in names}
        if not needed <= data.readings.keys() or any(
            isinstance(variables[key].cpd, Defined) for key in data.readings
        ):
            return False
        return not any(is_blank(data.readings[key]).any() for key in needed if variables[key].states)

    def learn(self) -> tuple[Spec, LearningRecord, list[FittedNormal]]:
        data, network, prior = self.data, self.network, self.settings.prior
        families = list(map(self._in_process, self.families))
        counts = [f.pooled(complete_counts(m, data.cases(m.names)) for m in f.members()) for f in families]
        is_complete = self._is_complete(families)
        fit = self._by_counting(families, counts) if is_complete else self._by_em(families, counts, data, [])
        labels = labels_of(self.families, self.rules)
        learnt, gaps = settled(network, self.families, fit, prior, labels)
        cpds = learnt_cpds(network, learnt)
        for normal, _ in self.normals:
            cpds |= normal.cpds(self.fitted[normal.pattern.name])
        users = users_of(network, self.families, labels)
        report = LearningRecord(
            cases=len(data.steps),
            blank=float(
                np.mean([np.average(is_blank(c), weights=data.weights) for c in data.readings.values()])
            ),
            method="counting" if is_complete else "EM",
            prior=prior,
            iterations=len(fit.history) - 1,
            converged=fit.converged,
            log_likelihood=fit.history[-1],
            history=fit.history,
            learnt=list(users),
            unseen=[label for label, names in users.items() if all(map(self._is_unseen, names))],
            ignored=data.ignored,
            unestimated=gaps,
            experience=self.experience,
            shared={label: names for label, names in users.items() if len(names) > 1},
            sequences=int((data.steps == 1).sum()),
        )
        return self._written(cpds), report, self.fits

    def _is_unseen(self, name: str) -> bool:
        place = self.process.locate(name)
        return self.data.column_of(name) not in self.data.readings or bool(place and place[1] < 1)

    def _marked(self, cpds: Mapping[str, CPD]) -> Spec:
        """The learnt network. Each regular step has the marks that the first one gets."""
        process, learnt = self.process, self.network.with_cpds(cpds)
        places = {name: process.locate(name) or (name, process.first) for name in learnt.by_name}
        early = Spec(
            tuple(v for v in learnt.variables if places[v.name][1] <= process.start + process.look_back)
        )
        shown = [name for name in early.by_name if not self._is_unseen(name)]
        one = np.ones(1)  # a case that only says which variables have columns
        early = marked(
            early, DistinctRows(shown, np.zeros((1, len(shown)), int), one, one, 1, "", []), NOTHING, cpds
        )
        likes = (early[at_step(key, min(step, process.start))] for key, step in places.values())
        return Spec(
            tuple(replace(v, unseen=o.unseen, stated=o.stated) for v, o in zip(learnt.variables, likes))
        )

    def _written(self, cpds: Mapping[str, CPD]) -> Spec:
        """A loop with anything learnt in it is written anew, and any other only gets its marks."""
        spec, learnt, lines = self.spec, self._marked(cpds), dict[str, list[str]]()
        loops = {rule.loop for rule in self.rules if any(v.name in cpds for v in rule.variables)}
        kept: dict[LoopText, list[str]] = defaultdict(list)
        for rule in self.rules:
            if rule.loop in loops:
                lines |= rule.lines(learnt)
            else:
                kept[rule.loop] += rule.members(rule.variables[-1].name)
        changes = []
        for loop, names in kept.items():
            old, new = (loop.attributes([each[name] for name in names]) for each in (self.network, learnt))
            changes += [(*loop.span, loop.loop + new)] * (old != new)
        if changes:
            text = parse_model(spliced(spec.source, changes), spec.name, overrides=spec.overrides)
            spec = replace(text, original=spec.original).read_from(text.source, spec.name, spec.overrides)
        return with_lines(spec, lines)
