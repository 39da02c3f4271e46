"""Why a conclusion has its probability: the findings, the tests still to make, and the parameters."""

# ruff: noqa: F401
from ponder.analysis.diagnose.diagnosis import EvidenceAnalysis
