"""The procedure as the server sees it: consent, comprehension, then the trials in order.

A browser learns only what is on its screens: no pond's name or category, no right answer, and the
completion address only at the end.
"""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from sqlite3 import Row

from ponder.study.design.folder import Study
from ponder.study.design.ponds import PAIRS, Pair, catch_pair
from ponder.study.store import Conflict, Recruitment, ResponseStore


class Sessions:
    def __init__(self, study: Study, store: ResponseStore) -> None:
        self._study = study
        self._settings = study.settings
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
            "comprehension": [
                {"question": item["question"], "options": item["options"]}
                for item in settings["comprehension"]
            ],
        }

    def enrol(self, secret: str, recruitment: Recruitment) -> None:
        rules = self._settings["recruitment"]
        if rules["require_id"] and not recruitment.recruitment_id:
            raise Conflict("Please open this study through the link that you were given.")
        self._store.enrol(secret, recruitment, self._plan(), rules["max_participants"])

    def _plan(self) -> list[tuple[int, Pair]]:
        plan = [(self._ids[pond.name], self._random.choice(PAIRS)) for pond in self._study.rated_ponds]
        if self._settings["design"]["shuffle"]:
            self._random.shuffle(plan)
        catches = enumerate(self._study.catch_ponds)
        return plan + [(self._ids[pond.name], catch_pair(position)) for position, pond in catches]

    def state(self, person: Row) -> dict[str, object]:
        """What the page needs to carry on from where this participant is."""
        if not self._may_rate(person):
            return {"passed": False, "attempts": person["attempts"]}
        plan = self._store.plan(person["id"])
        remaining = [
            {name: trial[name] for name in ("number", "svg", "premise", "conclusion")}
            for trial in plan
            if trial["response"] is None
        ]
        state: dict[str, object] = {"passed": True, "total": len(plan), "remaining": remaining}
        if not remaining:
            state["completion_url"] = self._settings["recruitment"]["completion_url"]
        return state

    def _may_rate(self, person: Row) -> bool:
        return bool(person["passed"]) or not self._settings["comprehension"]

    def check_comprehension(self, person: Row, attempt: int, choices: Sequence[int]) -> None:
        right = [item["options"].index(item["answer"]) for item in self._settings["comprehension"]]
        self._store.record_attempt(person["id"], attempt, list(choices) == right)

    def respond(self, person: Row, rating: Mapping[str, int]) -> None:
        if not self._may_rate(person):
            raise Conflict("Please answer the questions about the introduction first.")
        self._store.record_response(person["id"], **rating)
