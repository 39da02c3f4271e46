"""The methods by name. All that lists, chooses or compares methods reads this table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

# | small    | Few variables bear on the goal.                                     |
# | unlinked | Many do, but few of them have parents, as in a row of coins.        |
# | large    | Any other goal without points.                                      |
# | spatial  | Its conclusion speaks of points, such as the beetles on a pond.     |
# | mixed    | Points bear on it, but its conclusion speaks of something else.     |
GoalKind = Literal["small", "unlinked", "large", "spatial", "mixed"]


class Method(NamedTuple):
    """Each of `modules` has `propose(goal, context)`, which yields moves or raises `NotApplicable`, and their
    moves are pooled. Where points bear on the goal, the moves of `on_ponds` take their place if it has any.

    `efforts` names the kinds of goal on which the search tries the method unasked. For each it gives about
    the least effort of an argument that starts with the method; the lowest, to the nearest whole number, is
    tried first.
    """

    modules: tuple[str, ...]
    on_ponds: str | None = None
    efforts: Mapping[GoalKind, float] = {}
    is_direct: bool = False  # it may finish a goal in one step, and that is tried on every goal
    is_sampler: bool = False
    takes_variables: bool = False  # the user may name them with `on`
    needs_solver: bool = False  # it leaves the solver questions that are as hard as the goal


METHODS = {
    "sample-complete": Method((".methods.sample_complete",), is_sampler=True),
    "sample-partial": Method(
        (".methods.sample_partial",),
        ".ponds.partial",
        is_sampler=True,
        takes_variables=True,
        needs_solver=True,
    ),
    "twins": Method((".methods.twins",), ".ponds.twins"),
    "symmetry": Method(
        (".methods.symmetry",), ".ponds.symmetry", {"small": 1.1, "unlinked": 1.1, "spatial": 1, "mixed": 1}
    ),
    "ignore": Method((".methods.ignore",), ".ponds.ignore", {"spatial": 1.5, "mixed": 1.5}),
    "ratio": Method(
        (".methods.ratio",), ".ponds.ratio", {"small": 3, "spatial": 1.5, "mixed": 1.5}, needs_solver=True
    ),
    # On a mixed goal it must come first, before the geometry has used up the budget of the search.
    "bayes": Method(
        (".methods.bayes", ".networks.likelihood_ratios"),
        None,
        {"small": 1.2, "unlinked": 1.2, "large": 1.2, "mixed": 0.4},
        needs_solver=True,
    ),
    "cases": Method(
        (".methods.cases", ".networks.adjustment", ".networks.direct_causes", ".networks.running_totals"),
        ".ponds.cases",
        {"small": 2.6, "unlinked": 2.6, "large": 2.6, "spatial": 2, "mixed": 2},
        takes_variables=True,
        needs_solver=True,
    ),
    "families": Method((".families.arguments",), is_direct=True),
    "count": Method(
        (".counting.arguments",), None, {"small": 0.4, "unlinked": 0.4, "large": 0.4}, is_direct=True
    ),
    "moments": Method(
        (".moments.means",),
        None,
        dict.fromkeys(("small", "unlinked", "large"), 0.4),
        is_direct=True,
        needs_solver=True,
    ),
    "enumerate": Method((".methods.enumerate",), is_direct=True),
    "rules": Method(
        (".methods.rules", ".networks.block_diagrams"),
        ".ponds.rules",
        {"small": 2, "spatial": 0.5, "mixed": 0.5},
        needs_solver=True,
    ),
    "recursion": Method((".methods.recursion",), is_direct=True),
    "integrate": Method((".integrals.method",), None, {"small": 1, "unlinked": 1}, is_direct=True),
    "eliminate": Method((".methods.eliminate",), ".ponds.integral", is_direct=True, needs_solver=True),
}
