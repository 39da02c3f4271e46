"""The UAI format. It has no names, so they follow the last table as comments, which solvers never reach."""

from __future__ import annotations

from ponder.core.model import Spec
from ponder.formats.plain_tables import Format, floats, nodes_of
from ponder.formats.tokens import quoted
from ponder.formats.uai import ROUNDING
from ponder.formats.writers.names import annotation, rows_of

_FORMAT = Format("UAI", potentials=True, rounding=ROUNDING)


def write(spec: Spec, notices: list[str]) -> str:
    nodes = nodes_of(spec, _FORMAT, notices)
    number = {node.name: index for index, node in enumerate(nodes)}
    tables = [((*node.parents, node.name), node.table) for node in nodes if node.table is not None]
    is_directed = len(tables) == len(nodes) and not spec.potentials
    tables += [(factor.names, floats("a factor", factor.weights, _FORMAT)) for factor in spec.potentials]
    lines = [
        "BAYES" if is_directed else "MARKOV",
        str(len(nodes)),
        " ".join(str(len(n.states)) for n in nodes),
    ]
    lines.append(str(len(tables)))
    lines += (" ".join(map(str, (len(names), *map(number.get, names)))) for names, _ in tables)
    for _, table in tables:
        lines += ["", str(table.size), *(f" {row}" for row in rows_of(table))]
    comments = []
    for index, node in enumerate(nodes):
        states = list(map(str, node.states))
        if node.name != f"x{index}" or states != list(map(str, range(len(states)))):
            node.alias_of = node.name, states
        if extra := annotation(node):
            comments.append(f"# ponder x{index} {extra}")
    if comments:
        notices.append("UAI has no names; other programs will see numbers, and Ponder reads back the names")
        lines += ["", f"# ponder model {quoted(spec.name)}", *comments]
    return "\n".join(lines) + "\n"
