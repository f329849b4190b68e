"""The tasks of each stage, the most telling first, and how a stage spends its time."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tools.gpu_check import suite
from tools.gpu_check.machine import Python, find_sanitizer
from tools.gpu_check.process import run_until
from tools.gpu_check.results import Outcome, Status
from tools.models import catalog
from tools.models.variants import Exporter

STAGES = ("kernels", "sanitizer", "models", "benchmark")

# A published file has to be downloaded.
MODELS = [
    model.name
    for model in catalog.MODELS.values()
    if model.usual_variants[0].exporter is not Exporter.PUBLISHED
]
PRECISIONS = ("fp16", "fp32", "int8", "bf16", "tf32")
_TIMED_PRECISIONS = ("fp16", "fp32")
_ONNX_RUNTIME_PROVIDERS = ("CUDAExecutionProvider", "TensorrtExecutionProvider")

_OUT_OF_TIME = Outcome(Status.NOT_RUN, "the stage's time ran out; run it again to go on")
TOO_LONG = Outcome(Status.NOT_RUN, "it took all of the stage's time: it hangs, or needs --minutes")


@dataclass(frozen=True)
class Setup:
    environment: dict[str, str]
    rehearsal: bool
    python: Python | None
    no_device: str | None
    no_python: str | None
    """These two say why the machine has none."""


@dataclass(frozen=True)
class Task:
    name: str
    run: Callable[[float], Outcome]
    """Raises a TimeoutError at this deadline."""
    model: str | None = None
    precision: str | None = None


def tasks_of(stage: str, setup: Setup) -> list[Task]:
    makers = {
        "kernels": _kernel_tasks,
        "sanitizer": _sanitizer_tasks,
        "models": _model_tasks,
        "benchmark": _benchmark_tasks,
    }
    return list(makers[stage](setup))


def obstacle_to(stage: str, setup: Setup) -> str | None:
    if stage == "sanitizer" and setup.rehearsal:
        return "compute-sanitizer needs a GPU"
    return setup.no_device or (setup.no_python if stage in ("models", "benchmark") else None)


def run_tasks(tasks: Sequence[Task], deadline: float) -> Iterator[tuple[Task, Outcome]]:
    for task in tasks:
        try:
            outcome = task.run(deadline) if time.monotonic() < deadline else _OUT_OF_TIME
        except TimeoutError:
            outcome = TOO_LONG if task is tasks[0] else _OUT_OF_TIME
        except OSError as error:
            outcome = Outcome(Status.NOT_RUN, str(error))
        yield task, outcome


def _part_name(part: int) -> str:
    return f"part {part + 1} of {suite.PARTS}"


def _kernel_tasks(setup: Setup) -> Iterator[Task]:
    for part in range(suite.PARTS):
        yield Task(_part_name(part), partial(suite.run_part, part, setup.environment))


def _sanitizer_tasks(setup: Setup) -> Iterator[Task]:
    """All of memcheck comes first; the other tools then share what time is left."""
    first, *others = suite.SANITIZER_TOOLS
    parts = range(suite.PARTS)
    sanitizer = find_sanitizer()
    for tools in ([first], others):
        for part, tool in ((part, tool) for part in parts for tool in tools):
            run = partial(suite.run_sanitized, sanitizer, tool, part, setup.environment)
            yield Task(f"{tool}/{_part_name(part)}", run)


def _model_tasks(setup: Setup) -> Iterator[Task]:
    for precision in PRECISIONS:
        for model in MODELS:
            yield _worker_task(setup, "check", model, precision)


def _benchmark_tasks(setup: Setup) -> Iterator[Task]:
    """ONNX Runtime has tasks of its own, since TensorRT takes minutes to build an engine."""
    installed = setup.python.description["onnxruntime_providers"] if setup.python else []
    wanted = ("CPUExecutionProvider",) if setup.rehearsal else _ONNX_RUNTIME_PROVIDERS
    for peer in [[], *([provider] for provider in wanted if provider in installed)]:
        for precision in _TIMED_PRECISIONS:
            for model in MODELS:
                yield _worker_task(setup, "time", model, precision, *peer)


def _worker_task(setup: Setup, verb: str, model: str, precision: str, *peer: str) -> Task:
    def run(deadline: float) -> Outcome:
        assert setup.python, "obstacle_to says when there is none"
        # The worker's own temporary files go with the folder, even if it is killed.
        with tempfile.TemporaryDirectory(prefix="mxc-gpu-check-") as folder:
            path = Path(folder, "outcome.json")
            command = [setup.python.executable, "-m", "tools.gpu_check.worker", verb]
            command += [model, precision, *peer, f"--outcome={path}"]
            command += ["--rehearse"] if setup.rehearsal else []
            process = run_until(deadline, command, setup.environment | {"TMPDIR": folder})
            if path.exists():
                return Outcome.from_json(json.loads(path.read_text()))
        reason = f"its process exited with {process.status}"
        return Outcome(Status.FAILED, reason, {"output": process.tail})

    return Task("/".join((model, precision, *peer)), run, model, precision)
