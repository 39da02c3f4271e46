"""The accuracy of `ponder.Classifier` beside pyAgrum's classifier, on the same five folds of public data."""

import warnings
from functools import partial
from time import process_time

import numpy as np
import pandas
from pyagrum.skbn import createBNClassifier
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold

import ponder
from benchmarks.timing import SHARED, print_table

CLASSIFIERS = {
    "Ponder": ponder.Classifier,
    "pyAgrum, default": createBNClassifier,
    "pyAgrum, naive": partial(
        createBNClassifier, learningMethod="NaiveBayes", prior="Smoothing", priorWeight=1
    ),
    "pyAgrum, TAN": partial(createBNClassifier, learningMethod="TAN", prior="Smoothing", priorWeight=1),
}
UNFINISHED = {("digits", "pyAgrum, TAN")}  # it was still fitting after two minutes


def data_sets():
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    features, progression = datasets.load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    yield "diabetes, above the median", features, (progression > progression.median()).astype(int)
    penguins = pandas.read_csv(SHARED / "data/penguins.csv").dropna()  # pyAgrum takes no blanks
    for target in ("species", "sex", "island"):
        yield f"penguins, {target}", penguins.drop(columns=target), penguins[target]


def hits(classifier, features, classes):
    """How many rows are right, and how many refused. pyAgrum refuses a value outside what it has seen."""
    try:
        return int((classifier.predict(features) == classes.to_numpy()).sum()), 0
    except Exception:
        if isinstance(classifier, ponder.Classifier):
            raise
        if len(classes) == 1:
            return 0, 1
        halves = (slice(len(classes) // 2), slice(len(classes) // 2, None))
        return np.sum([hits(classifier, features.iloc[half], classes.iloc[half]) for half in halves], axis=0)


def cross_validated(make, features, classes):
    """The accuracy on the cases that were not refused, how many cases were refused, and the seconds taken."""
    start, totals = process_time(), np.zeros(2, int)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(features, classes):
        fitted = make()
        fitted.fit(features.iloc[train], classes.iloc[train])
        totals += hits(fitted, features.iloc[test], classes.iloc[test])
    return totals[0] / (len(classes) - totals[1]), totals[1], process_time() - start


def row(name, features, classes):
    cells, seconds = [], []
    for label, make in CLASSIFIERS.items():
        if (name, label) in UNFINISHED:
            cells.append("not run")
            continue
        accuracy, refused, taken = cross_validated(make, features, classes)
        cells.append(f"{accuracy:.3f}" + f" ({refused} refused)" * bool(refused))
        seconds.append(taken)
    return [name, len(classes), *cells, *seconds[:2]]


def main():
    warnings.simplefilter("ignore")
    ponder.warm_up()
    rows = (row(*each) for each in data_sets())
    print_table(["Data", "Cases", *CLASSIFIERS, "Ponder s", "pyAgrum s"], rows, "Accuracy in five folds")


if __name__ == "__main__":
    main()
