"""The outline of how well a model predicts a column."""

from __future__ import annotations

from functools import partial

from ponder.analysis.evaluate.measures import Measures
from ponder.core.documents.blocks import Bar, Block, Chart, Document, Figure, Grid, Heading
from ponder.core.documents.labels import counted
from ponder.core.expressions import show_name, show_value, state_label
from ponder.render.charts import MOST_CURVES, draw_curves
from ponder.render.reports import caveats

_MOST_COLUMNS = 12
_METHODS = {
    "nothing": "The model was used as it is. If it was learnt from these cases, the figures flatter it:"
    " cross-validate with --folds 5 (folds=5 in Python).",
    "tables": "Each case was predicted with tables learnt from the other folds, of {folds} in all."
    " The model's links and states were kept, so if they were chosen from these cases, the figures"
    " flatter it.",
    "structure": "Each case was predicted with bins, links and tables learnt from the other folds, of {folds}"
    " in all.",
}


def _fixed(number: float | None) -> str:
    return "-" if number is None else f"{number:.3f}".replace("inf", "∞")


def _count(cases: float) -> str:
    return f"{cases:,}" if isinstance(cases, int) else f"{cases:,.2f}"


def _summary(found: Measures) -> list[Block]:
    base, (low, high) = found.base_rate, found.accuracy_interval
    rows = [
        ["accuracy", "higher", _fixed(found.accuracy), _fixed(base.accuracy)],
        ["log loss", "lower", _fixed(found.log_loss), _fixed(base.log_loss)],
        ["Brier score", "lower", _fixed(found.brier), _fixed(base.brier)],
        ["AUC", "higher", _fixed(found.auc), _fixed(None if found.auc is None else 0.5)],
    ]
    remarks = {
        "Left out for having no true value: {}.": found.unlabelled,
        "Left out for evidence that the model calls impossible: {}.": found.impossible,
        "The log loss is infinite, since the true value was given probability 0 in {}.": found.ruled_out,
    }
    return [
        _METHODS[found.refit].format(folds=found.folds),
        *(words.format(counted(cases, "case")) for words, cases in remarks.items() if cases),
        *caveats(found.kind),
        Heading("The model beside the base rate"),
        Grid(["measure", "better if", "model", "base rate"], rows, labels=2),
        f"The base rate knows only how common each class is, and always predicts {show_value(base.state)}.",
        f"The 95% interval of the model's accuracy runs from {low:.3f} to {high:.3f}.",
    ]


def _confusion(found: Measures) -> list[Block]:
    if len(found.confusion) <= _MOST_COLUMNS:
        headings = ["true \\ predicted", *map(state_label, found.confusion)]
        rows = [[state_label(state), *map(_count, row.values())] for state, row in found.confusion.items()]
        return [Heading("The confusion matrix"), Grid(headings, rows, labels=1)]
    wrong = [(a, b, n) for a, row in found.confusion.items() for b, n in row.items() if n and a != b]
    commonest = sorted(wrong, key=lambda cell: -cell[2])[:_MOST_COLUMNS]
    rows = [
        [state_label(true), state_label(predicted), _count(cases)] for true, predicted, cases in commonest
    ]
    grid = Grid(["true", "predicted", "cases"], rows, labels=2)
    return [Heading("The commonest confusions"), grid, "The JSON has the whole matrix."] if rows else []


def _classes(found: Measures) -> list[Block]:
    classes = found.classes
    rows = [[state_label(state), _count(own.cases), *map(_fixed, own[1:4])] for state, own in classes.items()]
    right = [found.confusion[state][state] for state in classes]
    bars = [[Bar(0, hits), Bar(hits, own.cases, True)] for hits, own in zip(right, classes.values())]
    chart = Chart(bars, 0, "cases", ("right", "wrong"))
    blocks: list[Block] = [
        Heading("Each class against the rest"),
        Grid(["class", "cases", "recall", "precision", "AUC"], rows, labels=1, chart=chart),
    ]
    commonest = sorted(classes, key=lambda state: -classes[state].cases)[:MOST_CURVES]
    drawn = commonest if found.positive is None else [found.positive]
    if curves := {state_label(state): classes[state].roc for state in drawn if classes[state].roc}:
        blocks.append(Figure(partial(draw_curves, curves, "false positive rate", "true positive rate")))
    return blocks


def _calibration(found: Measures) -> list[Block]:
    event = "the predicted class"
    if found.positive is not None:
        event = f"{show_name(found.target)} = {show_value(found.positive)}"
    rows = [
        [f"{low:g} to {high:g}", _count(cases), _fixed(predicted), _fixed(observed)]
        for low, high, cases, predicted, observed in found.calibration
    ]
    curve = {event: [(row.predicted, row.observed) for row in found.calibration]}
    sizes = [row.cases for row in found.calibration]
    return [
        Heading("Calibration"),
        f"The probability of {event} is off by {found.calibration_error:.3f} on average.",
        Figure(partial(draw_curves, curve, "predicted probability", "observed share", sizes)),
        Grid(["probability", "cases", "predicted", "observed"], rows, labels=1),
    ]


def outline_evaluation(found: Measures) -> Document:
    own, base = (round(share, 3) for share in (found.accuracy, found.base_rate.accuracy))  # as in the table
    title = (
        f"The model predicts {show_name(found.target)} rightly in {own:.1%} of"
        f" {counted(found.cases, 'case')}; the base rate is {base:.1%}"
    )
    return Document(title, [*_summary(found), *_confusion(found), *_classes(found), *_calibration(found)])
