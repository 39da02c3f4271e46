"""The functions of `import ponder`: making a model, checking a derivation and loading the kernels."""

from __future__ import annotations

import os
from contextlib import suppress
from fractions import Fraction
from typing import TYPE_CHECKING

from ponder import formats
from ponder.api.explanation import Explanation
from ponder.api.model import FilePath, Model, Names
from ponder.core.expressions import Question
from ponder.core.numbers.decimals import exactly, number_named
from ponder.errors import ModelError, QuestionError, nearest

if TYPE_CHECKING:
    from ponder.checker.verdicts import Verdict


def load(source: FilePath, **options: Names | float | None) -> Model:
    """Return the model in a file of any format, plain or gzipped. `source` is its path, or an example's name.

    `options` settle what a file leaves unclear: `weight`, `margins` and `states` for a joint table, `rock`
    and `water` for an SVG drawing, `order` for UAI, and `mission_time` for a fault tree.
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
    hint = f"did you mean {os.path.join(folder, close[0])}?" if close else "`ponder examples` lists them"
    raise ModelError(f"there is no file or example {path}", hint=hint)


def parse(text: str | None = None, name: str = "", /, **constants: float | Fraction | str) -> Model:
    """Return the model that `text` describes in the `.prob` language, called `name`.

    `constants` give other values to the model's numeric constants. `text` and `name` may be passed by keyword
    too, but a number under either keyword sets the constant of that name.
    """
    from ponder.language import parse_model

    source = constants.pop("text", None) if text is None else text
    if not name and isinstance(constants.get("name"), str):
        name = str(constants.pop("name"))
    if not isinstance(source, str):
        hint = "use ponder.load(path)"
        raise ModelError(f"parse takes a model's text, not {type(source).__name__}", hint=hint)
    return Model(parse_model(source, name, overrides={key: _number(key, v) for key, v in constants.items()}))


def check(
    model: Model, derivation: str | bytes | Explanation, question: str | Question | None = None
) -> Verdict:
    """Verify a `derivation`, or its JSON text, against a `model`, and return the verdict.

    If a `question` is given, a derivation that answers any other is rejected.
    """
    from ponder.checker.verdicts import verify

    if not isinstance(model, Model) or not isinstance(derivation, (str, bytes, Explanation)):
        hint = 'write ponder.check(model, answer.derivation.render("json"))'
        raise QuestionError("check takes a model, and a derivation as JSON text", hint=hint)
    model.spec.require_tables()
    text = derivation.render("json") if isinstance(derivation, Explanation) else derivation
    return verify(model.spec, text, None if question is None else model.question(question))


def warm_up() -> None:
    """Load the compiled kernels now. Otherwise they are loaded by the first job that is large enough."""
    from ponder.analysis.streams import blocks as streams
    from ponder.inference import geometry
    from ponder.inference.discrete.elimination import compiled_kernels
    from ponder.inference.discrete.elimination.rowwise import warm_up_rows
    from ponder.inference.logic import backend as logic
    from ponder.inference.sampling import gibbs

    compiled_kernels.warm_up()
    warm_up_rows()
    geometry.warm_up()
    gibbs.warm_up()
    logic.warm_up()
    streams.warm_up()


def _number(constant: str, value: float | Fraction | str) -> Fraction:
    with suppress(TypeError, ValueError, ArithmeticError):
        if (number := number_named(value.strip()) if isinstance(value, str) else value) is not None:
            return exactly(number)
    raise ModelError(f"the constant {constant} takes a finite number, not {repr(value)[:40]}")
