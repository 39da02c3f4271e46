"""Reading model files, beside pyAgrum reading the same file."""

import gzip
import tempfile
import tracemalloc
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import pyagrum

import ponder
from benchmarks.timing import SHARED, best_times, geometric_mean, print_table
from ponder.core.model import Spec, Table

SMALLEST = 50_000
SHARED_FORMATS = ["bif", "bifxml", "net", "xdsl", "uai"]


def beside_pyagrum(path, rounds):
    """A row of the table, and the ratio."""
    times = best_times(
        {"ponder": partial(ponder.load, path), "peer": partial(pyagrum.loadBN, str(path))}, rounds
    )
    ratio = times["peer"] / times["ponder"]
    milliseconds = [f"{times[who] * 1000:.1f}" for who in ("ponder", "peer")]
    return [path.name, f"{path.stat().st_size / 1000:,.0f}", *milliseconds, f"{ratio:.1f}x"], ratio


def compare(title, paths):
    rows, ratios = zip(*(beside_pyagrum(path, 15 if path.stat().st_size < 300_000 else 3) for path in paths))
    summary = [
        ["geometric mean", "", "", "", f"{geometric_mean(ratios):.1f}x"],
        ["worst", "", "", "", f"{min(ratios):.1f}x"],
    ]
    print_table(["File", "KB", "Ponder ms", "pyAgrum ms", "Ratio"], [*rows, *summary], title)


def rows_of(variable):
    return [
        ", ".join(map(repr, row)) for row in variable.cpd.weights.reshape(-1, len(variable.states)).tolist()
    ]


def as_dsc(spec):
    lines = ['belief network "munin"']
    for v in spec.variables:
        states = ", ".join(f'"{state}"' for state in v.states)
        lines.append(f"node {v.name} {{\n  type : discrete [ {len(v.states)} ] = {{ {states} }};\n}}")
    for v in spec.variables:
        keys = product(*(map(str, range(size)) for size in v.cpd.weights.shape[:-1]))
        lines.append(
            f"probability ( {' | '.join([v.name, ', '.join(v.parents)]) if v.parents else v.name} ) {{"
        )
        lines += [
            f"  ({', '.join(key)}) : {row};" if key else f"  {row};" for key, row in zip(keys, rows_of(v))
        ]
        lines.append("}")
    return "\n".join(lines)


def as_dne(spec):
    lines = ["// ~->[DNET-1]->~", "bnet munin {"]
    for v in spec.variables:
        keys = product(*(spec[parent].states for parent in v.parents))
        rows = "".join(f"\t\t({row}),  // {' '.join(key)}\n" for key, row in zip(keys, rows_of(v)))
        lines += [f"node {v.name} {{", "\tkind = NATURE;", "\tdiscrete = TRUE;"]
        lines += [f"\tstates = ({', '.join(v.states)});", f"\tparents = ({', '.join(v.parents)});"]
        lines += [f"\tprobs = (\n{rows}\t\t);", "\t};"]
    return "\n".join([*lines, "};"])


def save(spec, path):
    """In any format that Ponder reads, even the two that it does not write."""
    if path.suffix in (".dne", ".dsc"):
        path.write_text(as_dne(spec) if path.suffix == ".dne" else as_dsc(spec))
    else:
        ponder.Model(spec).save(path)
    return path


def copies(spec, count):
    return Spec(
        tuple(
            replace(v, name=f"{v.name}_{n}", cpd=Table(tuple(f"{p}_{n}" for p in v.parents), v.cpd.weights))
            for n in range(count)
            for v in spec.variables
        )
    )


def peak_memory(path):
    tracemalloc.start()
    ponder.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def scaling(munin, folder):
    tenfold, rows = copies(munin, 10), []
    for extension in [*SHARED_FORMATS, "dne", "dsc", "prob"]:
        paths = {
            "one": save(munin, folder / f"one.{extension}"),
            "ten": save(tenfold, folder / f"ten.{extension}"),
        }
        times = best_times({size: partial(ponder.load, path) for size, path in paths.items()}, 1)
        rate = paths["one"].stat().st_size / times["one"] / 1e6
        memory = (
            "" if extension == "prob" else f"{peak_memory(paths['ten']) / peak_memory(paths['one']):.1f}x"
        )
        rows.append(
            [
                extension,
                f"{times['one'] * 1000:.0f}",
                f"{rate:.0f}",
                f"{times['ten'] / times['one']:.1f}x",
                memory,
            ]
        )
    print_table(["Format", "munin ms", "MB/s", "Time", "Peak memory"], rows, "Ten times munin")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, paths = Path(name), []
        for packed in sorted((SHARED / "networks").glob("*.bif.gz")):
            data = gzip.decompress(packed.read_bytes())
            if len(data) > SMALLEST:
                paths.append(folder / packed.stem)
                paths[-1].write_bytes(data)
        compare("Loading BIF files over 50 KB", paths)
        munin = ponder.load(folder / "munin.bif").spec
        compare("munin in each format", [save(munin, folder / f"saved.{e}") for e in SHARED_FORMATS])
        scaling(munin, folder)


if __name__ == "__main__":
    main()
