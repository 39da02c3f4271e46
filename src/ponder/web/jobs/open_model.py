"""A model that is open in a worker."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import ponder
from ponder import formats
from ponder.core.expressions import NOTHING, Premise
from ponder.errors import PonderError, QuestionError
from ponder.web.uploads import Upload


class Bench:
    def __init__(self, source: Upload) -> None:
        self.id = source.id
        self.model = ponder.Model(formats.read_bytes(source.data, source.name))

    @cached_property
    def standing_weight(self) -> float:
        """The logarithm of the weight of the model's own observations and potentials."""
        return self.model.solver.weight(NOTHING).log

    def premise(self, given: Sequence[str]) -> Premise:
        """An error's place would be taken for one in the question, so it names the finding instead."""
        premise = NOTHING
        for text in given:
            try:
                premise = premise.plus(self.model.premise(text))
            except QuestionError as error:
                raise QuestionError(
                    f"in the finding {text[:200]}: {error.message}", hint=error.hint
                ) from None
        return premise

    def blame(self, conflict: Sequence[str], given: Sequence[str]) -> dict[str, Any]:
        """The variables of the findings in conflict, and the request's own texts that hold those findings."""
        variables: list[str] = []
        for finding in conflict:
            with suppress(PonderError):
                variables += self.model.premise(finding).names()
        premises = {text: self.model.premise(text) for text in given}
        guilty = [
            text
            for text, parts in premises.items()
            if any(str(p) in conflict for part in parts for p in part)
        ]
        return {"variables": list(dict.fromkeys(variables)), "given": guilty}
