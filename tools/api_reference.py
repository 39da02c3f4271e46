"""Builds docs/api.md from the docstrings. `make reference` runs it."""

import inspect
import re
from collections.abc import Collection, Iterator
from dataclasses import fields, is_dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
MODULES = ("ponder", "ponder.ponds", "ponder.examples", "ponder.study", "ponder.study.process")
_WIDTH = 110


class _AsWritten(str):
    __repr__ = str.__str__


def module_named(name: str):
    """`ponder.ponds` is an attribute of the package, and not a path that can be imported."""
    parent, _, child = name.rpartition(".")
    return getattr(import_module(parent), child) if parent == "ponder" else import_module(name)


def docstring(thing) -> str:
    """Its own docstring, and not the signature that a dataclass or a named tuple gets in place of one."""
    text = inspect.cleandoc(thing.__doc__ or "")
    return "" if inspect.isclass(thing) and text.startswith(f"{thing.__name__}(") else text


def members(cls: type) -> dict[str, object]:
    """The public methods and properties that Ponder gives a class, in the order of the source."""
    found: dict[str, object] = {}
    for base in reversed(cls.__mro__):
        for name, member in vars(base).items() if base.__module__.startswith("ponder") else ():
            is_method = inspect.isfunction(getattr(member, "__func__", member))
            is_wanted = not name.startswith("_") and (
                is_method or isinstance(member, property | cached_property)
            )
            if is_wanted and (name not in found or docstring(member)):  # an override may rely on its base's
                found[name] = member
    return found


def _signature(name: str, function) -> str:
    signature = inspect.signature(function)

    def as_written(annotation):
        return annotation if annotation is signature.empty else _AsWritten(annotation)

    parameters = [
        parameter.replace(
            annotation=as_written(parameter.annotation),
            default=_AsWritten(default.__name__)
            if inspect.isroutine(default := parameter.default)
            else default,
        )
        for parameter in signature.parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    text = name + str(
        inspect.Signature(parameters, return_annotation=as_written(signature.return_annotation))
    )
    if len(text) > _WIDTH:
        for parameter in parameters:
            text = text.replace(str(parameter), str(parameter).replace(" ", "\0"), 1)
        text = re.sub(rf"(.{{1,{_WIDTH - 4}}}(?:, |$))", r"\1\n    ", text).replace(" \n", "\n").rstrip()
    return "```python\n" + text.replace("\0", " ") + "\n```"


def _prose(thing) -> str:
    return re.sub(r"^>>> .*(?:\n.+)*", r"```pycon\n\g<0>\n```", docstring(thing), flags=re.M)


def _class(name: str, cls: type, listed: Collection[str]) -> Iterator[str]:
    """What it inherits from another of the `listed` classes is described only there."""
    bases = [base for base in cls.__bases__ if base.__name__ in listed]
    inherited = {title for base in bases for title in members(base)}
    yield _prose(cls)
    yield from (f"It extends [`{base.__name__}`](#{base.__name__.lower()})." for base in bases)
    if names := [field.name for field in fields(cls)] if is_dataclass(cls) else getattr(cls, "_fields", ()):
        yield "Fields: " + ", ".join(f"`{name}`" for name in names) + "."
    for title, member in members(cls).items():
        if title in inherited:
            continue
        if isinstance(member, property | cached_property):
            yield docstring(member) and f"**`{name}.{title}`**: {_prose(member)}"
        elif docstring(member):
            yield from (_signature(f"{name}.{title}", getattr(member, "__func__", member)), _prose(member))


def _place(item: tuple[str, object]) -> tuple[bool, bool, bool]:
    """Functions come first, then `Model`, then the other classes, and errors last."""
    name, thing = item
    return inspect.isclass(thing), name != "Model", inspect.isclass(thing) and issubclass(thing, Exception)


def _module(name: str) -> Iterator[str]:
    module = module_named(name)
    yield from (f"## `{name}`", _prose(module))
    for title, thing in sorted(((title, getattr(module, title)) for title in module.__all__), key=_place):
        if inspect.isclass(thing):
            yield from (f"### `{title}`", *_class(title, thing, module.__all__))
        elif inspect.isfunction(thing):
            yield from (f"### `{title}`", _signature(title, thing), _prose(thing))


def reference() -> str:
    links = ", ".join(f"[`{name}`](#{name.replace('.', '')})" for name in MODULES)
    head = ["# API reference", f"`make reference` builds this page from the docstrings. It covers:\n{links}."]
    return "\n\n".join(filter(None, [*head, *(part for name in MODULES for part in _module(name))])) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
