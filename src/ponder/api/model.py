"""`Model`, and the functions that make one.

Every program that uses Ponder imports this file, so whatever a plain question does not need is imported late.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self, TypedDict, TypeVar, Unpack, overload

from ponder import formats
from ponder.analysis.learn.settings import DEFAULTS, Settings
from ponder.api.answers import Answer, Distribution, Marginals
from ponder.api.explanation import derived, explained, plain_explanation
from ponder.core.expressions import NOTHING, NOW, Const, Expr, Is, Premise, Question, State, Var, names_in
from ponder.core.expressions.questions import DERIVED_KINDS
from ponder.core.expressions.suppositions import is_counterfactual
from ponder.core.model import Defined, Draw, Spec
from ponder.core.model.equalities import equality_note
from ponder.core.numbers.number_types import number_type
from ponder.errors import PonderError, QuestionError, TooLarge
from ponder.formats.evidence import Evidence, read_evidence
from ponder.inference.causes import is_about_causes, solver_for
from ponder.inference.discrete.direct import Direct
from ponder.inference.normalisation import normalised
from ponder.inference.solutions import Approximate
from ponder.inference.solver import Solver
from ponder.runtime.budget import spending
from ponder.runtime.inputs import MODEL, keeping_inputs, note_input

if TYPE_CHECKING:
    import numpy as np
    import pandas
    import polars
    from distributed import Client

    from ponder.analysis.edit.renaming import Renaming
    from ponder.analysis.score.job import ScoreJob
    from ponder.analysis.score.results import RowCounts
    from ponder.analysis.structure.independence import Independence
    from ponder.analysis.structure.summary import Summary
    from ponder.api.beliefs import Belief
    from ponder.api.comparison import Comparison
    from ponder.api.differences import Difference
    from ponder.api.evaluation import Evaluation
    from ponder.api.importance import Importance
    from ponder.api.reports import Decision, Diagnosis, Learning, Likeliest, Sweep
    from ponder.core.documents.pictures import Picture
    from ponder.core.regions import Region
    from ponder.formats.datasets.sources import Cases, Frame, PlainCases
    from ponder.inference.geometry.symmetry import Symmetries
    from ponder.inference.seeds import Seed
    from ponder.render.networks import Diagram, Readings

    Scheduler = str | Client | None

FilePath = str | os.PathLike[str]
Names = str | int | Iterable[str | int]  # a frame's columns may have numbers for labels
Size = float | str | None
FrameT = TypeVar("FrameT", bound="Frame")

_REMEMBERED_QUESTIONS, _LONGEST_REMEMBERED = 64, 1000
_MOST_DRAWN_UNASKED = 300
_FIRST_STEPS = "ask one question at a time, take its first steps with --steps 50 or model.unrolled(50)"


class Resources(TypedDict, total=False):
    memory: Size
    scheduler: Scheduler


class ScoreOptions(TypedDict, total=False):
    given: Evidence
    log_probability: bool
    keep: Names
    fill_blanks: bool
    missing: Names
    client: Scheduler


class FollowOptions(TypedDict, total=False):
    smooth: bool
    likeliest: bool
    sequence: str | None
    log_probability: bool
    keep: Names
    fill_blanks: bool
    missing: Names


class LearnOptions(TypedDict, total=False):
    prior: float
    iterations: int
    tolerance: float
    seed: int


@contextmanager
def _without_sampling(advice: str = "give more findings, or simplify the model") -> Iterator[None]:
    """No analysis can be done by sampling, so a refusal gives this advice instead."""
    try:
        yield
    except TooLarge as error:
        error.hint = advice if error.suggests_sampling else error.hint
        raise


class Model:
    """A probabilistic model: a Bayesian or Markov network, a joint table, a decision problem or a pond.

    Get one from `ponder.load`, `ponder.parse`, `Model.naive_bayes` or a `from_` method. It never changes and
    keeps no evidence between calls, so threads can share it. `spec` holds it as plain data, and `learning`
    says how it was learnt, if it was.

    These arguments mean the same in every method that takes them:

    - `given` is the evidence: text such as `"BP = LOW, not smoke"`, a mapping such as `{"BP": "LOW"}`, the
      `pathlib.Path` of an evidence file, or a list of these.
    - `exact=True` computes with fractions in place of floats.
    - `seed` is a whole number or a NumPy generator, and makes sampling repeatable.
    - `memory` bounds the working memory, in bytes or as text such as `"4GB"`.
    - `scheduler` and `client` take a Dask client or a scheduler's address, and share out the work there.
    - `cases` is a data set: a pandas, Polars or Arrow frame, the path of a CSV, Excel or Parquet file, a
      mapping from column to cells, or a list of mappings.

    Evidence of probability 0 raises `ImpossibleEvidence`, and work that would pass a limit `TooLarge`.
    """

    spec: Spec
    learning: Learning | None
    _file: str
    _solver: Solver
    _parsed: Callable[[str], Question]

    def __init__(self, spec: Spec, learning: Learning | None = None, file: str = "") -> None:
        spec = normalised(spec)
        parsed = lru_cache(_REMEMBERED_QUESTIONS)(partial(_parse_question, spec))
        self.__dict__.update(
            spec=spec, _solver=solver_for(spec), learning=learning, _file=file, _parsed=parsed
        )

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"a model never changes, so its {name} cannot be set or deleted")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.spec, self.learning, self._file)

    def __repr__(self) -> str:
        count = len(self._outline.visible)
        return f"<Model {self.name}{': ' * bool(self.name)}{count:,} variable{'s' * (count != 1)}>"

    @property
    def solver(self) -> Solver:
        """What does the inference. A model that still lacks a table has none, and nor has one without end,
        of which only questions can be asked."""
        if self.spec.process:
            self.spec.require_an_end("a job that needs every variable", _FIRST_STEPS)
        return self._asked

    @property
    def _asked(self) -> Solver:
        if self.spec.unfilled:
            self.spec.require_tables()
        return self._solver

    # Questions

    def ask(
        self,
        question: str | Question,
        given: Evidence = None,
        *,
        exact: bool = False,
        explain: bool = False,
        method: str | None = None,
        samples: int | None = None,
        seed: Seed = None,
        on: str | Iterable[str] | None = None,
        in_terms_of: str | Iterable[str] | None = None,
        memory: Size = None,
        scheduler: Scheduler = None,
    ) -> Answer:
        """Return the answer to a `question` such as `P(a or b | c)`, `P(X | c)`, `E(x + y | c)`, `Var(x)` or
        `P(a | b) - P(a)`.

        `explain` searches for the derivation that reads best, and `method` forces its first step. `on` names
        the variables that the method "cases" conditions on, or that "sample-partial" draws. `samples` is how
        many samples an estimate takes. `in_terms_of` names constants, or entries of tables, to leave as
        symbols in the answer's `formula`.
        """
        if memory is not None or scheduler is not None:
            with spending(memory, scheduler):
                return self.ask(
                    question,
                    given,
                    exact=exact,
                    explain=explain,
                    method=method,
                    samples=samples,
                    seed=seed,
                    on=on,
                    in_terms_of=in_terms_of,
                )
        if in_terms_of is not None:
            from ponder.api.formulas import answer_in_terms_of

            named = names_in(*self.question(question).targets)
            if not all(NOW.name in name or self.spec.find(name) for name in named):
                raise QuestionError(
                    "there is no formula for a question with an answer inside it", hint="put in the number"
                )
            ask = partial(
                self.ask, exact=exact, explain=explain, method=method, samples=samples, seed=seed, on=on
            )
            return answer_in_terms_of(self, question, given, in_terms_of, ask, explain or method is not None)
        asked = self.question(question, given)
        if samples is not None or seed is not None:
            from ponder.api.samples import checked_count, checked_seed

            samples, seed = None if samples is None else checked_count(samples, 1), checked_seed(seed)
        if asked.kind in DERIVED_KINDS or is_about_causes(self.spec, asked):
            return derived(self._asked, asked, exact, explain, method, samples, seed, on)
        if explain or method is not None or on is not None:
            answer = explained(self._asked, asked, exact, method, samples, seed, on)
        else:
            solution = self._asked.solve(asked, number_type(exact), samples=samples, seed=seed)
            answer = Answer(asked, solution, partial(plain_explanation, self._asked, asked, solution, exact))
        answer.note = equality_note(self.spec, asked) or answer.note
        return answer

    @overload
    def posterior(
        self, variable: Names, given: Evidence = ..., *, exact: Literal[False] = ..., **_: Unpack[Resources]
    ) -> Distribution[float]: ...
    @overload
    def posterior(
        self, variable: Names, given: Evidence = ..., *, exact: Literal[True], **_: Unpack[Resources]
    ) -> Distribution[Fraction]: ...
    @overload
    def posterior(
        self, variable: Names, given: Evidence = ..., *, exact: bool, **_: Unpack[Resources]
    ) -> Distribution[float] | Distribution[Fraction]: ...
    def posterior(
        self,
        variable: Names,
        given: Evidence = None,
        *,
        exact: bool = False,
        memory: Size = None,
        scheduler: Scheduler = None,
    ) -> Distribution[float] | Distribution[Fraction]:
        """Return the distribution of a `variable`, or the joint distribution of a list, keyed by tuples."""
        if (
            not exact
            and memory is None
            and scheduler is None
            and type(variable) is str
            and not self.spec.process
        ):
            pairs = self._direct.posterior(variable, given)
            if pairs is not None:
                found = Distribution(pairs)
                found.name = variable
                return found
        targets = tuple(map(self._expression, _listed(variable)))
        if not targets:
            raise QuestionError("a posterior needs at least one variable", hint="marginals gives them all")
        question = Question("distribution", targets, self.premise(given))
        return self.ask(question, exact=exact, memory=memory, scheduler=scheduler).distribution

    @overload
    def marginals(
        self, given: Evidence = ..., *, exact: Literal[False] = ..., **_: Unpack[Resources]
    ) -> Marginals[float]: ...
    @overload
    def marginals(
        self, given: Evidence = ..., *, exact: Literal[True], **_: Unpack[Resources]
    ) -> Marginals[Fraction]: ...
    @overload
    def marginals(
        self, given: Evidence = ..., *, exact: bool, **_: Unpack[Resources]
    ) -> Marginals[float] | Marginals[Fraction]: ...
    def marginals(
        self, given: Evidence = None, *, exact: bool = False, memory: Size = None, scheduler: Scheduler = None
    ) -> Marginals[float] | Marginals[Fraction]:
        """Return the posterior distribution of every variable, by name.

        A variable is left out if it has no list of states, or depends on a choice that is not yet made.
        """
        if not exact and memory is None and scheduler is None:
            direct = self._direct
            cells = direct.marginals(given)
            if cells is not None:
                return Marginals({name: Distribution(zip(states, cells)) for name, states in direct.states})
        with spending(memory, scheduler):
            tables = self.solver.marginals(self.premise(given), number_type(exact))
        return Marginals(
            {
                name: Distribution.of(name, table, table.kind, table.interval)
                if isinstance(table, Approximate)
                else Distribution(table.items())
                for name, table in tables.items()
            }
        )

    def compare(
        self,
        question: str | Question,
        given: Evidence = None,
        *,
        exact: bool = False,
        samples: int | None = None,
        seed: Seed = None,
    ) -> Comparison:
        """Answer a `question` by every method, and return each one's answer, error and time.

        A method that does not apply gives the reason. `samples` is how many the sampling methods take.
        """
        from ponder.api.comparison import compare

        self.spec.require_an_end("a comparison of methods", _FIRST_STEPS)
        return compare(self, self.question(question, given), exact, samples, seed)

    def independent(self, left: Names, right: Names, given: Evidence = None) -> Independence:
        """Return whether `left` and `right` are independent, with the reason or a counterexample.

        Each side is a variable, a proposition or a list of them. A variable's bare name in `given` stands for
        all its values, and anything else there is evidence.
        """
        from ponder.analysis.structure.independence import Sides, judge

        items = given if isinstance(given, (list, tuple, set)) and not isinstance(given, Premise) else [given]
        parts = [part for item in items for part in _split_names(item, self.spec)]
        names = [part for part in parts if isinstance(part, str) and self.spec.find(part)]
        premise = self.premise([part for part in parts if part not in names])
        sides = Sides(*(tuple(map(self._expression, _listed(side))) for side in (left, right, names)))
        model = self
        if process := self.spec.process:  # later steps bear on nothing that is named
            last = process.horizon(*chain(*sides), *self.spec.findings(premise), *map(Var, premise.names()))
            model = self if last is None else self.unrolled(last)
        return judge(
            model.solver, sides, premise, partial(model.sample, given=premise, seed=0, frame="numpy")
        )

    def question(self, text: str | Question, given: Evidence = None) -> Question:
        """Return the question that `text` asks, with `given` added to its premise, without answering it."""
        if isinstance(text, Question):
            question = text
        elif isinstance(text, str) and len(text) <= _LONGEST_REMEMBERED:
            question = self._parsed(text)
        else:
            question = _parse_question(self.spec, text)
        if given is None:
            return question
        return question._replace(premise=self.premise([question.premise, given]))

    def premise(self, given: Evidence = None) -> Premise:
        """Read and check evidence, and return it in a form that `given` takes again at no cost."""
        return read_evidence(given, self.spec)

    @cached_property
    def _direct(self) -> Direct:
        return Direct(self.solver)

    def _expression(self, text: str) -> Expr:
        """A variable's bare name, whatever signs it holds, or else any expression."""
        from ponder.language import parse_expression

        variable = self.spec.find(text)
        return Var(variable.name) if variable else parse_expression(text, self.spec)

    def _target(self, text: str | Question, given: Evidence = None) -> Question:
        """A variable's bare name, whatever signs it holds, asks for its distribution."""
        text = str(text) if isinstance(text, Integral) else text
        variable = self.spec.find(text) if isinstance(text, str) else None
        if variable is not None and variable.states:
            return Question("distribution", (Var(variable.name),), self.premise(given))
        return self._basic(text, given)

    def _basic(self, text: str | Question, given: Evidence) -> Question:
        """For the analyses that work on one question's own tables or samples."""
        question = self.question(text, given)
        if question.kind in DERIVED_KINDS or is_counterfactual(question):
            hint = "use ask for it; here, give a variable, a proposition or E(...)"
            raise QuestionError(
                f"{question} is made of several questions, and only one is taken here", hint=hint
            )
        return question

    # Sampling

    @overload
    def sample(
        self, count: int, given: Evidence = ..., *, seed: Seed = ..., frame: Literal["pandas"] = ...
    ) -> pandas.DataFrame: ...
    @overload
    def sample(
        self, count: int, given: Evidence = ..., *, seed: Seed = ..., frame: Literal["polars"]
    ) -> polars.DataFrame: ...
    @overload
    def sample(
        self, count: int, given: Evidence = ..., *, seed: Seed = ..., frame: Literal["numpy"]
    ) -> dict[str, np.ndarray]: ...
    def sample(
        self, count: int, given: Evidence = None, *, seed: Seed = None, frame: str = "pandas"
    ) -> pandas.DataFrame | polars.DataFrame | dict[str, np.ndarray]:
        """Return `count` worlds drawn from the posterior, one to a row and all of equal weight.

        `frame` is "pandas", "polars", or "numpy" for a dictionary from variable to array.
        """
        from ponder.api.samples import sample

        return sample(self.solver, self.premise(given), count, seed, frame)

    def outcomes(
        self,
        question: str | Question,
        count: int,
        *,
        given: Evidence = None,
        method: str = "sample-complete",
        seed: Seed = None,
    ) -> np.ndarray:
        """Return what each of `count` samples says of the proposition that a `question` asks about.

        That is 0 or 1 if the `method` is "sample-complete", and a probability if it is "sample-partial".
        """
        from ponder.api.samples import outcomes

        return outcomes(self.solver, self._basic(question, given), count, method, seed)

    # Analyses

    @_without_sampling()
    def decide(
        self, given: Evidence = None, *, exact: bool = False, learning: Names | None = None
    ) -> Decision:
        """Return the policy of maximum expected utility.

        `learning` limits the result's `value_of_information` to the variables that it names.
        """
        from ponder.api.reports import Decision

        decision = Decision(self.solver, self.premise(given), number_type(exact), _listed_if_any(learning))
        decision._model_type = type(self)
        return decision

    def vary(
        self,
        constant: str,
        values: Iterable[float | Fraction],
        given: Evidence = None,
        *,
        exact: bool = False,
    ) -> Sweep:
        """Decide again for each of the `values` of a `.prob` model's `constant`, and return all the
        decisions."""
        from ponder.analysis.decide.variations import variations
        from ponder.api.reports import Sweep

        specs = variations(self.spec, constant, values)
        return Sweep(constant, {value: type(self)(spec).decide(given, exact=exact) for value, spec in specs})

    @_without_sampling("give more findings; or choose over fewer variables, or over all of them")
    def most_likely(self, given: Evidence = None, over: Names | None = None, *, top: int = 1) -> Likeliest:
        """Return the most probable explanation of the evidence, with the `top` best in its `ranked`.

        With `over`, only the variables that it names get states, and the rest are summed out (marginal MAP).
        """
        from ponder.analysis.likeliest import explain
        from ponder.api.reports import Likeliest

        return explain(self.solver, self.premise(given), _listed_if_any(over), top, Likeliest)

    @_without_sampling()
    def diagnose(
        self,
        target: str | Question,
        given: Evidence = None,
        *,
        costs: Mapping[str, float | Fraction] | None = None,
        tests: Names | None = None,
        top: int | None = 10,
    ) -> Diagnosis:
        """Return how each finding moved the `target`, what to test next, and which parameters matter most.

        The target is a variable or a proposition. `tests` names the variables that could be observed, by
        default all, and `costs` gives their prices, by default 1. `top` is how many parameters to keep.
        """
        from ponder.api.reports import Diagnosis

        return Diagnosis(self.solver, self._target(target, given), costs, _listed_if_any(tests), top)

    @_without_sampling()
    def importance(self, event: str | Question | None = None, given: Evidence = None) -> Importance:
        """Return how much each cause matters to an `event`: its Birnbaum and Fussell-Vesely importance, and
        its risk achievement and reduction worths.

        The event is a proposition, by default that of the model's one question, such as a fault tree's top
        event. Its causes are the variables that it depends on and that are drawn, not defined.
        """
        from ponder.analysis.importance import only_question, rank_causes
        from ponder.api.importance import Importance

        asked = self._target(only_question(self.spec) if event is None else event, given)
        return Importance(rank_causes(self.solver.spec, asked))

    # Streams of readings

    def track(self) -> Belief:
        """Return the belief about the model's process before any step. `Belief.step` takes in readings."""
        from ponder.analysis.streams.timeline import timeline_of
        from ponder.api.beliefs import Belief

        return Belief(timeline_of(self.spec))

    @overload
    def follow(self, readings: FrameT, *targets: Names, **options: Unpack[FollowOptions]) -> FrameT: ...
    @overload
    def follow(
        self, readings: PlainCases, *targets: Names, **options: Unpack[FollowOptions]
    ) -> dict[str, list[Any]]: ...
    def follow(self, readings: Cases, *targets: Names, **options: Unpack[FollowOptions]) -> object:
        """Return the posteriors of the `targets` at each step, whose `readings` are a row, as `score` does.

        Columns and targets name families without their step. The `options` are:

        - `smooth=True` answers each step given the later readings too.
        - `likeliest=True` gives the targets' values on the likeliest path instead.
        - `sequence` names the column that tells several sequences apart.
        - `log_probability=True` adds the logarithm of each row's probability, given the earlier rows.
        - `keep`, `fill_blanks` and `missing` are as in `score`.
        """
        from ponder.analysis.score.results import as_frame, as_lists
        from ponder.analysis.streams.job import FollowJob, FollowRequest
        from ponder.analysis.streams.timeline import timeline_of
        from ponder.formats.datasets.sources import open_table

        timeline, texts = timeline_of(self.spec), [text for target in targets for text in _listed(target)]
        keep, missing = _listed(options.get("keep", ())), _listed(options.get("missing", ()))
        settings: dict[str, Any] = {**options, "keep": keep, "missing": missing}
        with open_table(readings, timeline.columns) as table:
            job = FollowJob(timeline, table, FollowRequest(texts, **settings))
            return as_lists(job) if table.frame is None else as_frame(job)

    # Data sets

    @overload
    def score(self, cases: FrameT, *targets: Names, **options: Unpack[ScoreOptions]) -> FrameT: ...
    @overload
    def score(
        self, cases: PlainCases, *targets: Names, **options: Unpack[ScoreOptions]
    ) -> dict[str, list[Any]]: ...
    @overload
    def score(
        self, cases: polars.LazyFrame, *targets: Names, **options: Unpack[ScoreOptions]
    ) -> polars.DataFrame: ...
    def score(self, cases: Cases, *targets: Names, **options: Unpack[ScoreOptions]) -> object:
        """Return the posteriors of the `targets` for each case: a frame of the same kind, or a dict of lists.

        A target is a variable, a proposition or `E(...)`. Columns that are not variables are copied to the
        result. The `options` are:

        - `given`: evidence that holds in every case.
        - `log_probability=True` adds the natural logarithm of each case's own probability.
        - `keep` names further columns to copy, and not to use as evidence.
        - `fill_blanks=True` uses a target's own column as evidence. By default it is only copied.
        - `missing` lists further cells that mean "not observed".
        - `client`: where to share out the work.
        """
        from ponder.analysis.score.results import as_frame, as_lists

        with self._scoring(cases, targets, **options) as job:
            return as_lists(job) if job.table.frame is None else as_frame(job)

    def score_file(
        self,
        cases: Cases,
        out: FilePath,
        *targets: Names,
        as_json: bool = False,
        **options: Unpack[ScoreOptions],
    ) -> RowCounts:
        """Stream the scores to the file `out` in bounded memory, and return how many rows were written.

        `targets` and `options` are as in `score`. The file is CSV, Parquet or JSON lines, as its name says,
        and `as_json` forces the last.
        """
        from ponder.analysis.score.results import write_scores

        with keeping_inputs(), self._scoring(cases, targets, **options) as job:
            if self._file:
                note_input(self._file, MODEL)
            return write_scores(job, out, as_json)

    @contextmanager
    def _scoring(
        self,
        cases: Cases,
        targets: Iterable[Names],
        given: Evidence = None,
        log_probability: bool = False,
        keep: Names = (),
        fill_blanks: bool = False,
        missing: Names = (),
        client: Scheduler = None,
    ) -> Iterator[ScoreJob]:
        from ponder.analysis.score.job import ScoreJob, ScoreRequest
        from ponder.formats.datasets.sources import open_table

        self.spec.require_an_end("scoring", "use follow, which takes a row for each step")
        questions = [self._target(text) for target in targets for text in _listed(target)]
        request = ScoreRequest(
            questions,
            self.premise(given),
            log_probability,
            _listed(keep),
            client,
            fill_blanks,
            _listed(missing),
        )
        with _without_sampling(), open_table(cases, self.spec) as table:
            yield ScoreJob(self.solver, table, request)

    @_without_sampling()
    def evaluate(
        self,
        cases: Cases,
        target: str | int,
        *,
        folds: int | None = None,
        seed: int = 0,
        weight: str | int | None = None,
        ignore: Names = (),
        missing: Names = (),
    ) -> Evaluation:
        """Return how well the model predicts the column `target` of the cases from the other columns.

        With `folds`, each case is predicted by a model that is learnt from the other folds: in the same way
        if this one came from `from_cases`, and otherwise with this one's structure. `weight`, `ignore` and
        `missing` are as in `learn`.
        """
        from ponder.api.evaluation import Task, evaluate

        self.spec.require_an_end(
            "an evaluation", "use follow, whose log-probabilities say how well it predicts"
        )
        task = Task(self.spec.variable(str(target)), _heading(weight), _listed(ignore), _listed(missing))
        return evaluate(self, cases, task, folds, seed)

    @_without_sampling()
    def learn(
        self,
        cases: Cases,
        *,
        sequence: str | int | None = None,
        given: Evidence = None,
        prior: float | None = None,
        experience: float = 0,
        only: Names | None = None,
        weight: str | int | None = None,
        ignore: Names = (),
        missing: Names = (),
        iterations: int = DEFAULTS.iterations,
        tolerance: float = DEFAULTS.tolerance,
        seed: int = DEFAULTS.seed,
    ) -> Self:
        """Return a new model whose tables, or `only` those named, are learnt from the cases.

        `experience` is how many cases each row of the model's own tables is worth. `prior` is added to every
        count: by default 1, or 0 if there is experience. The members of a family that follow one rule share
        one table. If the columns are named after families, the rows are steps 1, 2, ... in order, and the
        column that `sequence` names says which sequence each is in.

        `weight` names a column that says how much each row counts, by
        default Netica's `NumCases`. `ignore` names columns to leave out, and `missing` lists cells that mean
        "not observed". Incomplete data are fitted by EM, which stops after `iterations`, or once no expected
        count moves by `tolerance` per case. A normal variable with a column is fitted by least squares. The
        new model's `learning` says how it went.
        """
        from ponder.api.learning import LearningJob

        prior = (0 if experience else DEFAULTS.prior) if prior is None else prior
        premise, settings = self.premise(given), Settings(prior, iterations, tolerance, seed).checked()
        columns = _heading(weight), _listed(ignore), _listed(missing), _heading(sequence)
        job = LearningJob(self.spec, cases, premise, settings, experience, *columns)
        return type(self)(*job.run(_listed_if_any(only)), self._file)

    @classmethod
    def from_cases(
        cls,
        cases: Cases,
        target: str | int | None = None,
        *,
        structure: Literal["search", "tree", "forest", "naive"] | None = None,
        require: Iterable[tuple[str, str]] = (),
        forbid: Iterable[tuple[str, str]] = (),
        ignore: Names = (),
        bins: int | Mapping[str, int | Sequence[float] | None] | None = None,
        bootstrap: int | None = 0,
        weight: str | int | None = None,
        missing: Names | None = None,
        match_case: bool | None = None,
        every_row: bool = False,
        **settings: Unpack[LearnOptions],
    ) -> Self:
        """Learn and return a whole network from the cases: bins for the numeric columns, links and tables.

        With a `target`, the bins and the kind of `structure` are chosen for predicting that column. Without
        one, the structure comes from a search. `require` and `forbid` list links as (parent, child). `bins`
        is a number of bins, or maps a column to that, to the edges between its bins, or to None for no bins.
        `bootstrap` is how many resamples give each link a confidence; None takes 100 if that is quick. The
        new model's `learning` says what was found. `ignore`, `weight`, `missing`, `match_case`, `every_row`
        and the other `settings` are as in `naive_bayes`.
        """
        from ponder.api.discovery import Request, as_links, from_cases

        links = as_links(require), as_links(forbid)
        request = Request(
            _heading(target), structure, *links, _listed(ignore), bins, bootstrap, _heading(weight)
        )
        marks = _listed_if_any(missing)
        return cls(*from_cases(cases, request, Settings(**settings), marks, match_case, every_row))

    @classmethod
    def naive_bayes(
        cls,
        cases: Cases,
        column: str | int,
        *,
        weight: str | int | None = None,
        ignore: Names = (),
        missing: Names | None = None,
        match_case: bool | None = None,
        every_row: bool = False,
        **settings: Unpack[LearnOptions],
    ) -> Self:
        """Learn and return a model in which `column` is the only parent of every other column.

        `missing` lists the cells that mean "not observed", in place of `NA`, `?` and the like. `match_case`
        says whether `Aa` and `aa` are two states. `every_row` counts even a row that looks like a total or a
        second header. `weight`, `ignore` and the other `settings` are as in `learn`.
        """
        from ponder.analysis.learn.naive_bayes import naive_structure
        from ponder.formats.datasets.sources import open_table
        from ponder.formats.datasets.survey import WRITTEN_BLANKS, ColumnOptions
        from ponder.formats.datasets.weights import weight_column

        blanks = WRITTEN_BLANKS if missing is None else _listed(missing)
        column, unwanted = str(column), _listed(ignore)
        with open_table(cases, None, [column]) as table:
            weight = weight_column(table, _heading(weight), [column, *unwanted])
            unwanted += [] if weight is None else [weight]
            reading = ColumnOptions(blanks, match_case, every_row)
            spec, left_out = naive_structure(table, column, unwanted, reading)
        learnt = cls(spec).learn(cases, weight=weight, ignore=left_out, missing=blanks, **settings)
        return cls(learnt.spec.edited(notices=spec.notices), learnt.learning)

    # Structure

    @property
    def name(self) -> str:
        """The name that the model's file gives it, or else the name of that file."""
        return self.spec.name

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the variables, in the order in which they were written. In a model without end,
        `x[t]` stands for every member that follows the rule, and `x[t-1]` for one that the rule reads."""
        return tuple(variable.name for variable in self._outline.visible)

    @cached_property
    def _outline(self) -> Spec:
        if not self.spec.process:
            return self.spec
        from ponder.core.model.outline import outline

        return outline(self.spec)

    def _listing(self, variable: str) -> Spec:
        return self._outline if variable in self._outline.by_name else self.spec

    def unrolled(self, last: int) -> Self:
        """Return an ordinary model with the steps up to `last`, of one that has a range to `inf`."""
        from ponder.core.model.outline import first_steps
        from ponder.language.models.compiler import with_steps

        return type(self)(first_steps(with_steps(self.spec, last), last))

    @property
    def questions(self) -> tuple[str, ...]:
        """The questions written in the model's file."""
        return self.spec.questions

    def states(self, variable: str) -> tuple[State, ...]:
        """Return the states of a `variable`. There are none if it is continuous or has too many to list."""
        return self._listing(variable).variable(variable).states

    def parents(self, variable: str) -> tuple[str, ...]:
        """Return the names of the variables on which the distribution of a `variable` depends."""
        spec = self._listing(variable)
        return spec.visible_sources(spec.variable(variable).parents)

    @property
    def links(self) -> list[tuple[str, str]]:
        """Each link of the network, as (parent, child)."""
        return [(parent, child) for child in self.variables for parent in self.parents(child)]

    @property
    def unseen(self) -> tuple[str, ...]:
        """The variables that no data showed when the model was learnt."""
        return tuple(name for name in self.spec.unseen if not self.spec[name].hidden)

    def info(self) -> Summary:
        """Return the model's size, its number of free parameters, and how its joint tables factorise."""
        from ponder.analysis.structure.summary import summarise

        summary = summarise(self._outline)
        return replace(summary, joint_parameters=None) if self.spec.process else summary

    # Editing

    def table(self, variable: str, *, frame: str = "pandas") -> Any:
        """Return the conditional probability table of a `variable`, as `with_table` and `from_tables` take
        it.

        There is a column for each parent, one for the variable, and `probability`. `frame` is "pandas",
        "polars", or "dict" for a dictionary from the states to the probability, which is exact.
        """
        from ponder.analysis.edit.tables import table_frame

        return table_frame(self.spec, self.spec.variable(variable).name, frame)

    def with_table(self, variable: str, table: object, parents: Names | None = None) -> Self:
        """Return a model in which a `variable` has another `table`, in any layout of `from_tables`.

        The parents stay as they are, unless `parents` or the columns of a frame name others.
        """
        from ponder.analysis.edit.edits import with_table

        return self._edited(with_table(self.spec, variable, table, _listed_if_any(parents)))

    def with_link(self, parent: str, child: str) -> Self:
        """Return a model with a link from `parent` to `child`. It changes no answer until a table does."""
        from ponder.analysis.edit.edits import with_link

        return self._edited(with_link(self.spec, parent, child))

    def without_link(self, parent: str, child: str) -> Self:
        """Return a model without a link. The rows of the `child` are averaged over the `parent`, by how
        probable its states are given the other parents."""
        from ponder.analysis.edit.edits import without_link

        return self._edited(without_link(self.spec, parent, child))

    def with_variable(
        self,
        name: str,
        table: object = None,
        *,
        states: Iterable[object] | None = None,
        parents: Names | None = None,
    ) -> Self:
        """Return a model with one more variable, which has these `states` and `parents`.

        Its `table` is as in `from_tables`, or else uniform.
        `name` may instead be a statement of the model language, such as `"alarm := smoke and heat"`.
        """
        from ponder.analysis.edit.edits import with_variable
        from ponder.analysis.edit.text import with_statements

        if table is states is parents is None and re.search("~|:=", name):
            return type(self)(with_statements(self.spec, name), file=self._file)
        return self._edited(with_variable(self.spec, name, table, states, _listed_if_any(parents)))

    def with_state(self, variable: str, state: object) -> Self:
        """Return a model in which a `variable` has one more `state`. It is impossible until the table
        changes."""
        from ponder.analysis.edit.states import with_state

        return self._edited(with_state(self.spec, variable, state))

    def without_state(self, variable: str, state: object) -> Self:
        """Return a model in which a `variable` lacks a `state`, whose probability the others share."""
        from ponder.analysis.edit.states import without_state

        return self._edited(without_state(self.spec, variable, state))

    def without_variable(self, variable: str) -> Self:
        """Return a model without a `variable`. Its links to its children go as in `without_link`."""
        from ponder.analysis.edit.edits import without_variable

        return self._edited(without_variable(self.spec, variable))

    def renamed(
        self,
        variables: Mapping[str, str] | str | None = None,
        new_name: str = "",
        /,
        *,
        states: Mapping[str, Mapping[Any, object]] | None = None,
    ) -> Self:
        """Return a model with other names: `renamed("old", "new")`, or `renamed({"old": "new", ...})`.

        `variables` is one name, which gets the `new_name`, or a dictionary from old names to new ones.
        `states` maps a variable to such a dictionary for its states. A family's name stands for its members.
        """
        from ponder.analysis.edit.renaming import Renaming

        names = {variables: new_name} if isinstance(variables, str) else variables or {}
        renaming = Renaming(self.spec, names, states or {})
        return self._edited(renaming.applied(), renaming)

    def _edited(self, spec: Spec, renaming: Renaming | None = None) -> Self:
        from ponder.analysis.edit.text import with_text

        return type(self)(with_text(self.spec, spec, renaming), None, self._file)

    def diff(self, other: Model, given: Evidence = None, *, top: int | None = 10) -> Difference:
        """Return how an `other` model differs from this one: in structure, in tables, and in the answers that
        moved most under the evidence. The report shows the `top` answers."""
        from ponder.analysis.edit.difference import compare
        from ponder.api.differences import Difference

        if not isinstance(other, Model) or (top or 0) < 0:
            raise QuestionError("diff takes another model, and a top of 0 or more")
        difference = Difference(top)
        for model in (self, other):
            model.spec.require_an_end(
                "a comparison", "compare their first steps, with --steps 3 or model.unrolled(3)"
            )
        compare(self.spec, other.spec, partial(read_evidence, given), difference)
        return difference

    # Files and other libraries

    def save(self, path: FilePath, format: str | None = None) -> list[str]:
        """Write the model to `path`, and return notices of what other programs will see differently.

        The `format` is "prob", "bif", "xmlbif", "net", "xdsl" or "uai", and by default the path's extension.
        A final `.gz` compresses the file. If the format cannot hold the model, this raises `ModelError`.
        """
        return formats.write(self.spec, path, format)

    def to_text(self, format: str = "prob") -> str:
        """Return the text that `save` would write in a `format`."""
        return formats.to_text(self.spec, format)

    @property
    def saved_findings(self) -> dict[str, State]:
        """The findings that came with the model's file. They hold only where they are passed as `given`."""
        return dict(self.spec.saved_findings)

    def with_saved_findings(self) -> Self:
        """Return a model in which the file's saved findings hold in every question."""
        if not self.spec.saved_findings:
            return self
        found = tuple(Is(name, (state,)) for name, state in self.spec.saved_findings.items())
        observations = self.spec.observations + found
        return self._edited(self.spec.edited(observations=observations, saved_findings={}))

    @classmethod
    def from_bytes(cls, data: bytes, file_name: str = "", **options: Names | None) -> Self:
        """Return the model in a file whose content is `data`, with the `options` of `ponder.load`.

        `file_name` hints at the format and appears in errors. No file is opened.
        """
        return cls(formats.read_bytes(data, file_name, **options))

    @classmethod
    def from_tables(
        cls,
        tables: Mapping[Any, object] | Iterable[Frame],
        states: Mapping[str, Iterable[object]] | None = None,
        parents: Mapping[str, Iterable[str]] | None = None,
        name: str = "",
    ) -> Self:
        """Return a Bayesian network called `name`, from a conditional probability table for each variable.

        A key of `tables` is a variable's name. Its parents follow a bar, as in `"wet | rain, sprinkler"`, or
        stand in `parents`. A table is one of these:

        - An array or nested lists, with an axis for each parent and then one for the variable, whose states
          are those in `states`, or else 0, 1, ...
        - A dictionary from state to probability, or from the parents' states to such a row.
        - A data frame with a column for each parent, and then either one for the variable and one of
          probabilities, or one for each state.
        - `{"table": ..., "states": [...], "parents": [...]}`.

        `tables` may also be a list of data frames that each end in the variable and its probability.
        """
        from ponder.formats.tables import from_tables

        return cls(from_tables(tables, states, parents, name))

    @classmethod
    def from_pgmpy(cls, model: object) -> Self:
        """Return a copy of a pgmpy `model`: a discrete Bayesian network, Markov network or factor graph."""
        from ponder.formats.peers import from_pgmpy

        return cls(from_pgmpy(model))

    @classmethod
    def from_pyagrum(cls, model: object) -> Self:
        """Return a copy of a pyAgrum `model`: a `BayesNet`, `InfluenceDiagram` or `MarkovRandomField`."""
        from ponder.formats.peers import from_pyagrum

        return cls(from_pyagrum(model))

    # Pictures

    def draw(
        self,
        given: Evidence = None,
        *,
        bars: bool = True,
        question: str | None = None,
        method: str | None = None,
        heat: bool = False,
    ) -> Picture:
        """Return a picture of the network with each variable's posterior, or of a pond as in `draw_pond`.

        `bars=False` draws the structure alone. A `question` adds its premise to the evidence, and fades the
        variables that its derivation ignores. `method` forces that derivation's first step. `heat` is for
        ponds.
        """
        from ponder.api.pictures import draw_model

        if self.is_pond and bars:
            return self.draw_pond(question, given, method=method, heat=heat)
        if heat:
            raise QuestionError("a heat map can be drawn only on a pond")
        is_bare = (self.spec.unfilled or self.spec.process) and given in (None, NOTHING)
        return draw_model(self, given, bars and not is_bare, question, method)

    def draw_pond(
        self,
        question: str | Answer | None = None,
        given: Evidence = None,
        *,
        method: str | None = None,
        heat: bool = False,
        frame: tuple[float, float, float, float] | None = None,
    ) -> Picture:
        """Return a picture of the pond that shows how a `question` is answered, by a `method` if one is
        named.

        The default question is the model's first, or else whether one point is east of the other, given that
        it is north of it. `heat` colours each place by the answer when the second point is there. With a
        `frame` (west, south, east, north), the picture is exactly that rectangle and has no caption.
        """
        from ponder.api.pictures import draw_pond

        return draw_pond(self, question, given, method, heat, frame)

    @cached_property
    def diagram(self) -> Diagram:
        """The nodes and links that `draw` shows, which keep their layout from one picture to the next."""
        from ponder.render.networks import Diagram

        return Diagram(self._outline)

    def readings(self, given: Evidence = None) -> Readings:
        """Return what `draw` shows on each variable: its posterior or histogram, and whether it is
        observed."""
        from ponder.api.pictures import readings

        return readings(self, self.premise(given))

    @cached_property
    def _choosing_at_random(self) -> Model:
        from ponder.api.pictures import with_random_choices

        spec = with_random_choices(self.spec)
        return self if spec is self.spec else Model(spec)

    def _repr_svg_(self) -> str | None:
        """A notebook shows the plain `repr` of a model that is too large to take in at a glance."""
        if len(self.spec.visible) > _MOST_DRAWN_UNASKED:
            return None
        try:
            return self.draw().svg
        except PonderError:
            return self.draw(bars=False).svg

    # Ponds

    @cached_property
    def _points(self) -> list[str]:
        return [v.name for v in self.spec.variables if v.kind == "point" and not isinstance(v.cpd, Defined)]

    @property
    def is_pond(self) -> bool:
        """Whether some variable is a point drawn from a region."""
        return bool(self._points)

    @property
    def rocks(self) -> dict[str, Region]:
        """The region from which each point is drawn, for the points whose region depends on nothing else."""
        from ponder.core.regions import Region

        rocks = {}
        for name in self._points:
            match self.spec[name].cpd:
                case Draw(parameters=(Const(Region() as rock),)):
                    rocks[name] = rock
        return rocks

    def symmetries(self) -> Symmetries:
        """Return the mirror and rotational symmetries of the rock from which all the points are drawn."""
        from ponder.inference.geometry.symmetry import classify

        rocks = self.rocks
        if len(set(rocks.values())) != 1 or len(rocks) < len(self._points):
            hint = "ponder.ponds.classify takes any region"
            raise QuestionError("the model does not have one rock for all its points", hint=hint)
        return classify(next(iter(rocks.values())))


def _parse_question(spec: Spec, text: str) -> Question:
    from ponder.language import parse_question

    return parse_question(text, spec)


def _listed(names: Names) -> list[str]:
    return (
        [str(names)] if isinstance(names, str) or not isinstance(names, Iterable) else list(map(str, names))
    )


def _listed_if_any(names: Names | None) -> list[str] | None:
    return None if names is None else _listed(names)


def _heading(label: str | int | None) -> str | None:
    return None if label is None else str(label)


def _split_names(item: Evidence, spec: Spec) -> Iterable[Evidence]:
    """The text `A, B` names two variables, as it does right of the bar in a textbook."""
    if not isinstance(item, str) or spec.find(item) or any(mark in item for mark in '({"`'):
        return [item]
    parts = [part.strip() for part in re.findall(r"(?:\[[^]]*]|[^,])+", item)]
    return parts if any(map(spec.find, parts)) else [item]
