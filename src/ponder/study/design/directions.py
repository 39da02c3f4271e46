"""The questions put about a pond, and their conversion to the canonical one."""

from typing import NamedTuple

COMPASS = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}
OPPOSITE = {"north": "south", "east": "west", "south": "north", "west": "east"}


class Pair(NamedTuple):
    """Blue is `premise` of gold. How likely is it that blue is `conclusion` of gold?"""

    premise: str
    conclusion: str

    @property
    def is_catch(self) -> bool:
        return self.conclusion == OPPOSITE[self.premise]

    @property
    def is_reversed(self) -> bool:
        """Whether the answer is one minus the canonical P(north | east).

        Reversing the conclusion takes the complement, reversing both swaps the beetles, and by Bayes' rule
        premise and conclusion may trade places.
        """
        return sum(COMPASS[self.premise]) != sum(COMPASS[self.conclusion])


PAIRS = tuple(Pair(one, other) for one in COMPASS for other in COMPASS if other not in (one, OPPOSITE[one]))
QUESTIONS = PAIRS + tuple(Pair(one, other) for one, other in OPPOSITE.items())
CATCH_PAIRS = (Pair("east", "west"), Pair("north", "south"))


def catch_pair(position: int) -> Pair:
    """Catch ponds take the two axes in turn."""
    return CATCH_PAIRS[position % len(CATCH_PAIRS)]
