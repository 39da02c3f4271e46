"""The pond experiment of Kemp and Eddy (2017): design it, run it, simulate it and analyse it."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ponder.study.analysis.results import analyze
    from ponder.study.design.folder import Study, load, new
    from ponder.study.fitting.power import power
    from ponder.study.fitting.strategies import fit
    from ponder.study.process.curves import Curves
    from ponder.study.server.export import export
    from ponder.study.server.launch import serve
    from ponder.study.simulation import predict, simulate, simulate_trials
    from ponder.study.trials import Trials, read_trials

# Each name is imported when first used, so that serving loads no statistics and simulating no server.
_HOMES = {
    "analysis.results": ("analyze",),
    "analysis.samples": ("Curves",),
    "design.folder": ("Study", "load", "new"),
    "fitting.power": ("power",),
    "fitting.strategies": ("fit",),
    "server.export": ("export",),
    "server.launch": ("serve",),
    "simulation": ("predict", "simulate", "simulate_trials"),
    "trials": ("Trials", "read_trials"),
}

__all__ = [
    "Curves",
    "Study",
    "Trials",
    "analyze",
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


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
