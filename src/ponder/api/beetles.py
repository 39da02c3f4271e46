"""What a model with beetles on rocks can do besides answer questions."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from ponder.api.answers import Answer
from ponder.api.core import Core
from ponder.core.expressions import Const, show_name
from ponder.core.model import Defined, Draw
from ponder.errors import QuestionError

if TYPE_CHECKING:
    from ponder.core.documents.pictures import Picture
    from ponder.core.regions import Region
    from ponder.inference.geometry.symmetry import Symmetries


class Ponds(Core):
    @cached_property
    def is_pond(self) -> bool:
        """Whether some variable is a point drawn from a region."""
        return bool(self._beetles())

    def _beetles(self) -> list[str]:
        return [v.name for v in self.spec.variables if v.kind == "point" and not isinstance(v.cpd, Defined)]

    @property
    def rocks(self) -> dict[str, Region]:
        """The rock of each beetle whose rock depends on nothing else."""
        cpds = {name: self.spec[name].cpd for name in self._beetles()}
        fixed = {name: cpd.parameters[0] for name, cpd in cpds.items() if isinstance(cpd, Draw)}
        return {name: cast("Region", rock.value) for name, rock in fixed.items() if isinstance(rock, Const)}

    def symmetries(self) -> Symmetries:
        """The mirrors and turns of the rock that all the beetles are on."""
        from ponder.inference.geometry.symmetry import classify

        rocks = self.rocks
        if len(set(rocks.values())) != 1 or len(rocks) < len(self._beetles()):
            raise QuestionError("the model has no one rock", hint="ponder.ponds.classify takes any region")
        return classify(next(iter(rocks.values())))

    def draw_pond(
        self: Any,
        question: str | Answer | None = None,
        given: Any = None,
        *,
        method: str | None = None,
        heat: bool = False,
        frame: tuple[Any, Any, Any, Any] | None = None,
    ) -> Picture:
        """The pond with the working of a question: by default the model's first, or else the paper's.

        `heat` colours the rock by the answer when the ground beetle is there. With `frame` (west, south,
        east, north), the picture is exactly that rectangle and has no caption.
        """
        from ponder.render.ponds.steps import draw_heat, draw_rocks, draw_step

        if not self.is_pond:
            raise QuestionError("the model is not a pond: nothing in it is drawn from a region")
        asked = question or self._pond_question()
        if asked is None:
            if heat or method or given:
                raise QuestionError("there is no question to draw", hint="give one")
            return draw_rocks(self.spec, frame)
        if heat and not isinstance(asked, Answer):
            # The plain answer refuses an impossible premise; a heat map needs no derivation.
            self.ask(asked, given=given, seed=0)
            return draw_heat(self.question(asked, given), self.spec, frame)
        answer = (
            asked
            if isinstance(asked, Answer)
            else self.ask(asked, given=given, explain=True, method=method, seed=0)
        )
        root = answer.derivation.steps[0]
        return draw_heat(root.claim, self.spec, frame) if heat else draw_step(root, self.spec, frame)

    def _pond_question(self) -> str | None:
        if self.spec.questions:
            return self.spec.questions[0]
        if len(self._beetles()) < 2:
            return None
        figure, ground = map(show_name, self._beetles()[:2])
        return f"P({figure} east of {ground} | {figure} north of {ground})"
