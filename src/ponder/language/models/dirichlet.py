"""`p ~ dirichlet(WEIGHTS)`, which makes a family with a share for each weight."""

from __future__ import annotations

from ponder.core.expressions import Expr
from ponder.core.model import Variable
from ponder.core.model.dirichlet import share_cpds
from ponder.errors import PonderError, TooLarge
from ponder.language.calls import arguments
from ponder.language.kinds import as_number, mismatch
from ponder.language.scope import Scope
from ponder.language.syntax import CallNode, SyntaxNode
from ponder.language.values import Meaning, Quantity, as_expression, brief, member_name
from ponder.limits import MAX_DIRICHLET_SHARES

_USAGE = "write: p ~ dirichlet([1, 1, 1]), or p ~ dirichlet({red: 2, blue: 1})"


def is_dirichlet(node: SyntaxNode) -> bool:
    return type(node) is CallNode and node.function.lower() == "dirichlet"


def _weights(scope: Scope, node: SyntaxNode) -> dict[Meaning, Quantity]:
    assert type(node) is CallNode
    if len(node.arguments) > 1:
        raise scope.source.error("dirichlet takes its weights as one list or map", node.at, _USAGE)
    with scope.pointing_at(node):
        written = scope.value(arguments(scope, node, "weights")["weights"])
        if type(written) not in (tuple, dict):
            raise mismatch(scope, written, "a list or a map of weights", _USAGE)
        entries = written.items() if type(written) is dict else enumerate(written, 1)
        weights = {key: as_number(scope, weight) for key, weight in entries}
        if len(weights) < 2:
            raise PonderError("a Dirichlet distribution needs at least two weights", hint=_USAGE)
        if len(weights) > MAX_DIRICHLET_SHARES:
            raise TooLarge(f"a Dirichlet distribution may have at most {MAX_DIRICHLET_SHARES} weights")
        for key, weight in weights.items():
            if not isinstance(weight, Expr) and weight <= 0:
                message = f"dirichlet cannot have the weight {brief(weight)} for {brief(key)}"
                raise PonderError(message, hint="every weight must be above 0")
    return weights


def share_names(scope: Scope, targets: tuple[str, ...], node: SyntaxNode) -> tuple[str, ...]:
    """`p[1]`, `p[2]`, ... for each target `p`; for a target `p[a]`, they are `p[a,1]`, `p[a,2]`, ..."""
    indices = [member_name("", [key]) for key in _weights(scope, node)]
    return tuple(
        f"{t[:-1]},{index[1:]}" if t.endswith("]") else t + index for t in targets for index in indices
    )


def shares(scope: Scope, names: tuple[str, ...], node: SyntaxNode) -> list[Variable]:
    weights = list(map(as_expression, _weights(scope, node).values()))
    scope.spend(len(names) * len(weights))
    groups = (dict(zip(names[start:], weights)) for start in range(0, len(names), len(weights)))
    return [
        Variable(name, (), cpd, "real") for group in groups for name, cpd in zip(group, share_cpds(group))
    ]
