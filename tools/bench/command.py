"""Calls mxc's command line."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.bench.engine import EngineError


@dataclass(frozen=True)
class Mxc:
    executable: Path
    instruction_set: str | None = None
    """Of its CPU kernels, in place of the best."""

    def call(self, command: str, *arguments: object) -> str:
        """Returns standard output. Any status but 0 is an EngineError."""
        return self._run(f"mxc {command}", self.executable, command, *arguments)

    def report(self, command: str, *arguments: object) -> dict[str, Any]:
        return dict(json.loads(self.call(command, *arguments, "--json")))

    def passes(self, model: Path, level: int) -> dict[str, bool]:
        """The level's passes, and whether each changes the model, by the mxc-opt beside mxc."""

        def optimize(*options: str) -> Any:
            output = self._run("mxc-opt", self.executable.with_name("mxc-opt"), model, *options)
            return json.loads(output)["modules"][0]

        fires: dict[str, bool] = {}
        before = optimize("--json")["ir"]
        for snapshot in optimize("--json", f"-O{level}", "--print-after-all")["after"]:
            fires[snapshot["pass"]] = fires.get(snapshot["pass"]) or snapshot["ir"] != before
            before = snapshot["ir"]
        return fires

    def _run(self, name: str, *words: object) -> str:
        limit = {"MXC_CPU_ISA": self.instruction_set} if self.instruction_set else {}
        line = list(map(str, words))
        process = subprocess.run(line, capture_output=True, text=True, env=os.environ | limit)
        if process.returncode != 0:
            raise EngineError(f"{name} exited with {process.returncode}: {process.stderr}")
        return process.stdout
