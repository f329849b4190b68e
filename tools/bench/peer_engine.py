"""A peer as an engine, in a worker process of its own."""

import contextlib
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor

from tools.bench.engine import Arrays, EngineError, Inference, Workload
from tools.bench.peers import Peer

_WARM_UP_RUNS = 2
_WARM_UP_MS = 400  # A run that is longer streams far more memory than the caches could keep.
_IDLE_WINDOW_SECONDS = 0.05
_IDLE_LOAD = 0.02  # Of one core.
_IDLE_ATTEMPTS = 200

_infer: Inference
"""In a worker, the model that it has loaded."""


def fresh_process() -> ProcessPoolExecutor:
    """One worker that shares no library state with this process."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


class PeerEngine:
    def __init__(self, peer: Peer, workload: Workload, worker: ProcessPoolExecutor) -> None:
        self._peer = peer
        self._worker = worker
        self._warm_up_runs = _WARM_UP_RUNS
        self.call(_load, peer, workload)

    def outputs(self) -> Arrays:
        return self.call(_outputs)

    def median_ms(self, runs: int) -> float:
        milliseconds = self.call(_median_ms, self._warm_up_runs, runs)
        self._warm_up_runs = min(_WARM_UP_RUNS, int(_WARM_UP_MS / milliseconds))
        return milliseconds

    def stop(self) -> None:
        """Frees the peer's memory."""
        self._worker.shutdown()

    def call[*Arguments, Result](
        self, function: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """Runs `function` in the peer's process."""
        try:
            result = self._worker.submit(function, *arguments).result()
            self._worker.submit(_wait_until_idle).result()
        except Exception as error:
            raise EngineError(f"{self._peer.name}: {error}") from error
        return result


@contextlib.contextmanager
def start_peer(peer: Peer, workload: Workload) -> Iterator[PeerEngine]:
    with fresh_process() as worker:
        yield PeerEngine(peer, workload, worker)


def _load(peer: Peer, workload: Workload) -> None:
    global _infer
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Standard output is for the table.
    _infer = peer.load(workload)


def _outputs() -> Arrays:
    return _infer()


def _median_ms(warm_up_runs: int, runs: int) -> float:
    seconds = []
    for _ in range(warm_up_runs + runs):
        start = time.perf_counter()
        _infer()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds[warm_up_runs:])


def _wait_until_idle() -> None:
    """Thread pools spin for a while after their last task, which would slow the next engine."""
    for _ in range(_IDLE_ATTEMPTS):
        start = time.process_time()
        time.sleep(_IDLE_WINDOW_SECONDS)
        if time.process_time() - start < _IDLE_LOAD * _IDLE_WINDOW_SECONDS:
            return
    raise TimeoutError("its threads keep spinning between runs; is OMP_WAIT_POLICY set to active?")
