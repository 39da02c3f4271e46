"""The study kit's HTML templates. Every value put into one is escaped."""

from __future__ import annotations

from jinja2 import Environment, PackageLoader, StrictUndefined

_environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)


def render(template: str, **values: object) -> str:
    """`template` is a path inside the study package."""
    return _environment.get_template(template).render(values)
