"""Inside a worker process: take a job, run it on its model, send back the reply."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_bool
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import ponder
from ponder.errors import ImpossibleEvidence, PonderError, TooLarge
from ponder.limits import MAX_OPEN_MODELS
from ponder.web.jobs.open_model import Bench
from ponder.web.replies import Failure, Reply
from ponder.web.uploads import Upload


class WorkerJob(NamedTuple):
    """`function(bench, **arguments)`, or `function(**arguments)` if there is no source."""

    function: Callable[..., Any]
    arguments: dict[str, Any]
    source: Upload | None = None


def work(connection: Connection, memory: int, warm: c_bool) -> None:
    """Each reply comes with the ids of the models that are open here, whose bytes need not be sent again."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    threading.Thread(target=_warm_up, args=(warm,), daemon=True).start()
    benches: dict[str, Bench] = {}
    with suppress(EOFError, ConnectionError), ponder.spending(memory=memory):
        while True:
            connection.send((_reply(connection.recv(), benches), list(benches)))


def _warm_up(warm: c_bool) -> None:
    try:
        ponder.warm_up()
    finally:
        warm.value = True


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _reply(job: WorkerJob, benches: dict[str, Bench]) -> Reply:
    try:
        if job.source is None:
            return Reply.of(job.function(**job.arguments))
        bench = _open(job.source, benches)
        try:
            return Reply.of(job.function(bench, **job.arguments))
        except ImpossibleEvidence as error:
            return Reply.refusing(error, **bench.blame(error.conflict, job.arguments.get("given", ())))
    except PonderError as error:
        return Reply.refusing(error)
    except MemoryError:
        return Reply.refusing(TooLarge("the work needs more memory than there is"))
    except Exception as error:
        traceback.print_exc()
        return Reply.refusing(
            Failure(f"Ponder failed with {type(error).__name__}", hint="see the server's log")
        )


def _open(source: Upload, benches: dict[str, Bench]) -> Bench:
    bench = benches[source.id] = benches.pop(source.id) if source.id in benches else Bench(source)
    if len(benches) > MAX_OPEN_MODELS:
        del benches[next(iter(benches))]
    return bench
