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
        line = [str(self.executable), command, *map(str, arguments)]
        limit = {"MXC_CPU_ISA": self.instruction_set} if self.instruction_set else {}
        process = subprocess.run(line, capture_output=True, text=True, env=os.environ | limit)
        if process.returncode != 0:
            raise EngineError(f"mxc {command} exited with {process.returncode}: {process.stderr}")
        return process.stdout

    def report(self, command: str, *arguments: object) -> dict[str, Any]:
        return dict(json.loads(self.call(command, *arguments, "--json")))
