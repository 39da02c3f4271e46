"""A Bayesian network as a scikit-learn classifier."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Literal, Self

import narwhals as nw
import numpy as np

from ponder.analysis.evaluate.cases import HeldCases
from ponder.analysis.evaluate.predictions import Task, posteriors
from ponder.analysis.learn.settings import DEFAULTS
from ponder.api.model import Model
from ponder.errors import ImpossibleEvidence
from ponder.formats import Foreign
from ponder.formats.datasets.cells import written_floats
from ponder.formats.datasets.sources import open_table
from ponder.formats.datasets.survey import label_of
from ponder.formats.datasets.tables import coded_list
from ponder.limits import MAX_FEATURE_STATES
from ponder.runtime.extras import require

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils import Tags, assert_all_finite  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import (  # noqa: E402
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)


def _labels(classes: np.ndarray) -> list[str]:
    """The classes' own names, unless a table of cases could not tell them apart."""
    labels = list(map(label_of, map(str, classes.tolist())))
    is_plain = all(labels) and len(set(labels)) == len(labels)
    return labels if is_plain else [f"class {place}" for place in range(len(labels))]


def _categorical(X: Foreign, cases: HeldCases) -> list[str]:
    """The columns that a frame says are categories, which take no bins even if they are numbers."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    kinds = frame.schema.dtypes() if isinstance(frame, nw.DataFrame) else []
    return [
        name
        for name, (cells, codes), kind in zip(cases.header, cases.columns, kinds)
        if kind in (nw.Categorical, nw.Enum)
        and len(np.unique(codes)) > 1
        and len(cells) <= MAX_FEATURE_STATES
        if not np.isnan(written_floats(cells)).all()
    ]


class Classifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier that learns a Bayesian network, which is its `model_` once it is fitted.

    It takes numbers, categories and blanks as they are, and treats a category that it never saw as
    unobserved. The parameters are those of `Model.from_cases`. The columns of an array are called x0, x1, ...
    """

    def __init__(
        self,
        structure: Literal["search", "tree", "forest", "naive"] | None = None,
        *,
        bins: int | Mapping[str, int | Sequence[float] | None] | None = None,
        require: Iterable[tuple[str, str]] = (),
        forbid: Iterable[tuple[str, str]] = (),
        prior: float = DEFAULTS.prior,
        seed: int = DEFAULTS.seed,
    ) -> None:
        self.structure, self.bins, self.require, self.forbid = structure, bins, require, forbid
        self.prior, self.seed = prior, seed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _cases(self, X: Foreign, reset: bool) -> HeldCases:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame) and min(frame.shape):  # as an array, it would lose its types
            validate_data(self, X, reset=reset, skip_check_array=True)
            with open_table(nw.maybe_reset_index(frame).to_native(), None) as table:
                columns = HeldCases.of(table).columns[table.indexed :]
        else:
            kind = object if isinstance(X, (list, tuple)) else None  # or NumPy would make text of NaN
            array = validate_data(self, X, reset=reset, dtype=kind, ensure_all_finite="allow-nan")
            columns = [coded_list(cells) for cells in array.T.tolist()]
        names = getattr(self, "feature_names_in_", (f"x{place}" for place in range(len(columns))))
        return HeldCases([name.strip() for name in names], columns)

    def fit(self, X: Foreign, y: Foreign) -> Self:
        """Learn the network from the features `X` and the classes `y`, and return this classifier."""
        cases, wanted = self._cases(X, reset=True), str(getattr(y, "name", None) or "target").strip()
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        check_consistent_length(cases.columns[0][1], y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        taken, labels = set(map(str.casefold, cases.header)), _labels(self.classes_)
        target = next(name for n in count() if (name := wanted + "_" * n).casefold() not in taken)
        bins = self.bins
        if bins is None or isinstance(bins, Mapping):
            bins = {**dict.fromkeys(_categorical(X, cases)), **(bins or {}), target: None}
        elif not np.isnan(written_floats(labels)).all():
            labels = [f"class {label}" for label in labels]  # or they would be put in bins too
        labelled = HeldCases([*cases.header, target], [*cases.columns, (labels, codes)])
        self.model_ = Model.from_cases(
            labelled.table(),
            target,
            **self.get_params() | {"bins": bins},
            missing=(),
            match_case=True,
            every_row=True,
            bootstrap=0,
        )
        self.target_ = target
        self._order = [self.model_.spec[target].state_index(label) for label in labels]
        return self

    def predict_proba(self, X: Foreign) -> np.ndarray:
        """Return the posterior probability of each of the `classes_`, for each row of `X`."""
        check_is_fitted(self)
        spec, cases = self.model_.spec, self._cases(X, reset=False)
        used = {name: column for name, column in zip(*cases[:2]) if name in spec.by_name}
        used[self.target_] = [], np.full(len(cases.columns[0][1]), -1)
        known = HeldCases(list(used), list(used.values())).known_to(spec)
        ((_, chances, _),) = posteriors(self.model_.solver, known.table(), Task(spec[self.target_]))
        if (impossible := np.isnan(chances).any(axis=1)).any():
            raise ImpossibleEvidence(
                f"row {impossible.argmax() + 1} has probability 0 in every class; fit with a prior above 0",
                [],
            )
        return chances[:, self._order]

    def predict(self, X: Foreign) -> np.ndarray:
        """Return the likeliest class for each row of `X`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
