"""Phrases that the narrators share."""

from __future__ import annotations

from collections.abc import Sequence

from ponder.core.derivations import Step
from ponder.core.expressions import Question, show_name
from ponder.errors import listing

_MOST_NAMED = 10
_MOST_IN_FULL = 2_000


def question_of(step: Step) -> Question:
    assert isinstance(step.claim, Question)
    return step.claim


def named(names: Sequence[str]) -> str:
    return listing(map(show_name, names), _MOST_NAMED)


def in_full(**groups: Sequence[str]) -> list[str]:
    """A paragraph for each group of names that `named` cuts short."""
    long = {label: names for label, names in groups.items() if len(names) > _MOST_NAMED}
    return [f"{label}: {listing(map(show_name, names), _MOST_IN_FULL)}." for label, names in long.items()]
