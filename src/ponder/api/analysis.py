"""An analyst's day: score cases, decide, explain, diagnose, learn."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

from ponder.analysis.learn.settings import DEFAULTS, Settings
from ponder.api.core import Core
from ponder.core.expressions import Question, Var
from ponder.core.numbers.number_types import number_type
from ponder.errors import TooLarge

if TYPE_CHECKING:
    from ponder.analysis.score.job import ScoreJob
    from ponder.analysis.score.results import RowCounts
    from ponder.api.reports import Decision, Diagnosis, Likeliest, Sweep

Names = str | int | Iterable[str | int]  # a frame's columns may have numbers for labels


def _listed(names: Names) -> list[str]:
    return (
        list(map(str, names)) if isinstance(names, Iterable) and not isinstance(names, str) else [str(names)]
    )


def _listed_if_any(names: Names | None) -> list[str] | None:
    return None if names is None else _listed(names)


def _heading(label: str | int | None) -> str | None:
    return None if label is None else str(label)


@contextmanager
def _exact_only(advice: str) -> Iterator[None]:
    """No analysis can be had by sampling, so a refusal must not advise it."""
    try:
        yield
    except TooLarge as error:
        error.hint = advice if error.suggests_sampling else error.hint
        raise


_SIMPLIFY = "give more findings, or simplify the model"


class Analysis(Core):
    """`given` takes any evidence that `ask` does. `cases` is a pandas, Polars or Arrow frame, the path of a
    CSV or Parquet file, a mapping from column to cells, or a list of mappings."""

    def _target(self, text: Any, given: Any = None) -> Question:
        """A variable's bare name, whatever it is like, asks for its distribution."""
        text = str(text) if isinstance(text, Integral) else text
        variable = self.spec.find(text) if isinstance(text, str) else None
        if variable is not None and variable.states:
            return Question("distribution", (Var(variable.name),), self.premise(given))
        return self.question(text, given)

    @contextmanager
    def _scoring(
        self,
        cases: Any,
        targets: Sequence[Names],
        given: Any,
        logs: bool,
        keep: Names,
        client: Any,
        fill_blanks: bool,
        missing: Names,
    ) -> Iterator[ScoreJob]:
        from ponder.analysis.score.job import ScoreJob, ScoreRequest
        from ponder.formats.datasets.tables import open_table

        questions = [self._target(text) for target in targets for text in _listed(target)]
        request = ScoreRequest(
            questions, self.premise(given), logs, _listed(keep), client, fill_blanks, _listed(missing)
        )
        with open_table(cases, self.spec) as table:
            yield ScoreJob(self.solver, table, request)

    @_exact_only(_SIMPLIFY)
    def score(
        self,
        cases: Any,
        *targets: Names,
        given: Any = None,
        log_probability: bool = False,
        keep: Names = (),
        fill_blanks: bool = False,
        missing: Names = (),
        client: Any = None,
    ) -> Any:
        """The targets' posteriors for each case: a frame of the same kind, or else a dict of lists.

        Columns that are no variable, or are named in `keep`, pass through. So does a target's own column,
        unless `fill_blanks` makes it evidence. Cells in `missing` are blank. `client` is a Dask client or a
        scheduler's address.
        """
        from ponder.analysis.score.results import as_frame, as_lists

        with self._scoring(cases, targets, given, log_probability, keep, client, fill_blanks, missing) as job:
            return as_lists(job) if job.table.frame is None else as_frame(job)

    @_exact_only(_SIMPLIFY)
    def score_file(
        self,
        cases: Any,
        out: str | os.PathLike[str],
        *targets: Names,
        given: Any = None,
        log_probability: bool = False,
        keep: Names = (),
        fill_blanks: bool = False,
        missing: Names = (),
        client: Any = None,
        as_json: bool = False,
    ) -> RowCounts:
        """As `score`, streamed in bounded memory to a CSV, Parquet or JSON lines file."""
        from ponder.analysis.score.results import write_scores

        with (
            self._job(),
            self._scoring(cases, targets, given, log_probability, keep, client, fill_blanks, missing) as job,
        ):
            return write_scores(job, out, as_json)

    @_exact_only(_SIMPLIFY)
    def decide(self, given: Any = None, *, exact: bool = False, learning: Names | None = None) -> Decision:
        """The policy of maximum expected utility. `learning` narrows `.value_of_information`."""
        from ponder.api.reports import Decision

        return Decision(self.solver, self.premise(given), number_type(exact), _listed_if_any(learning))

    def vary(self, constant: str, values: Iterable[Any], given: Any = None, *, exact: bool = False) -> Sweep:
        """The decision for each value of one of a `.prob` model's constants, as a mapping from the value."""
        from ponder.analysis.decide.variations import variations
        from ponder.api.reports import Sweep

        specs = variations(self.spec, constant, values)
        return Sweep(constant, {value: type(self)(spec).decide(given, exact=exact) for value, spec in specs})

    @_exact_only("give more findings; or choose over fewer variables, or over all of them")
    def most_likely(self, given: Any = None, over: Names | None = None, *, top: int = 1) -> Likeliest:
        """The likeliest states of all the variables, or of those in `over` with the rest summed out.

        `.ranked` has the `top` likeliest.
        """
        from ponder.analysis.likeliest import explain
        from ponder.api.reports import Likeliest

        return explain(self.solver, self.premise(given), _listed_if_any(over), top, Likeliest)

    @_exact_only(_SIMPLIFY)
    def diagnose(
        self,
        target: str,
        given: Any = None,
        *,
        costs: Mapping[str, Any] | None = None,
        tests: Names | None = None,
        top: int | None = 10,
    ) -> Diagnosis:
        """What each finding did, which of `tests` to make next, and which parameters matter most."""
        from ponder.api.reports import Diagnosis

        return Diagnosis(self.solver, self._target(target, given), costs, _listed_if_any(tests), top)

    @_exact_only(_SIMPLIFY)
    def learn(
        self,
        cases: Any,
        *,
        given: Any = None,
        prior: float = DEFAULTS.prior,
        only: Names | None = None,
        weight: str | int | None = None,
        ignore: Names = (),
        missing: Names = (),
        iterations: int = DEFAULTS.iterations,
        tolerance: float = DEFAULTS.tolerance,
        seed: int = DEFAULTS.seed,
    ) -> Self:
        """A new model with its tables, or `only` some, learnt from cases; `.learning` says how it went.

        `prior` is added to every count. `weight` names a column that says how much each row counts; by
        default it is Netica's `NumCases`. Cells in `missing` are blank.
        """
        from ponder.analysis.learn.data import read_data
        from ponder.analysis.learn.parameters import learn
        from ponder.api.reports import Learning
        from ponder.formats.datasets.tables import open_table

        premise, settings = self.premise(given), Settings(prior, iterations, tolerance, seed).checked()
        with open_table(cases, self.spec) as table:
            data = read_data(self.spec, table, _heading(weight), _listed(ignore), _listed(missing))
        spec, report = learn(self.spec, data, premise, settings, _listed_if_any(only))
        return type(self)(spec, Learning(**vars(report)))

    @classmethod
    def naive_bayes(
        cls,
        cases: Any,
        column: str | int,
        *,
        weight: str | int | None = None,
        ignore: Names = (),
        missing: Names | None = None,
        match_case: bool | None = None,
        every_row: bool = False,
        **settings: Any,
    ) -> Self:
        """A model in which `column` is the one parent of every other, learnt as by `learn`.

        `missing` lists the marks of a blank, in place of `NA`, `?` and the like. `match_case` says whether
        `Aa` and `aa` are two states. `every_row` takes even what looks like a total or a header for a case.
        """
        from ponder.analysis.learn.data import weight_column
        from ponder.analysis.learn.naive_bayes import WRITTEN_BLANKS, ColumnOptions, naive_structure
        from ponder.formats.datasets.tables import open_table

        reading = ColumnOptions(
            WRITTEN_BLANKS if missing is None else _listed(missing), match_case, every_row
        )
        column, unwanted = str(column), _listed(ignore)
        with open_table(cases, None, [column]) as table:
            weight = weight_column(table, _heading(weight), [column, *unwanted])
            unwanted += [] if weight is None else [weight]
            spec, left_out = naive_structure(table, column, unwanted, reading)
        learnt = cls(spec).learn(cases, weight=weight, ignore=left_out, missing=reading.missing, **settings)
        return cls(replace(learnt.spec, notices=spec.notices), learnt.learning)
