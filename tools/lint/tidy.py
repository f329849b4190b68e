"""Runs clang-tidy on the files that have not yet passed with their present contents."""

import hashlib
import json
import os
import shlex
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from tools.lint.sources import change_ranks, with_headers


class Outcome(Enum):
    CACHED = auto()
    PASSED = auto()
    FAILED = auto()
    REMAINING = auto()


type _Entry = dict[str, str]

# These use the library as a product would, and so are built apart from it.
_CLIENTS = ("examples", "test/package", "tools/call_cost")
_PUBLIC_HEADERS = Path("api/include")
# The first needs a header that is installed only for a benchmark, and the second needs nvcc.
_UNCHECKABLE = {Path("tools/call_cost/onnx_runtime.c"), Path("examples/plugin/normalize.cu")}


def _compiler_of(entry: _Entry) -> str:
    return shlex.split(entry["command"])[0]


def _read_database(build: Path) -> list[_Entry]:
    """Without nvcc's commands, which clang cannot read: the emulator builds the same files."""
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    return [entry for entry in entries if Path(_compiler_of(entry)).name != "nvcc"]


def tidy_command(build: Path) -> tuple[str, ...]:
    """clang-tidy, set up for commands that were meant for GCC."""
    compiler = _compiler_of(_read_database(build)[0])
    # omp.h comes with the compiler. Warnings are left to the compiler too, hence -w.
    headers = subprocess.check_output([compiler, "-print-file-name=include"], text=True).strip()
    return ("clang-tidy", "--quiet", "--extra-arg=-w", f"--extra-arg=-idirafter{headers}")


@dataclass(frozen=True)
class Tidy:
    root: Path
    build: Path  # Holds compile_commands.json.
    cache: Path  # Holds an empty file for each pass, named after all that it depended on.
    command: tuple[str, ...]

    def check(self, files: list[Path], seconds: float | None = None) -> Counter[Outcome]:
        """Takes the most recently changed files first, and stops after `seconds`."""
        deadline = None if seconds is None else time.monotonic() + seconds
        files = [file for file in files if file not in _UNCHECKABLE]
        entries = self._entries(files)
        version = subprocess.check_output([self.command[0], "--version"], text=True).splitlines()
        # The other lines name the host's CPU.
        release = "".join(line for line in version if "version" in line)
        self.cache.mkdir(parents=True, exist_ok=True)

        def check_one(file: Path) -> Outcome:
            if file not in entries:
                print(f"{file}: no CMake target builds this file", flush=True)
                return Outcome.FAILED
            mark = self.cache / self._fingerprint(file, release, entries[file])
            if mark.exists():
                return Outcome.CACHED
            outcome = self._run(file, entries[file], deadline)
            if outcome is Outcome.PASSED:
                mark.touch()
            return outcome

        ranks = change_ranks(self.root)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return Counter(pool.map(check_one, sorted(files, key=lambda f: ranks.get(f, 0))))

    def _entries(self, files: list[Path]) -> dict[Path, _Entry]:
        """One for each file, however many targets build it."""
        database = _read_database(self.build)
        clients = [file for file in files if any(map(file.is_relative_to, _CLIENTS))]
        return {file: self._client_entry(_compiler_of(database[0]), file) for file in clients} | {
            Path(entry["file"]).relative_to(self.root): entry
            for entry in database
            if Path(entry["file"]).is_relative_to(self.root)
        }

    def _client_entry(self, compiler: str, file: Path) -> _Entry:
        language = ["-xc", "-std=gnu99"] if file.suffix == ".c" else ["-std=c++17"]
        words = [compiler, *language, "-I.", f"-isystem{_PUBLIC_HEADERS}", "-c", str(file)]
        return {"directory": str(self.root), "file": str(file), "command": shlex.join(words)}

    def _fingerprint(self, file: Path, release: str, entry: _Entry) -> str:
        # With the checkout's path taken out, every clone shares the cache.
        command = entry["command"].replace(str(self.root), ".")
        settings = {folder / ".clang-tidy" for folder in file.parents}
        digest = hashlib.sha256(repr((release, command, self.command)).encode())
        for path in sorted(with_headers(self.root, file) | settings):
            if (self.root / path).is_file():
                digest.update(repr((str(path), (self.root / path).read_bytes())).encode())
        return digest.hexdigest()

    def _run(self, file: Path, entry: _Entry, deadline: float | None) -> Outcome:
        timeout = None if deadline is None else deadline - time.monotonic()
        if timeout is not None and timeout <= 0:
            return Outcome.REMAINING
        # Given the whole database, clang-tidy would run every command that it has for the file.
        with tempfile.TemporaryDirectory(prefix="mxc-tidy-") as database:
            Path(database, "compile_commands.json").write_text(json.dumps([entry]))
            command = [*self.command, "-p", database, str(file)]
            try:
                run = subprocess.run(
                    command, cwd=self.root, capture_output=True, text=True, timeout=timeout
                )
            except subprocess.TimeoutExpired:
                return Outcome.REMAINING
        if run.returncode != 0:
            print(run.stdout or run.stderr, end="", flush=True)
            return Outcome.FAILED
        return Outcome.PASSED
