"""Parts in series and in parallel."""

from __future__ import annotations

from ponder.checker.audit import Audit, rule
from ponder.checker.objections import require
from ponder.checker.rules.case_tables import require_stated
from ponder.checker.rules.probability import conclusion
from ponder.checker.saved_steps import SavedStep
from ponder.core.expressions import Call, Is, Question


@rule("rules.blocks")
def block_diagram(step: SavedStep, audit: Audit) -> None:
    """Each block has independent parts and the probability that is stated, and the last is the conclusion."""
    premise, whole = step.question.premise, conclusion(step)
    for text, stated in step.field("blocks", list):
        (block,) = audit.propositions([text])
        truth = audit.solve(Question("probability", (block,), premise))
        require_stated(stated, truth, f"the probability of {text}")
        body = audit.spec.definitions.get(block.name, block) if isinstance(block, Is) else block
        sources = [name for part in body.operands for name in audit.conditioned(premise, [part]).near.free]
        require(len(set(sources)) == len(sources), f"the parts of {text} are not independent")
    is_whole = step.witness["blocks"] and (block == whole or audit.never(Call("!=", (block, whole)), premise))
    require(is_whole, "the last block is not the conclusion")
    require(step.kind == "exact", "a product of the model's numbers is exact")
    audit.equals(step, truth)
