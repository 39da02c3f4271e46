"""The least that a backend can be: it lists the worlds of a finite model and adds up their weights."""

import math

from ponder.inference.backend import Backend
from ponder.inference.solutions import Weight
from tests import oracle


class Listing(Backend):
    def cost(self, task):
        return math.prod(len(v.states) for v in self.spec.variables) if self.spec.is_finite else None

    def weight(self, task):
        total = sum(weight for _, weight in oracle.worlds(self.spec, task.premise))
        return Weight.of(task.numbers.convert(total))
