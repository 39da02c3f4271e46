"""The procedure as the server sees it: consent, comprehension, then the trials in order.

A browser learns only what is on its screens: no pond's name or category, no right answer, and the
completion address only at the end.
"""

from __future__ import annotations

import hashlib
import random
import re
from collections.abc import Mapping, Sequence
from sqlite3 import Row

import numpy as np

from ponder.api.ponds import region
from ponder.study.design.folder import Study
from ponder.study.design.places import gold_places
from ponder.study.design.ponds import PAIRS, Pair, Pond, catch_pair, pond_picture
from ponder.study.store import Conflict, PlannedTrial, Recruitment, ResponseStore, TurnedAway

# What a recruiter leaves in a link that it has not filled in, such as {{%PROLIFIC_PID%}} or %SURVEY_CODE%.
_UNFILLED = re.compile(r"\{.*\}|^(%.*%|\[.*\]|<.*>|\s*)$")


class Sessions:
    def __init__(self, study: Study, store: ResponseStore) -> None:
        self._study = study
        self._settings = study.settings
        self._rules = study.settings["recruitment"]
        self._store = store
        self._random = random.SystemRandom()
        self._ids = {
            pond.name: store.keep_pond(pond.name, pond.shape, pond.rock.wkt, pond.svg())
            for pond in study.ponds
        }

    def public_settings(self) -> dict[str, object]:
        settings = self._settings
        return {
            **{name: settings[name] for name in ("title", "consent", "texts", "directions")},
            "show_value": settings["design"]["show_value"],
            "return_url": settings["recruitment"]["return_url"],
            "comprehension": [
                {
                    "question": item["question"],
                    "options": item["options"],
                    "ids": [_option_id(item["question"], option) for option in item["options"]],
                }
                for item in settings["comprehension"]
            ],
        }

    def check_admission(self, recruitment: Recruitment) -> None:
        self._store.check_admission(self._checked(recruitment), self._rules["max_participants"])

    def enrol(self, secret: str, recruitment: Recruitment) -> None:
        self._store.enrol(secret, self._checked(recruitment), self._plan(), self._rules["max_participants"])

    def _checked(self, given: Recruitment) -> Recruitment:
        """The ids that are usable. Someone whose link was meant to hold an id is never taken to have none."""
        usable = Recruitment(*(None if _UNFILLED.search(value or "") else value for value in given))
        if not usable.recruitment_id and (self._rules["require_id"] or given.recruitment_id is not None):
            raise TurnedAway("no_id")
        return usable

    def _plan(self) -> list[PlannedTrial]:
        questions = [(pond, self._random.choice(PAIRS)) for pond in self._study.rated_ponds]
        if self._settings["design"]["shuffle"]:
            self._random.shuffle(questions)
        questions += [(pond, catch_pair(position)) for position, pond in enumerate(self._study.catch_ponds)]
        return [self._trial(pond, pair) for pond, pair in questions]

    def _trial(self, pond: Pond, pair: Pair) -> PlannedTrial:
        trial = PlannedTrial(self._ids[pond.name], *pair)
        if not self._study.gold_shown:
            return trial
        ((x, y),) = gold_places(pond, pair.premise, 1, np.random.default_rng()).tolist()
        return trial._replace(gold_x=x, gold_y=y)

    def state(self, person: Row) -> dict[str, object]:
        """What the page needs to carry on from where this participant is."""
        if not person["passed"]:
            return {"passed": False, "attempts": person["attempts"]}
        plan = self._store.plan(person["id"])
        remaining = [
            {name: trial[name] for name in ("number", "premise", "conclusion")} | {"svg": _picture(trial)}
            for trial in plan
            if trial["response"] is None
        ]
        state: dict[str, object] = {"passed": True, "total": len(plan), "remaining": remaining}
        if not remaining:
            state["completion_url"] = self._rules["completion_url"]
        return state

    def check_comprehension(self, person: Row, attempt: int, choices: Sequence[str] | Sequence[int]) -> None:
        """`choices` are the ids of options. A page of version 1 that is still open sends their positions."""
        questions = self._settings["comprehension"]
        if choices and isinstance(choices[0], int):
            passed = list(choices) == [item["options"].index(item["answer"]) for item in questions]
        else:
            chosen = [
                {option for option in item["options"] if _option_id(item["question"], option) in choices}
                for item in questions
            ]
            if not all(chosen):
                raise Conflict(self._settings["texts"]["changed"])
            passed = chosen == [{item["answer"]} for item in questions]
        self._store.record_attempt(person["id"], attempt if questions else 0, passed)

    def respond(self, person: Row, rating: Mapping[str, int]) -> None:
        if self._settings["comprehension"] and not person["passed"]:
            raise Conflict("Please answer the questions about the introduction first.")
        self._store.record_response(person["id"], **rating)


def _picture(trial: Row) -> str:
    if trial["gold_x"] is None:
        return str(trial["svg"])
    return pond_picture(region(trial["wkt"]), {"gold": (trial["gold_x"], trial["gold_y"])})


def _option_id(question: str, option: str) -> str:
    """A short name for an option that does not depend on the order of options or of questions."""
    return hashlib.sha256(repr((question, option)).encode()).hexdigest()[:8]
