"""The pond experiment of Kemp and Eddy (2017): design it, run it, simulate it and analyse it."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ponder.study.analysis.results import Analysis, analyze
    from ponder.study.design.folder import Study, load, new
    from ponder.study.fitting.power import Power, power
    from ponder.study.fitting.strategies import Fit, fit
    from ponder.study.process.curves import Curves
    from ponder.study.server.export import backup, export
    from ponder.study.server.launch import serve
    from ponder.study.simulation import Simulation, predict, simulate, simulate_trials
    from ponder.study.trials import Trials
    from ponder.study.trials_reader import read_trials

# Each name is imported when first used, so that serving loads no statistics and simulating no server.
_HOMES = {
    "analysis.results": ("Analysis", "analyze"),
    "process.curves": ("Curves",),
    "design.folder": ("Study", "load", "new"),
    "fitting.power": ("Power", "power"),
    "fitting.strategies": ("Fit", "fit"),
    "server.export": ("backup", "export"),
    "server.launch": ("serve",),
    "simulation": ("Simulation", "predict", "simulate", "simulate_trials"),
    "trials": ("Trials",),
    "trials_reader": ("read_trials",),
}

__all__ = [
    "Analysis",
    "Curves",
    "Fit",
    "Power",
    "Simulation",
    "Study",
    "Trials",
    "analyze",
    "backup",
    "export",
    "fit",
    "load",
    "new",
    "power",
    "predict",
    "read_trials",
    "serve",
    "simulate",
    "simulate_trials",
]

if not TYPE_CHECKING:  # a type checker that saw this would accept any name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
