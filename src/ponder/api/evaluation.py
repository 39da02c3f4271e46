"""What `Model.evaluate` does, and its report."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ponder.analysis.evaluate.measures import Measures
from ponder.analysis.evaluate.predictions import Task, cross_validate, predict
from ponder.analysis.learn.settings import Settings
from ponder.api.reports import Reportable
from ponder.core.documents.blocks import Document
from ponder.core.expressions import show_name
from ponder.core.model import Spec
from ponder.core.model.recipes import read_recipe
from ponder.errors import QuestionError
from ponder.formats.datasets.cells import variable_of
from ponder.formats.datasets.sources import Cases, open_table
from ponder.formats.datasets.survey import WRITTEN_BLANKS
from ponder.formats.datasets.tables import Dataset
from ponder.formats.datasets.weights import weight_column
from ponder.inference.solver import Solver
from ponder.render.reports.evaluation import outline_evaluation

if TYPE_CHECKING:
    from ponder.api.model import Model


class Evaluation(Measures, Reportable):
    """How well a model predicts a `target`: its `accuracy`, `log_loss`, `brier` score and `auc`.

    `base_rate` has the same for a guess from the classes' frequencies. `confusion[true][predicted]` counts
    cases, `classes` has each class's recall, precision and AUC, and `calibration` sets predicted
    probabilities beside what happened.
    """

    def outline(self) -> Document:
        return outline_evaluation(self)

    def __repr__(self) -> str:
        return f"<Evaluation of {self.target}: accuracy {self.accuracy:.3f}, log loss {self.log_loss:.3f}>"


def _options(spec: Spec, options: dict[str, Any], header: list[str], task: Task) -> dict[str, Any]:
    """The arguments of `from_cases` for a fold. It gets the model's own columns, and predicts its classes."""
    target = task.target
    others = [heading for heading in header if not variable_of(heading, spec) and heading != task.weight]
    bins = options.get("bins")
    if not isinstance(bins, Mapping):
        binned = (heading for heading in header if (v := variable_of(heading, spec)) and v.bins)
        bins = {} if bins is None else dict.fromkeys(binned, bins)
    unused = [variable_of(heading, spec) for heading in task.ignore]
    bins = {name: each for name, each in bins.items() if variable_of(name, spec) not in (target, *unused)}
    bins[target.name] = list(target.levels[1:-1]) if target.bins and target.levels else None
    ignore = [heading for heading in (*others, *task.ignore) if header.count(heading) < 2]
    # The whole table has been read as cases, and no confidence in the links is wanted.
    fixed = {"every_row": True, "bootstrap": 0, "weight": task.weight, "missing": task.missing}
    return {"match_case": False} | options | fixed | {"bins": bins, "ignore": ignore}


def evaluate(model: Model, cases: Cases, task: Task, folds: int | None, seed: int) -> Evaluation:
    spec, recipe = model.spec, read_recipe(model.spec.recipe, model.spec.variables) or {}
    if len(task.target.states) < 2 or task.target.is_choice:
        raise QuestionError(
            f"{show_name(task.target.name)} cannot be evaluated",
            hint="a target is a chance variable with two or more states",
        )
    if recipe:
        marks = recipe.get("missing")
        task = task._replace(missing=[*task.missing, *(WRITTEN_BLANKS if marks is None else marks)])

    def learn(rows: Dataset) -> Solver:
        if recipe:
            return model.from_cases(rows, **_options(spec, recipe, rows.header, task)).solver
        return model.learn(rows, weight=task.weight, ignore=task.ignore, missing=task.missing).solver

    with open_table(cases, spec) as table:
        own = recipe.get("weight") if recipe.get("weight") in table.header else None
        task = task._replace(weight=weight_column(table, task.weight or own, [*task.ignore, *spec.by_name]))
        if folds is None:
            return Evaluation(task.target, predict(model.solver, table, task), None, "nothing")
        found = cross_validate(model.solver, table, task, learn, folds, Settings(seed=seed).checked().seed)
    return Evaluation(task.target, found, int(folds), "structure" if recipe else "tables")
