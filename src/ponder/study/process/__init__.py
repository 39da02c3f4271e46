"""Process models: accounts of how a person arrives at a rating. `PROCESSES` has each under its name."""

from ponder.study.process.alternatives import (
    AlwaysFifty,
    BaseRateNeglect,
    BayesianSampler,
    Guessing,
    TheoryPlusNoise,
)
from ponder.study.process.base import PROCESSES, Process, Sampler, Shortcut, Style
from ponder.study.process.population import Population
from ponder.study.process.samplers import CompleteSampling, PartialSampling, Toolbox
from ponder.study.process.tasks import PondTask, RatingTask
from ponder.study.process.variants import (
    AxisSampling,
    FigureSampling,
    LeftSampling,
    PriorSampling,
    TopSampling,
)

__all__ = [
    "PROCESSES",
    "AlwaysFifty",
    "AxisSampling",
    "BaseRateNeglect",
    "BayesianSampler",
    "CompleteSampling",
    "FigureSampling",
    "Guessing",
    "LeftSampling",
    "PartialSampling",
    "PondTask",
    "Population",
    "PriorSampling",
    "Process",
    "RatingTask",
    "Sampler",
    "Shortcut",
    "Style",
    "TheoryPlusNoise",
    "Toolbox",
    "TopSampling",
]
