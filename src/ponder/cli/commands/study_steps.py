"""What each step of `ponder study` does and prints."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ponder import study
from ponder.cli.output import print_json, print_table, say
from ponder.errors import PonderError
from ponder.study import tables
from ponder.study.design.folder import CONTACT_SHEET, SETTINGS
from ponder.study.process import PROCESSES, Population, Style
from ponder.study.tables import decimal

_PAPER_MODELS = ["complete:m=8", "partial:m=3"]
_SAMPLES_DRAWN = 25
_SYMMETRY_EFFECT = "\nAre ratings farther from 50 where there is less symmetry?"
_SAMPLING_EFFECT = "\nAre errors larger where the norm is nearer 50, as sampling predicts?"


def new(arguments: Namespace) -> None:
    made = study.new(arguments.folder, gold_shown=arguments.gold_shown)
    print(f"Wrote {SETTINGS}, {len(made.ponds)} ponds and {CONTACT_SHEET} in {made.folder}.")
    say(f"Next, edit {made.folder / SETTINGS}, and try it with: ponder study serve {made.folder}")


def check(arguments: Namespace) -> None:
    loaded = study.load(arguments.folder)
    ponds = tables.ponds(loaded)
    print_table(ponds.headings, ponds.rows)
    loaded.contact_sheet().save(loaded.folder / CONTACT_SHEET)
    say(f"Every pond is in its category. Wrote {loaded.folder / CONTACT_SHEET}")


def serve(arguments: Namespace) -> None:
    def announce(address: str) -> None:
        print(f"The study is running at {address} (Ctrl-C stops it)", flush=True)

    study.serve(
        study.load(arguments.folder), announce=announce, **_given(arguments, "host", "port", "jspsych")
    )


def backup(arguments: Namespace) -> None:
    print(f"Wrote {study.backup(arguments.folder, arguments.output)}")


def export(arguments: Namespace) -> None:
    people, trials = study.export(
        arguments.folder, arguments.output, ids=arguments.ids, ponds=arguments.ponds
    )
    say(f"Exported {trials:,} trials by {people:,} {'person' if people == 1 else 'people'}.")


def simulate(arguments: Namespace) -> None:
    loaded = study.load(arguments.folder)
    models = [Population.of(model) for model in _expanded(arguments.model or _PAPER_MODELS)]
    options = {"style": _style(arguments, Style()), **_given(arguments, "people", "seed")}
    if arguments.trials:
        if len(models) > 1 or arguments.experiments not in (None, 1):
            raise PonderError("--trials writes one experiment by one --model", hint="mix models with +")
        trials = study.simulate_trials(loaded, models[0], **options)
        trials.save(arguments.trials)
        say(f"Wrote {len(trials):,} simulated trials to {arguments.trials}")
        return
    options |= {"client": arguments.scheduler, **_given(arguments, "experiments")}
    results = [study.simulate(loaded, model, **options) for model in models]
    curves = study.Curves(() if loaded.gold_shown else loaded.ponds).table(_SAMPLES_DRAWN)
    if arguments.json:
        print_json({"simulated": True, "models": [*map(asdict, results)], "distance_by_samples": curves})
    else:
        size = f"{results[0].experiments:,} experiments of {results[0].people:,} people"
        heading = f"Mean distance from {_reference(loaded.gold_shown)}, and r with the norm"
        _section(f"Simulated data: {size}.\n{heading}", tables.simulations(results))
        _section("\nExpected distance from 50 by the number of samples", tables.curves(curves))

    def draw(folder: Path) -> Path:
        from ponder.study.figures.paper import samples_figure, simulated_distance_figure
        from ponder.study.figures.style import remove_figure, save_figure

        for stem in ("figure-4", "figure-5"):
            remove_figure(folder, stem)
        if results[0].mean_distance:
            save_figure(simulated_distance_figure(results), folder, "figure-4")
        if curves["complete"]:
            save_figure(samples_figure(curves, {}, simulated=True), folder, "figure-5")
        return folder

    _save(arguments, draw)


def analyze(arguments: Namespace) -> None:
    result = study.analyze(study.load(arguments.folder), arguments.trials, keep_all=arguments.keep_all)
    if arguments.json:
        print_json(result.to_dict())
    else:
        _print_sample(result)
        correlated = "responses" if result.gold_shown else "pond means"
        print(f"Correlation of {correlated} with the norm: {decimal(result.correlation)}")
        heading = f"\nDistance from {_reference(result.gold_shown)}"
        _section(f"{heading}, and the number of samples that would match it", tables.distances(result))
        _section(_SAMPLING_EFFECT if result.gold_shown else _SYMMETRY_EFFECT, tables.tests(result))
    _save(arguments, result.save)


def fit(arguments: Namespace) -> None:
    loaded = study.load(arguments.folder)
    options = {"keep_all": arguments.keep_all, "pool": not arguments.alone, **_strategies(arguments)}
    result = study.fit(loaded, arguments.trials, **options)
    if arguments.json:
        print_json(result.to_dict())
    else:
        _print_sample(result)
        _section("\nEach person's posterior over strategies", tables.people(result))
        _section("\nThe group: expected shares, and the chance of being the commonest", tables.group(result))
    _save(arguments, result.save)


def power(arguments: Namespace) -> None:
    from ponder.study.fitting.power import DEFAULT_STYLE

    options = _given(
        arguments, "model", "experiments", "alpha", "target", "exclusion", "people_per_strategy", "seed"
    )
    options |= _strategies(arguments) | ({"sizes": arguments.people} if arguments.people else {})
    style = _style(arguments, DEFAULT_STYLE)
    result = study.power(study.load(arguments.folder), style=style, client=arguments.scheduler, **options)
    if arguments.json:
        print_json(result.to_dict())
    else:
        size = f"{result.people_per_strategy:,} people for each strategy, {result.trials} trials each"
        _section(f"Simulated data: {size}.\nHow often each is fitted as each", tables.recovery(result))
        test = "paired" if result.gold_shown else "crossed"
        heading = f"\nPower of the {test} test, one-sided at {result.alpha:g}"
        _section(
            f"{heading}, in {result.experiments:,} experiments with\n{result.model}", tables.effects(result)
        )
        print()
        for effect in result.effects:
            needed = f"{effect.people_needed} people kept, so recruit {effect.people_to_recruit}"
            verdict = needed if effect.people_needed else f"more than {result.sizes[-1]} people kept"
            print(f"{effect.farther} > {effect.nearer}: {result.target:.0%} power needs {verdict}.")
    _save(arguments, result.save)


def _reference(gold_shown: bool) -> str:
    return "the norm" if gold_shown else "50"


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}


def _style(arguments: Namespace, default: Style) -> Style:
    return replace(default, **_given(arguments, "noise", "rounding", "lapse"))


def _expanded(names: list[str]) -> list[str]:
    return [each for name in names for each in (PROCESSES if name == "all" else [name])]


def _strategies(arguments: Namespace) -> dict[str, Any]:
    return {} if arguments.strategies is None else {"strategies": _expanded(arguments.strategies)}


def _print_sample(result: study.Analysis | study.Fit) -> None:
    label = "Simulated data. " if result.simulated else ""
    print(f"{label}Participants: {result.kept:,} kept, {result.excluded:,} excluded.")


def _section(heading: str, table: tables.Grid) -> None:
    if table.rows:
        print(heading)
        print_table(table.headings, table.rows)


def _save(arguments: Namespace, write: Callable[[Path], Path]) -> None:
    if not arguments.no_figures:
        say(f"Wrote {write(arguments.output or arguments.folder / 'results' / arguments.step)}")
