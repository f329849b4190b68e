"""One format's fuzzer, with the folder that it works in."""

import json
import os
import re
import resource
import subprocess
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

_SANITIZER_OPTIONS = {
    # A tensor that does not fit is refused, as on a small machine. Naming the frames of a stack
    # takes seconds, so that is left to whoever runs a finding by hand.
    "ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=256:symbolize=0:"
    "malloc_context_size=0:quarantine_size_mb=32",
    "UBSAN_OPTIONS": "symbolize=0",
}
_LONGEST_INPUT = 65536
_SHORTEST_ROUND = 10
_STATUS = re.compile(r"^#(\d+): cov: (\d+) ", re.MULTILINE)
_FAULT = re.compile(
    r"^.*(?:finding: |runtime error: |Assertion .* failed|SUMMARY: ).*", re.MULTILINE
)


@dataclass
class Record:
    """What all runs on one corpus add up to."""

    seconds: float = 0
    """Of processor time."""
    executions: int = 0
    edges: int = 0
    """How many branches of the code the corpus takes."""


def _seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Fuzzer:
    program: Path
    folder: Path

    def record(self) -> Record:
        path = self.folder / "record.json"
        return Record(**json.loads(path.read_text())) if path.exists() else Record()

    def run_for(self, seconds: float) -> None:
        """Runs until it has had this much processor time."""
        goal = self.record().seconds + seconds
        share = 1.0
        while (left := goal - self.record().seconds) > 0:
            start = time.monotonic()
            spent = self.run_round(max(round(left / share), _SHORTEST_ROUND))
            share = max(spent / (time.monotonic() - start), 0.5)

    def run_round(self, wall_seconds: int) -> float:
        """Returns the processor time that it took. A finding ends only a child of the fuzzer."""
        for name in ("corpus", "findings"):
            (self.folder / name).mkdir(exist_ok=True)
        before = _seconds_of_children()
        log = self._run(
            *("-fork=1", "-ignore_crashes=1", "-ignore_ooms=1", "-ignore_timeouts=1"),
            f"-max_total_time={wall_seconds}",
            f"-max_len={_LONGEST_INPUT}",
            "-mutate_depth=2",  # Few files survive more changes than that.
            *("-dict=dictionary", "-artifact_prefix=findings/", "corpus", "seeds"),
        ).stderr
        spent = _seconds_of_children() - before
        (self.folder / "log").write_text(log)
        if not (statuses := _STATUS.findall(log)):
            raise RuntimeError(f"{self.program} did not start; see {self.folder / 'log'}")
        executions, edges = map(int, statuses[-1])
        old = self.record()
        new = Record(old.seconds + spent, old.executions + executions, edges)
        (self.folder / "record.json").write_text(json.dumps(asdict(new)))
        return spent

    def findings(self) -> dict[Path, str]:
        """The smallest file for each kind of fault. Files that no longer fail are removed."""
        kinds: dict[str, tuple[Path, str]] = {}
        for path in sorted(self.folder.glob("findings/*"), key=lambda path: path.stat().st_size):
            done = self._run(str(path))
            if done.returncode == 0:
                path.unlink()
                continue
            match = _FAULT.search(done.stderr)
            fault = match[0] if match else f"exit status {done.returncode}"
            place = re.search(r"\w+\.(?:cc|h):\d+", fault)
            kinds.setdefault(place[0] if place else fault, (path, fault))
        return dict(kinds.values())

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        # A process that crashes leaves its temporary files.
        with tempfile.TemporaryDirectory(prefix="mxc-fuzz-") as scratch:
            return subprocess.run(
                [self.program, *arguments],
                cwd=self.folder,
                env=os.environ | _SANITIZER_OPTIONS | {"TMPDIR": scratch},
                capture_output=True,
                text=True,
                errors="backslashreplace",
                check=False,
            )
