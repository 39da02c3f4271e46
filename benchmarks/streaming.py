"""Time and peak memory of `ponder score` as the file grows to ten million rows."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import psutil
import pyarrow
from pyarrow import csv, parquet

from benchmarks.cases import draw_cases
from benchmarks.questions import load
from benchmarks.timing import SHARED, print_table

BLOCK = 100_000
TARGET = "LVFAILURE"


def write_cases(path, block, count):
    writer = csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter
    with writer(path, block.schema) as file:
        for _ in range(count // BLOCK):
            file.write_table(block)


def scored(cases):
    """The seconds and the megabytes that the command takes."""
    model, out = SHARED / "networks/alarm.bif.gz", cases.with_stem("scores")
    start, peak = perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "ponder", "score", model, cases, TARGET, "-o", out])
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        sleep(0.02)
    assert process.returncode == 0
    return perf_counter() - start, peak / 2**20


def main():
    frame = draw_cases(load("alarm"), BLOCK, 0.2, [TARGET])
    block, rows = pyarrow.Table.from_pandas(frame.reset_index(names="id")), []
    with TemporaryDirectory() as folder:
        for ending, count in (("parquet", 10**5), ("parquet", 10**6), ("parquet", 10**7), ("csv", 10**6)):
            write_cases(cases := Path(folder, f"cases.{ending}"), block, count)
            rows.append([ending, f"{count:,}", *scored(cases)])
    print_table(["File", "Rows", "Seconds", "Peak MB"], rows, "Scoring a file of alarm's cases, 20% blank")


if __name__ == "__main__":
    main()
