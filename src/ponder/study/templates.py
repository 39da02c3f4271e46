"""Fills the study kit's HTML templates, escaping every value."""

from __future__ import annotations

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)


def render(template: str, **values: Any) -> str:
    """`template` is a path inside the study package."""
    return _environment.get_template(template).render(values)
