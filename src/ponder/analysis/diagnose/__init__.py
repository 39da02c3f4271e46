"""Why a conclusion has its probability: the findings, the tests still to make, and the parameters."""

from ponder.analysis.diagnose.diagnosis import EvidenceAnalysis

__all__ = ["EvidenceAnalysis"]
