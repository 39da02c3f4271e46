"""Models to and from files, tables and other libraries."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Self

from ponder import formats
from ponder.api.core import Core
from ponder.core.expressions import Is, State


class Files(Core):
    def save(self, path: str | os.PathLike[str], format: str | None = None) -> list[str]:
        """Write the model as `.prob`, `.bif`, `.xmlbif`, `.net`, `.xdsl` or `.uai`, gzipped if `.gz` follows.

        If the format cannot hold the model, this raises `ModelError` and writes nothing. It returns notices
        of what other programs will see differently.
        """
        return formats.write(self.spec, path, format)

    @property
    def saved_findings(self) -> dict[str, State]:
        """The findings that came with the file. They hold only where they are passed as `given`."""
        return dict(self.spec.saved_findings)

    def with_saved_findings(self) -> Self:
        """A model in which the file's saved findings hold in every question."""
        found = tuple(Is(name, (state,)) for name, state in self.spec.saved_findings.items())
        observations = self.spec.observations + found
        return type(self)(self.spec.edited(observations=observations, saved_findings={})) if found else self

    @classmethod
    def from_tables(
        cls,
        tables: Mapping[Any, Any] | Iterable[Any],
        states: Mapping[str, Iterable[Any]] | None = None,
        parents: Mapping[str, Iterable[str]] | None = None,
        name: str = "",
    ) -> Self:
        """A Bayesian network from a table for each variable.

        A key of `tables` is a name, or `"wet | rain, sprinkler"` to give the parents too. A table is:

        - an array or nested lists, with an axis for each parent and then one for the variable, whose states
          are those in `states`, or else 0, 1, ...;
        - a dictionary from state to probability, or from the parents' states to such a row;
        - a data frame with a column for each parent, and then either one for the variable and one of
          probabilities, or one for each state;
        - `{"table": ..., "states": [...], "parents": [...]}`.

        `tables` may also be a list of data frames that each end in the variable and its probability.
        """
        from ponder.formats.tables import from_tables

        return cls(from_tables(tables, states, parents, name))

    @classmethod
    def from_pgmpy(cls, model: Any) -> Self:
        """A copy of a discrete Bayesian or Markov network of pgmpy."""
        from ponder.formats.peers import from_pgmpy

        return cls(from_pgmpy(model))

    @classmethod
    def from_pyagrum(cls, model: Any) -> Self:
        """A copy of a `BayesNet`, `InfluenceDiagram` or `MarkovRandomField` of pyAgrum."""
        from ponder.formats.peers import from_pyagrum

        return cls(from_pyagrum(model))
