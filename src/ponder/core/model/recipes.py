"""How a model was learnt from cases, so that cross-validation can learn it again in the same way.

A recipe is one comment line of `.prob` text: the arguments of `Model.from_cases`, and a checksum of those and
of the model's states and links. So it lapses as soon as anyone changes the structure, in Python or in the
text.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from ponder.core.expressions import state_label
from ponder.core.model.variables import Variable

_OPENING = "# Learnt from cases with "
_LINE = re.compile(rf"^{_OPENING}(\{{.*\}}) \(\w{{8}}\)", re.M)


def _line(options: str, variables: Iterable[Variable]) -> str:
    import json

    shape = sorted((v.name, list(map(state_label, v.states)), sorted(v.parents)) for v in variables)
    return f"{_OPENING}{options} ({zlib.crc32(json.dumps([options, shape]).encode()):08x})"


def _plain(value: Any) -> object:
    """A NumPy number or array, a fraction or a range, as JSON holds it."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, Iterable) else float(value)


def write_recipe(options: Mapping[str, object], variables: Iterable[Variable]) -> str:
    import json

    return _line(json.dumps(options, default=_plain), variables)


def recipe_in(text: str) -> str:
    found = _OPENING in text and _LINE.search(text)
    return found[0] if found else ""


def read_recipe(recipe: str, variables: Iterable[Variable]) -> dict[str, Any] | None:
    """The arguments, unless there is no recipe or it is not that of these variables."""
    import json

    found = _LINE.match(recipe)
    return json.loads(found[1]) if found and _line(found[1], variables) == recipe else None
