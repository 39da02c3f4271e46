"""What there is to say about the steps that add up the model's own numbers: all of them, or a sample."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ponder.core.derivations import Step, outcome_label
from ponder.core.derivations.estimates import NEXT_TO_NOTHING
from ponder.core.documents.labels import counted
from ponder.core.expressions import names_in, show, show_name, show_value
from ponder.core.model import Branch, Defined, Draw, Spec
from ponder.render.derivations.formulas import Quotient, shortened, show_amount
from ponder.render.derivations.words import in_full, named, question_of
from ponder.render.narration import Grid, Narration
from ponder.render.numbers import show_number

_MOST_TERMS = 16
_LONGEST_HEADING = 40
_WAYS = {
    "forward": "Each variable is drawn after its parents, with the evidence held fixed, and a world is "
    "kept in proportion to how well it fits.",
    "backward": "The evidence is unlikely, so each variable is drawn from a table that already takes it in.",
    "weighted": "Each variable is drawn after its parents, rare causes more often than their due, and each "
    "world is weighed by how well it fits.",
    "chains": "The worlds are those visited by Gibbs samplers from different random starts.",
}


def summed(numbers: list[Any]) -> str:
    return (
        " + ".join(map(show_number, numbers))
        if 0 < len(numbers) <= _MOST_TERMS
        else show_number(sum(numbers))
    )


def heading(step: Step) -> str:
    asked = ", ".join(map(show, question_of(step).targets))
    return asked if len(asked) <= _LONGEST_HEADING else "conclusion"


def outcome_cell(step: Step, outcome: Any) -> str:
    is_truth = question_of(step).kind == "probability"
    return ("yes" if outcome else "no") if is_truth else outcome_label(outcome)


def _weight_cell(world: Any) -> str:
    product = " × ".join(map(show_number, world.factors))
    return f"{product} = " * (1 < len(world.factors) < 7) + show_number(world.weight)


def _enumerate(step: Step, spec: Spec) -> Narration:
    kind, columns = question_of(step).kind, step.witness["variables"]
    worlds, total = step.shown["worlds"], step.shown["total"]
    if not columns:
        return Narration("Settled by the premise")
    if step.shown["lookup"] and (len(worlds) <= _MOST_TERMS // 2 or kind == "distribution"):
        return Narration(
            "From the model", working=[summed([w.weight for w in worlds])] * (kind == "probability")
        )
    if not worlds:
        return Narration("It holds in no possible world")
    headings = [*map(show_name, columns), "probability" if total == 1 else "weight"]
    rows = [[*map(show_value, world.states), _weight_cell(world)] for world in worlds]
    weights = [world.weight for world in worlds]
    if kind == "probability" and total == 1:
        text = f"Add up the {counted(len(worlds), 'world')} in which it holds."
        text = "It holds in one world." if len(worlds) == 1 else text
        return Narration("Enumerate", text, [summed(weights)], Grid(headings, rows))
    if heading(step) not in headings:
        headings.append(heading(step))
        rows = [[*row, outcome_cell(step, world.outcome)] for row, world in zip(rows, worlds)]
    text, grid = f"List the {counted(len(worlds), 'possible world')}", Grid(headings, rows)
    if kind == "distribution":
        return Narration(
            "Enumerate", f"{text}, and give each outcome the share of those that have it.", (), grid
        )
    if kind == "probability":
        text, top = (
            f"{text}, and take the share in which it holds.",
            summed([w.weight for w in worlds if w.outcome]),
        )
    else:
        text += ", and weigh the value in each."
        top = " + ".join(f"{show_number(world.outcome)} × {show_number(world.weight)}" for world in worlds)
        top = top if len(worlds) <= _MOST_TERMS else summed([sum(w.outcome * w.weight for w in worlds)])
    return Narration("Enumerate", text, [top if total == 1 else Quotient(top, summed(weights))], grid)


def _setting_up(step: Step) -> list[str]:
    dropped, known = step.shown["dropped"], step.shown["known"]
    drop = (
        f"Drop {counted(len(dropped), 'variable')} on which nothing asked or given depends: {named(dropped)}."
    )
    return [drop] * bool(dropped) + [f"Put in what is known: {named(known)}."] * bool(known)


def _eliminate(step: Step, spec: Spec) -> Narration:
    plan, order = step.shown["plan"], step.witness["order"]
    lines = _setting_up(step)
    if question_of(step).kind == "expectation":
        lines.append(f"Sum out the others, for each term of the quantity: {named(step.shown['unknown'])}.")
        return Narration(
            "Variable elimination", "\n".join(lines), detail=in_full(Dropped=step.shown["dropped"])
        )
    if not set(order).isdisjoint(names_in(*question_of(step).targets)):
        lines.append("Make what is asked a variable of its own, which is kept.")
    if order:
        lines.append(
            f"Sum out {counted(len(order), 'variable')} one at a time, each from the product of the "
            f"tables that mention it: {named(order)}."
        )
    lines.append(
        f"Normalise what is left. That takes {counted(plan.operations, 'operation')}, and the largest "
        f"table has {counted(plan.largest, 'cell')}."
    )
    detail = in_full(
        Dropped=step.shown["dropped"], Fixed=step.shown["known"], **{"Summed out, in order": order}
    )
    return Narration("Variable elimination", "\n".join(lines), detail=detail)


def _cpd(cpd: Draw | Branch) -> str:
    if isinstance(cpd, Branch):
        return f"{_cpd(cpd.then)} if {cpd.condition} else {_cpd(cpd.otherwise)}"
    return f"{'uniform' if cpd.family == 'point' else cpd.family}({', '.join(map(show, cpd.parameters))})"


def _integrate(step: Step, spec: Spec) -> Narration:
    unknown, known = step.shown["unknown"], step.shown["known"]
    cpds = {name: cpd for name in (*unknown, *known) if isinstance(cpd := spec[name].cpd, (Draw, Branch))}
    drawn = [name for name in unknown if name in cpds and spec[name].kind in ("real", "point")]
    listed = [name for name in unknown if name not in drawn and not isinstance(spec[name].cpd, Defined)]
    done = question_of(step).premise.intervened
    read = [name for name in known if spec[name].kind in ("real", "point") and name not in done]
    how = {"exact": "in closed form", "numerical": "numerically", "estimate": "by sampling"}[step.kind]
    stated = [shortened(f"{show_name(name)} ~ {_cpd(cpd)}") for name, cpd in cpds.items() if name not in done]
    lines = _setting_up(step) + stated * (len(stated) <= _MOST_TERMS // 2)
    if question_of(step).kind == "density" and len(unknown) == len(cpds) == 1:
        return Narration("Density", "\n".join([*lines, "Read off the distribution's density at that value."]))
    lines += [f"Weigh each world by the density of the known value of {named(read)}."] * bool(read)
    lines += [f"Integrate over {named(drawn)} {how}."] * bool(drawn)
    lines += [f"Sum over {named(listed)}."] * bool(listed)
    return Narration("Integrate" if drawn else "Sum", "\n".join(lines))


def _trust(step: Step) -> str:
    effective, count = step.shown["effective"], step.shown["count"]
    if effective == NEXT_TO_NOTHING:
        doubt = (
            "The samplers do not agree" if step.shown["way"] == "chains" else "A few weights swamp the rest"
        )
        return f"\n{doubt}, so these samples cannot narrow the answer down."
    return f"\nThey are worth about {counted(effective, 'independent sample')}." * (effective < 0.99 * count)


def _sample_complete(step: Step, spec: Spec) -> Narration:
    count, kind, way = step.shown["count"], question_of(step).kind, step.shown["way"]
    taken = {"probability": "count those in which the conclusion holds", "expectation": "take the mean"}
    text = f"Draw {counted(count, 'world')} given the premise, and {taken.get(kind, 'count each outcome')}."
    is_counted = kind == "probability" and not step.shown["is_weighed"]
    working = [Quotient(f"{round(step.value * count):,}", f"{count:,}")] if is_counted else []
    return Narration("Sample complete worlds", f"{text} {_WAYS[way]}{_trust(step)}", working)


def _sample_partial(step: Step, spec: Spec) -> Narration:
    shown = step.shown
    text = (
        f"Draw {named(shown['names'])} {counted(shown['count'], 'time')} given the premise, solve the "
        f"rest by elimination for each draw, and take the mean.{_trust(step)}"
    )
    solved = sorted(zip(shown["shares"], shown["cases"], shown["answers"]), key=lambda row: -row[0])
    rows = [
        [shortened(str(case), 60), show_number(share), show_amount(answer)] for share, case, answer in solved
    ]
    is_short = len(rows) <= _MOST_TERMS // 2 and not isinstance(step.value, Mapping)
    working = [" + ".join(f"{share} × {answer}" for _, share, answer in rows)] if is_short else []
    return Narration("Sample partial worlds", text, working, Grid(["draw", "share", "answer"], rows))


NARRATORS = {
    "enumerate.worlds": _enumerate,
    "eliminate.order": _eliminate,
    "eliminate.blocks": _integrate,
    "sample-complete.worlds": _sample_complete,
    "sample-partial.variables": _sample_partial,
}
