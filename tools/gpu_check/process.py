"""Runs a program until a deadline."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_TAIL_CHARACTERS = 4000


@dataclass(frozen=True)
class Finished:
    status: int
    output: str
    """Standard output and standard error together."""

    @property
    def tail(self) -> str:
        return self.output[-_TAIL_CHARACTERS:]


def run_until(
    deadline: float, command: Sequence[object], environment: Mapping[str, str]
) -> Finished:
    """Raises a TimeoutError at `deadline`, on the monotonic clock.

    However it ends, so do the program's own children, which would hold on to the GPU.
    """
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment,
            process_group=0,
        )
        try:
            status = process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired as error:
            raise TimeoutError from error
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(0)
        return Finished(status, log.read())
