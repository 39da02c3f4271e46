"""Late imports of optional libraries."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType

from ponder.errors import MissingExtra


def require(module: str, extra: str) -> ModuleType:
    """Import a module, or say in one line which extra brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {error.name}: install Ponder's {extra} extra"
            f' (in its checkout, pip install ".[{extra}]")'
        ) from None
