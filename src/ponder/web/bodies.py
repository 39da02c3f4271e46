"""What the API accepts. A field that it does not know is refused, never dropped."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ponder import limits

Text = Annotated[str, Field(max_length=limits.MAX_QUESTION_CHARACTERS)]
Findings = Annotated[
    list[Text],
    Field(max_length=limits.MAX_FINDINGS),
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]
Coordinate = float | Annotated[str, Field(pattern=r"^-?[0-9]{1,400}(/[1-9][0-9]{0,400})?$")]
Point = tuple[Coordinate, Coordinate]
Frame = tuple[float, float, float, float]
Direction = Literal["north", "east", "south", "west"]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class EvidenceBody(Body):
    given: Findings = []


class ParseBody(EvidenceBody):
    question: Text | None = None


class QuestionBody(EvidenceBody):
    question: Text


class CompareBody(QuestionBody):
    exact: bool = False
    samples: Annotated[int, Field(ge=1, le=limits.MAX_REQUESTED_SAMPLES)] | None = None
    seed: Annotated[int, Field(ge=0)] | None = None


class AskBody(CompareBody):
    explain: bool = False
    method: Text | None = None
    in_terms_of: Annotated[list[Text], Field(max_length=limits.MAX_SYMBOLS)] | None = None


class ExportBody(EvidenceBody):
    format: Text


class Ring(Body):
    points: Annotated[list[Point], Field(min_length=3)]
    hole: bool = False


class PictureBody(Body):
    method: Text | None = None
    explain: bool = False
    heat: bool = False
    frame: Frame | None = None

    @model_validator(mode="after")
    def _check_frame(self) -> Self:
        if self.frame and not (self.frame[0] < self.frame[2] and self.frame[1] < self.frame[3]):
            raise ValueError("the frame must be west, south, east and north, in that order")
        return self


class PondBody(PictureBody):
    text: str | None = None
    rings: Annotated[list[Ring], Field(max_length=limits.MAX_POND_RINGS)] = []
    gold: Point | None = None
    blue: Point | None = None
    premise: Direction = "north"
    conclusion: Direction = "east"

    @model_validator(mode="after")
    def _check_rock(self) -> Self:
        described = self.model_fields_set & {"rings", "gold", "blue", "premise", "conclusion"}
        if described if self.text is not None else not self.rings:
            raise ValueError("a pond is given either by its text or by one or more rings")
        if sum(len(ring.points) for ring in self.rings) > limits.MAX_POND_CORNERS:
            raise ValueError(f"a pond may have {limits.MAX_POND_CORNERS:,} corners at most")
        return self
