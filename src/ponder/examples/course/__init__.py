"""The problems of a first course. Each file in this folder is a topic, with a table for each problem."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import NamedTuple

__all__ = ["Problem", "problems"]


class Problem(NamedTuple):
    """The `statement` is in words. The `model` is a .prob text, in which `question` asks the same."""

    topic: str
    title: str
    statement: str
    model: str
    question: str


def problems() -> list[Problem]:
    """Return every problem, in the order of a syllabus. No two have the same title."""
    found = []
    for file in sorted(Path(__file__).parent.glob("*.toml")):
        tables = tomllib.loads(file.read_text(encoding="utf-8"))
        topic = tables.pop("topic")
        found += [Problem(topic, title, **fields) for title, fields in tables.items()]
    return found
