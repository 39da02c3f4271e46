"""`ponder serve` as a process of its own, for the tests and the benchmark."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

import httpx


class Server(NamedTuple):
    address: str
    port: int
    pid: int

    def wait_until_warm(self):
        """A worker that is compiling is slow, and no limit ends it. In a fresh checkout that takes
        minutes."""
        while not httpx.get(self.address + "api/start", timeout=120, trust_env=False).json()["warm"]:
            time.sleep(0.1)


@contextmanager
def workbench(*options, port=0):
    command = [sys.executable, "-m", "ponder", "serve", *map(str, options), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            found = re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())
            yield Server(found[0], int(found[1]), process.pid)
        finally:
            process.terminate()
