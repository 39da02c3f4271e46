"""Worker processes. A thread in a compiled loop cannot be stopped; a process can be killed and replaced."""

from __future__ import annotations

import asyncio
import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ctypes import c_bool
from multiprocessing import resource_tracker
from multiprocessing.process import BaseProcess
from types import FrameType

import psutil

from ponder.errors import PonderError, TooLarge
from ponder.limits import ABANDONED_SECONDS, MAX_WAITING, MAX_WORKERS, WORKER_BYTES
from ponder.runtime.memory import show_size
from ponder.web.replies import Busy, Disconnected, Failure, Reply
from ponder.web.worker import WorkerJob, work

IsAbandoned = Callable[[], Awaitable[bool]]

_POLL_SECONDS = 0.05
_SHORT_WAIT_SECONDS = 0.25
_LIMIT_HINT = "ask at the command line, or raise the limit when you start ponder serve"


def _start_deaf(process: BaseProcess) -> None:
    """Ctrl-C reaches the workers too. One that is born with it blocked is not interrupted in its imports."""
    if sys.platform == "win32":
        return process.start()
    resource_tracker.ensure_running()  # starting that would unblock the signal
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class _Worker:
    def __init__(self, memory: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, far_end = context.Pipe()
        self.warm = context.RawValue(c_bool)
        self.process = context.Process(target=work, args=(far_end, memory, self.warm), daemon=True)
        _start_deaf(self.process)
        far_end.close()
        self.open_models: list[str] = []

    def holds(self, job: WorkerJob) -> bool:
        return job.source is not None and job.source.id in self.open_models

    def exchange(self, job: WorkerJob) -> Reply:
        """Blocks until the reply comes or the process ends."""
        if job.source and self.holds(job):
            job = job._replace(source=job.source._replace(data=b""))
        try:
            self.connection.send(job)
            reply, self.open_models = self.connection.recv()
        except (EOFError, OSError):
            self.kill()
            return Reply.refusing(Failure("the worker process ended before it answered", hint="try again"))
        return reply

    def memory(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self.process.pid).memory_info().rss
        return 0

    def kill(self) -> None:
        self.process.kill()
        self.process.join(timeout=5)


class Pool:
    """Runs each job in a worker, and kills the worker if the job is abandoned or passes a limit.

    The engine plans within `memory`; watching the process catches whatever else grows.
    """

    def __init__(self, seconds: float, memory: int) -> None:
        self.seconds = seconds
        self.memory = memory
        self.workers: list[_Worker] = []
        self._busy: dict[_Worker, asyncio.Future[Reply]] = {}
        self._slots = asyncio.Semaphore(MAX_WORKERS)
        self._requests = 0
        self._is_stopping = False
        self._threads = ThreadPoolExecutor(MAX_WORKERS)

    @property
    def is_warm(self) -> bool:
        return any(worker.warm.value for worker in self.workers)

    def start(self) -> None:
        self.workers = [_Worker(self.memory)]
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._stop_on(number)

    def _stop_on(self, number: int) -> None:
        """The server's own handler waits for the requests at work, and then cancels them with tracebacks."""

        def stop(number: int, frame: FrameType | None) -> None:
            self._is_stopping = True
            if callable(handler):
                handler(number, frame)

        handler = signal.signal(number, stop)

    def _refuse_if_stopping(self) -> None:
        if self._is_stopping:
            raise Disconnected("the server is stopping")

    def close(self) -> None:
        for worker in self.workers:
            worker.kill()
        self._threads.shutdown()

    async def run(self, job: WorkerJob, is_abandoned: IsAbandoned) -> Reply:
        if self._requests >= MAX_WORKERS + MAX_WAITING:
            raise Busy("too many requests are waiting", hint="try again in a moment")
        self._requests += 1
        try:
            async with self._slots:
                await self._let_holder_finish(job)
                self._refuse_if_stopping()
                if await is_abandoned():
                    raise PonderError("the request was abandoned")
                return await self._run_on(self._idle_worker(job), job, is_abandoned)
        finally:
            self._requests -= 1

    async def _let_holder_finish(self, job: WorkerJob) -> None:
        """A short wait for the worker that has the model open is cheaper than opening it in another."""
        holders = [worker for worker in self.workers if worker.holds(job)]
        if holders and all(worker in self._busy for worker in holders):
            replies = [self._busy[worker] for worker in holders]
            await asyncio.wait(replies, timeout=_SHORT_WAIT_SECONDS, return_when=asyncio.FIRST_COMPLETED)

    def _idle_worker(self, job: WorkerJob) -> _Worker:
        """One that has the model open if possible, else the oldest, whose kernels are the warmest."""
        self.workers = [
            worker for worker in self.workers if worker in self._busy or worker.process.is_alive()
        ]
        if len(self._busy) == len(self.workers):
            self.workers.append(_Worker(self.memory))
        return max(
            (worker for worker in self.workers if worker not in self._busy), key=lambda w: w.holds(job)
        )

    def _keep_a_spare(self) -> None:
        if len(self._busy) == len(self.workers) < MAX_WORKERS:
            self.workers.append(_Worker(self.memory))

    async def _run_on(self, worker: _Worker, job: WorkerJob, is_abandoned: IsAbandoned) -> Reply:
        reply = asyncio.get_running_loop().run_in_executor(self._threads, worker.exchange, job)
        self._busy[worker] = reply
        started = last_wanted = time.monotonic()
        try:
            while not (await asyncio.wait([reply], timeout=_POLL_SECONDS))[0]:
                now = time.monotonic()
                if not worker.warm.value:  # to kill it now would only start its imports and compiling again
                    started = last_wanted = now
                elif not await is_abandoned():
                    last_wanted = now
                self._check(worker, running=now - started, unwanted=now - last_wanted)
            return reply.result()
        finally:
            if not reply.done():
                worker.kill()
            del self._busy[worker]

    def _check(self, worker: _Worker, running: float, unwanted: float) -> None:
        self._refuse_if_stopping()
        if unwanted > ABANDONED_SECONDS:
            raise PonderError("the request was abandoned")
        if running > self.seconds:
            raise TooLarge(f"the work was stopped at the limit of {self.seconds:g} seconds", hint=_LIMIT_HINT)
        if worker.memory() > self.memory + WORKER_BYTES:
            raise TooLarge(f"the work was stopped at the limit of {show_size(self.memory)}", hint=_LIMIT_HINT)
        if running > _SHORT_WAIT_SECONDS:
            self._keep_a_spare()
