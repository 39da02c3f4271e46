"""`Model`, and the ways to get one."""

from __future__ import annotations

import os
from fractions import Fraction
from typing import Any

from ponder import formats
from ponder.api.analysis import Analysis
from ponder.api.asking import Asking
from ponder.api.beetles import Ponds
from ponder.api.explanation import Explaining
from ponder.api.files import Files
from ponder.api.pictures import Pictures
from ponder.api.structure import Structure
from ponder.core.numbers.decimals import exactly, number_named
from ponder.errors import ModelError, nearest


class Model(Asking, Explaining, Structure, Analysis, Files, Ponds, Pictures):
    """A probabilistic model. It never changes, keeps no evidence between calls, and serves many threads."""

    def __repr__(self) -> str:
        count = len(self.spec.visible)
        return f"<Model {self.name}{': ' * bool(self.name)}{count:,} variable{'s' * (count != 1)}>"


def load(source: str | os.PathLike[str], **options: Any) -> Model:
    """Open a model file of any format, plain or gzipped, or a bundled example by its name.

    `options` settle what a file leaves unclear: `weight`, `margins` and `states` for a joint table, `rock`
    and `water` for a drawing, and `order` for UAI.
    """
    if not isinstance(source, (str, os.PathLike)):
        raise ModelError(f"load takes a path or an example's name, not {type(source).__name__}")
    path = os.fspath(source)
    if os.path.exists(path) and not os.path.isdir(path):
        return Model(formats.read(path, **options), file=os.path.abspath(path))
    if "\n" in path or "~ " in path:
        raise ModelError("this looks like a model's text, not a path", hint="use ponder.parse(text)")
    from ponder import examples

    if path in examples.names():
        return load(examples.path(path), **options)
    if os.path.isdir(path):
        raise ModelError(f"{path} is a folder, not a model file")
    folder, name = os.path.split(path)
    siblings = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
    close = nearest(name, [*siblings, *(() if folder else examples.names())], 1)
    hint = (
        f"did you mean {os.path.join(folder, close[0])}?" if close else "ponder examples lists the examples"
    )
    raise ModelError(f"there is no file or example {path}", hint=hint)


def parse(text: str | None = None, name: str = "", /, **constants: Any) -> Model:
    """Read `.prob` text. Keyword arguments give its numeric constants other values.

    `text` and `name` may be given by keyword too; as numbers, they are constants like any other.
    """
    from ponder.language import parse_model

    if text is None:
        text = constants.pop("text", None)
    if not name and isinstance(constants.get("name"), str):
        name = constants.pop("name")
    if not isinstance(text, str):
        raise ModelError(
            f"parse takes a model's text, not {type(text).__name__}", hint="use ponder.load(path)"
        )
    return Model(parse_model(text, name, overrides={key: _number(key, v) for key, v in constants.items()}))


def _number(constant: str, value: Any) -> Fraction:
    try:
        return exactly(number_named(value.strip()) if isinstance(value, str) else value)
    except (TypeError, ValueError, ArithmeticError):
        raise ModelError(f"the constant {constant} takes a finite number, not {repr(value)[:40]}") from None


def warm_up() -> None:
    """Load the compiled kernels now, instead of when they are first worth loading."""
    from ponder.inference import geometry
    from ponder.inference.discrete import graph
    from ponder.inference.discrete.elimination.rowwise import warm_up_rows
    from ponder.inference.sampling import gibbs

    graph.warm_up()
    warm_up_rows()
    geometry.warm_up()
    gibbs.warm_up()
