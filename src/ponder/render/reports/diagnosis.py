"""The outline of a diagnosis."""

from __future__ import annotations

from ponder.analysis.diagnose import EvidenceAnalysis
from ponder.analysis.diagnose.information import Measurement
from ponder.core.documents.blocks import Bar, Block, Chart, Document, Grid, Heading
from ponder.core.documents.labels import counted
from ponder.core.expressions import show_name, state_label
from ponder.errors import listing
from ponder.render.reports import caveats, figure

_SLIGHT_CONFLICT, _CLEAR_CONFLICT = 0.01, 0.5  # bits: factors of about 1.01 and 1.4


def _summary(diagnosis: EvidenceAnalysis) -> list[Block]:
    blocks = caveats(diagnosis.kind)
    if diagnosis.findings:
        blocks.append(f"Before the findings it was {figure(diagnosis.prior)}.")
    if len(diagnosis.distribution) > 2:
        rows = [[state_label(state), figure(p)] for state, p in diagnosis.distribution.items()]
        chart = Chart([[Bar(0, p)] for p in diagnosis.distribution.values()], 0, "probability")
        blocks.append(Grid([diagnosis.target, "probability"], rows, labels=1, chart=chart))
    return blocks


def _findings(diagnosis: EvidenceAnalysis) -> list[Block]:
    impacts = diagnosis.findings
    if not impacts:
        return []
    rows = [
        [i.finding, figure(i.alone), figure(i.without), figure(i.shift, 3, True), figure(i.weight, 3, True)]
        for i in impacts
    ]
    bars = [[Bar(0, impact.shift, impact.shift < 0)] for impact in impacts]
    chart = Chart(bars, 0, "shift in the probability", ("for", "against"))
    return [
        Heading("What each finding did"),
        "The probability given it alone, and given all but it; and what adding it last changes.",
        Grid(["finding", "alone", "without", "shift", "weight, bits"], rows, labels=1, chart=chart),
    ]


def _conflict(diagnosis: EvidenceAnalysis) -> list[Block]:
    if len(diagnosis.findings) < 2:
        return []
    bits = diagnosis.conflict
    measure = f"(conflict {figure(round(bits, 9) + 0.0, 3, True)} bits)"
    if bits > _SLIGHT_CONFLICT:
        answer = "Yes" if bits > _CLEAR_CONFLICT else "Slightly"
        verdict = f"{answer}: they are less likely together than if they were independent {measure}."
    else:
        verdict = f"No: they are about as likely together as if they were independent, or more so {measure}."
    odd = sorted((i for i in diagnosis.findings if i.conflict > _SLIGHT_CONFLICT), key=lambda i: -i.conflict)
    rows = [
        [i.finding, figure(i.expected_alone), figure(i.expected), figure(i.conflict, 3, True)] for i in odd
    ]
    headings = ["made less likely by the rest", "by itself", "given the rest", "conflict, bits"]
    return [
        Heading("Do the findings conflict?"),
        verdict,
        *([Grid(headings, rows, labels=1)] if odd else []),
    ]


def _marked(test: Measurement, amount: float) -> str:
    return f"≈ {figure(amount, 2)}" if test.kind == "estimate" else figure(amount, 3)


def _tests(diagnosis: EvidenceAnalysis) -> list[Block]:
    useful = [test for test in diagnosis.tests if test.bits > 0]
    heading = Heading("What to test next")
    names = listing(map(show_name, diagnosis.unranked))
    unranked = [f"Measuring {names} may tell more, by an amount that samples could not show."] * bool(names)
    if not useful:
        return [heading, *(unranked or ["No variable that is left to test would tell more."])]
    shown, has_costs = useful[: diagnosis.top], any(test.cost != 1 for test in useful)
    columns = 4 if has_costs else 2
    rows = [
        [show_name(t.variable), _marked(t, t.bits), figure(t.cost), _marked(t, t.bits_per_cost)]
        for t in shown
    ]
    is_sampled = any(test.kind == "estimate" for test in shown)
    axis = "expected information, bits" + " per unit of cost" * has_costs
    chart = Chart([[Bar(0, test.bits_per_cost)] for test in shown], 0, axis)
    note = f"The information expected from each, of the {figure(diagnosis.entropy, 3)} bits that are missing."
    more = f" The best {len(shown)} of {len(useful):,}:" if len(shown) < len(useful) else ""
    headings = ["variable", "bits", "cost", "bits per cost"]
    return [
        heading,
        note + more,
        Grid(headings[:columns], [row[:columns] for row in rows], labels=1, chart=chart),
        *["Figures marked ≈ are estimates from samples."] * is_sampled,
        *unranked,
    ]


def _parameters(diagnosis: EvidenceAnalysis) -> list[Block]:
    heading, shown, centre = Heading("Which parameters matter"), diagnosis.parameters, diagnosis.posterior
    if not shown:
        return [heading, "No entry of a conditional table moves the answer when its odds are doubled."]
    rows = [
        [p.parameter, figure(p.value), figure(p.derivative, 3, True), figure(p.at_low), figure(p.at_high)]
        for p in shown
    ]
    bars = [[Bar(centre, p.at_high), Bar(centre, p.at_low, True)] for p in shown]
    note = f"The answer with the odds of one entry halved or doubled: the top {counted(len(shown), 'swing')}."
    chart = Chart(bars, centre, f"P({diagnosis.conclusion})", ("doubled", "halved"))
    return [
        heading,
        note,
        Grid(["parameter", "value", "slope", "halved", "doubled"], rows, labels=1, chart=chart),
    ]


def outline_diagnosis(diagnosis: EvidenceAnalysis) -> Document:
    parts = (_summary, _findings, _conflict, _tests, _parameters)
    title = f"{diagnosis.question} = {figure(diagnosis.posterior)}"
    return Document(title, [block for part in parts for block in part(diagnosis)])
