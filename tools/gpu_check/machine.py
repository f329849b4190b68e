"""Finds out what this machine has: a GPU that mxc can use, and a Python for the models."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tools.gpu_check import programs
from tools.gpu_check.results import Json

_PROBE_SECONDS = 120
_CUDA_HOME = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
_SMALLEST_MODEL = "mxir 1\ngraph(%x: f32[4]) {\n  %y = neg %x\n  yield %y\n}\n"


class LackingError(Exception):
    """This machine lacks something. The message says what."""


@dataclass(frozen=True)
class Python:
    executable: str
    description: Json
    """What `tools.gpu_check.worker describe` prints."""


def environment_for(*, rehearsal: bool) -> dict[str, str]:
    """For every program that is started."""
    environment = dict(os.environ)
    chosen = environment.pop("MXC_CUDA_LIBRARY", None)
    if rehearsal:
        environment["MXC_CUDA_LIBRARY"] = chosen or str(programs.EMULATED_LIBRARY)
    _add_path(environment, "PYTHONPATH", programs.ROOT, first=True)
    # Without MXC_REQUIRE_GPU, the kernel suite would skip its tests if it found no GPU.
    return environment | {
        "MXC_REQUIRE_GPU": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "HF_HUB_OFFLINE": "1",
    }


def offer_cublas(environment: dict[str, str], python: Python | None) -> None:
    """Lets a bundle's programs find cuBLASLt: PyTorch's own if it has one, or else CUDA's."""
    folders = python.description["cuda_libraries"] if python else []
    for folder in [*map(Path, folders), _CUDA_HOME / "lib64", _CUDA_HOME / "lib"]:
        if any(folder.glob("libcublasLt.so.*")):
            _add_path(environment, "LD_LIBRARY_PATH", folder)


def find_device(environment: dict[str, str]) -> str:
    """The name of the device on which mxc runs a model of one op."""
    with tempfile.TemporaryDirectory(prefix="mxc-gpu-check-") as folder:
        model = Path(folder, "smallest.mxir")
        model.write_text(_SMALLEST_MODEL)
        command = [str(programs.MXC), "verify", str(model), "--target=cuda", "--json"]
        process = _probe(command, environment)
    if process.returncode not in (0, 1):  # Wrong numbers are for the stages to report.
        raise LackingError(_last_words(process))
    return str(json.loads(process.stdout)["models"][0]["device"])


def find_python(chosen: str | None, environment: dict[str, str], *, rehearsal: bool) -> Python:
    """`chosen`, or else this Python or the PATH's: the first whose PyTorch sees a GPU."""
    candidates = [chosen] if chosen else [sys.executable, shutil.which("python3")]
    reasons = []
    for executable in filter(None, dict.fromkeys(candidates)):
        try:
            process = _probe([executable, "-m", "tools.gpu_check.worker", "describe"], environment)
            if process.returncode != 0:
                raise LackingError(_last_words(process))
            description = json.loads(process.stdout.splitlines()[-1])
            if not (rehearsal or description["gpu"]):
                raise LackingError(f"its PyTorch {description['torch']} sees no GPU")
        except LackingError as lack:
            reasons.append(f"{executable}: {lack}")
        else:
            return Python(executable, description)
    raise LackingError(
        "give --python a Python 3.12 or later with PyTorch for CUDA, transformers and onnx "
        f"({'; '.join(reasons)})"
    )


def find_sanitizer() -> str | None:
    name = "compute-sanitizer"
    return shutil.which(name) or shutil.which(name, path=_CUDA_HOME / "bin")


def _add_path(environment: dict[str, str], name: str, path: Path, *, first: bool = False) -> None:
    parts = [environment.get(name, ""), str(path)]
    environment[name] = os.pathsep.join(filter(None, reversed(parts) if first else parts))


def _probe(command: list[str], environment: dict[str, str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, capture_output=True, text=True, env=environment, timeout=_PROBE_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LackingError(str(error)) from error


def _last_words(process: subprocess.CompletedProcess[str]) -> str:
    lines = process.stderr.strip().splitlines()
    return lines[-1] if lines else f"{process.args[0]} exited with {process.returncode}"
