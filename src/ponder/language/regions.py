"""The functions that make regions. Their geometry is imported only when one is called."""

from __future__ import annotations

from ponder.language.scope import Handler

FUNCTIONS: dict[str, Handler] = {}
