import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from ponder import study


@pytest.fixture(scope="session")
def standard(tmp_path_factory):
    """The study that `new` writes. Tests that change anything use `folder`."""
    return study.new(tmp_path_factory.mktemp("study") / "standard")


@pytest.fixture
def folder(standard, tmp_path):
    return shutil.copytree(standard.folder, tmp_path / "study")


@pytest.fixture
def version_1(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "version-1", tmp_path / "version-1")
    with closing(sqlite3.connect(folder / "responses.sqlite")) as database:
        database.executescript((folder / "responses.sql").read_text())
    return folder


@pytest.fixture(scope="session")
def small(standard, tmp_path_factory):
    """Two ponds of each category."""
    folder = shutil.copytree(standard.folder, tmp_path_factory.mktemp("study") / "small")
    for path in folder.glob("ponds/*-[3-9].wkt"):
        path.unlink()
    return study.load(folder)


@pytest.fixture(scope="session")
def jspsych():
    modules = Path(os.environ.get("PONDER_JSPSYCH", Path(__file__).parents[2] / "node_modules"))
    if not (modules / "jspsych").is_dir():
        pytest.skip(f"jsPsych is not installed in {modules}")
    return modules


@pytest.fixture
def start_server(jspsych):
    """Starts `ponder study serve` as a process of its own, and gives it with its `address` and `port`."""
    pytest.importorskip("uvicorn")
    processes = []

    def start(folder, port=0):
        command = [sys.executable, "-m", "ponder", "study", "serve", folder, "--port", port]
        command += ["--jspsych", jspsych]
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
        processes.append(process)
        process.address, process.port = re.search(
            r"(http://127\.0\.0\.1:(\d+)/)", process.stdout.readline()
        ).groups()
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()
