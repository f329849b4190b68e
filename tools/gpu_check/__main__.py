"""Reads the options, and runs the stages."""

import argparse
import math
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import tools.gpu_check
from tools.bench.machine import describe_cpu
from tools.gpu_check import machine, programs
from tools.gpu_check.bundle import BundleError, write_bundle
from tools.gpu_check.results import NOT_YET, Outcome, Results, Status, overall, write_json
from tools.gpu_check.stages import (
    MODELS,
    PRECISIONS,
    STAGES,
    TOO_LONG,
    Setup,
    Task,
    obstacle_to,
    run_tasks,
    tasks_of,
)
from tools.gpu_check.targets import judge_targets

_BAD_USAGE = 2
_EXIT_STATUSES = {Status.PASSED: 0, Status.FAILED: 1, Status.NOT_RUN: 3, Status.INCOMPLETE: 3}
_SHOWN_REASONS = 3


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="gpu-check",
        description=tools.gpu_check.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("stages", nargs="*", choices=STAGES, metavar="STAGE", help="default all")
    add("-o", "--output", type=Path, default="gpu-check.json", help="default %(default)s")
    add("--python", help="one with PyTorch for CUDA; default this one, or else the PATH's python3")
    add("--minutes", type=float, default=9, metavar="N", help="for each stage; default %(default)s")
    add("--models", nargs="+", choices=MODELS, default=MODELS, metavar="MODEL", help="%(choices)s")
    add("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS, help="default all")
    add("--again", action="store_true", help="repeat the tasks that have passed or failed")
    add("--rehearse", action="store_true", help="tiny models, the emulator and PyTorch on the CPU")
    add("--bundle", type=Path, metavar="FILE", help="only pack all this as a .tar.gz")
    options = parser.parse_args()
    if not 0 < options.minutes < math.inf:
        parser.error("--minutes must be positive")
    written = options.bundle or options.output
    if written.is_dir() or not written.parent.is_dir():
        parser.error(f"{written} is no place for a file")
    options.stages = [stage for stage in STAGES if stage in (options.stages or STAGES)]
    return options


def _examine_machine(options: argparse.Namespace) -> tuple[Setup, str | None]:
    """Also returns the device's name. Even the kernel suite may need PyTorch's cuBLASLt."""
    environment = machine.environment_for(rehearsal=options.rehearse)
    python = device = no_python = no_device = None
    try:
        python = machine.find_python(options.python, environment, rehearsal=options.rehearse)
    except machine.LackingError as lack:
        no_python = str(lack)
    machine.offer_cublas(environment, python)
    try:
        device = machine.find_device(environment)
    except machine.LackingError as lack:
        no_device = str(lack)
    return Setup(environment, options.rehearse, python, no_device, no_python), device


def _is_chosen(task: Task, options: argparse.Namespace) -> bool:
    return not task.model or (task.model in options.models and task.precision in options.precisions)


def _save(results: Results, path: Path) -> None:
    write_json(path, results.to_json() | {"targets": judge_targets(results.stages["benchmark"])})


def _run_stage(
    stage: str, setup: Setup, results: Results, options: argparse.Namespace, deadline: float
) -> list[Status]:
    """Returns the status of each chosen task."""
    outcomes = results.stages[stage]
    chosen = [task for task in tasks_of(stage, setup) if _is_chosen(task, options)]
    pending = [
        task for task in chosen if options.again or outcomes[task.name].status is Status.NOT_RUN
    ]
    pending.sort(key=lambda task: outcomes[task.name] == TOO_LONG)  # It must not block the others.
    if obstacle := obstacle_to(stage, setup):
        outcomes |= {task.name: Outcome(Status.NOT_RUN, obstacle) for task in pending}
    else:
        for task, outcome in run_tasks(pending, deadline):
            print(f"{stage}: {task.name}: {outcome.status}", file=sys.stderr, flush=True)
            outcomes[task.name] = outcome
            _save(results, options.output)
    _save(results, options.output)
    return [outcomes[task.name].status for task in chosen]


def _print_summary(results: Results, path: Path) -> None:
    print(f"device: {results.subject['device'] or 'none'}")
    if results.subject["rehearsal"]:
        print("a rehearsal: it times nothing, and shows nothing about a GPU")
    for stage, outcomes in results.stages.items():
        counts = Counter(outcome.status for outcome in outcomes.values())
        tally = ", ".join(f"{count} {status}" for status, count in counts.items())
        print(f"{stage}: {results.status_of(stage)} ({tally})")
        for reason in results.reasons_of(stage)[:_SHOWN_REASONS]:
            print(f"  {reason}")
    for name, target in judge_targets(results.stages["benchmark"]).items():
        if target.get("met") is not None:
            verdict = "meets" if target["met"] else "MISSES"
            print(f"{name}: {target['value']:.3f}, which {verdict} the target for an H100")
    print(f"results: {path}")


def _check(options: argparse.Namespace) -> int:
    start = time.monotonic()
    setup, device = _examine_machine(options)
    subject = {"build": programs.digest(), "device": device, "rehearsal": options.rehearse}
    try:
        results = Results.resume(options.output, subject)
    except ValueError as error:
        print(f"error: {error}; choose another file with -o", file=sys.stderr)
        return _BAD_USAGE
    results.machine["cpu"] = str(describe_cpu())
    results.machine |= setup.python.description if setup.python else {}
    for stage in STAGES:
        tasks = {task.name: NOT_YET for task in tasks_of(stage, setup)}
        results.stages[stage] = tasks | results.stages.get(stage, {})

    statuses = []
    for stage in options.stages:
        statuses += _run_stage(stage, setup, results, options, start + 60 * options.minutes)
        start = time.monotonic()
    _print_summary(results, options.output)
    return _EXIT_STATUSES[overall(statuses)]


def main() -> int:
    options = _parse_options()
    # Unwinding ends the task's processes, and removes its files.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        if not options.bundle:
            return _check(options)
        write_bundle(options.bundle)
    except (BundleError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return _EXIT_STATUSES[Status.NOT_RUN]
    print(f"{options.bundle}: {options.bundle.stat().st_size / 1e6:.1f} MB")
    return 0


if __name__ == "__main__":
    sys.exit(main())
