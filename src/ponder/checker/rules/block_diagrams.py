"""Parts in series and in parallel."""

from __future__ import annotations

from ponder.checker.audit import Audit, rule
from ponder.checker.objections import require
from ponder.checker.rules.case_tables import require_stated
from ponder.checker.saved_steps import SavedStep
from ponder.core.expressions import Question


@rule("rules.blocks")
def block_diagram(step: SavedStep, audit: Audit) -> None:
    """Each block's probability is worked out from the model, so nothing rests on its independence."""
    for text, stated in step.field("blocks", list):
        block = Question("probability", tuple(audit.propositions([text])), step.question.premise)
        require_stated(stated, audit.solve(block), f"the probability of {text}")
    require(step.kind == "exact", "a product of the model's numbers is exact")
    audit.equals(step, audit.solve(step.question))
