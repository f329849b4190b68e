"""Runs a part of the kernel suite on the GPU, by itself or under compute-sanitizer."""

import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from tools.gpu_check import programs
from tools.gpu_check.process import Finished, run_until
from tools.gpu_check.results import Json, Outcome, Status

# A fault on the device fails every later test of its process, so the suite runs in parts.
PARTS = 8

# cuBLASLt's kernels are not ours to judge. But memcheck shows what our arguments make them do, and
# initcheck must see what they write.
_OUR_KERNELS = ("--kernel-name", "kns=mxc")
SANITIZER_TOOLS = {
    "memcheck": (),
    "racecheck": _OUR_KERNELS,
    "synccheck": _OUR_KERNELS,
    "initcheck": (),
}
_CLEAN_SUMMARY = re.compile(r"^=+ (ERROR SUMMARY: 0 errors|RACECHECK SUMMARY: 0 hazards)", re.M)
_SANITIZER_CANNOT = re.compile(r"^=+ Error: (Device not supported|Failed to initialize).*", re.M)
_SHOWN_FINDINGS = 60


def run_part(part: int, environment: Mapping[str, str], deadline: float) -> Outcome:
    return judge_tests(*_run([], part, environment, deadline))


def run_sanitized(
    sanitizer: str | None, tool: str, part: int, environment: Mapping[str, str], deadline: float
) -> Outcome:
    if sanitizer is None:
        return Outcome(Status.NOT_RUN, "compute-sanitizer is neither on the PATH nor in $CUDA_HOME")
    # Some tests provoke a CUDA error, and mxc checks every call itself.
    command = [sanitizer, "--tool", tool, "--report-api-errors", "no", *SANITIZER_TOOLS[tool]]
    return judge_sanitized(*_run(command, part, environment, deadline))


def judge_tests(process: Finished, report: Json | None) -> Outcome:
    """`report` is GoogleTest's, if the program lived to write one."""
    ending = f"the suite exited with {process.status}"
    if report is None:
        return Outcome(Status.FAILED, f"{ending} and no report", {"output": process.tail})
    tests = {
        f"{suite['name']}.{test['name']}": test
        for suite in report["testsuites"]
        for test in suite["testsuite"]
        if test["status"] == "RUN"
    }
    failed = {
        name: test["failures"][0]["failure"] for name, test in tests.items() if "failures" in test
    }
    skipped = {
        name: "".join(each["message"] for each in test.get("skipped", []))
        for name, test in tests.items()
        if test["result"] == "SKIPPED"
    }
    figures = {"tests": len(tests), "failed": failed, "skipped": skipped}
    if failed:
        return Outcome(Status.FAILED, f"{len(failed)} of {len(tests)} tests failed", figures)
    if process.status != 0:
        return Outcome(Status.FAILED, ending, figures | {"output": process.tail})
    if len(skipped) == len(tests):
        return Outcome(Status.NOT_RUN, "the suite ran no test", figures)
    return Outcome(Status.PASSED, figures=figures)


def judge_sanitized(process: Finished, report: Json | None) -> Outcome:
    if refusal := _SANITIZER_CANNOT.search(process.output):
        return Outcome(Status.NOT_RUN, f"compute-sanitizer: {refusal[0].lstrip('= ')}")
    outcome = judge_tests(process, report)
    if outcome.status is Status.NOT_RUN or _CLEAN_SUMMARY.search(process.output):
        return outcome
    findings = [line for line in process.output.splitlines() if line.startswith("=========")]
    figures = outcome.figures | {"findings": findings[:-1][:_SHOWN_FINDINGS] + findings[-1:]}
    return Outcome(Status.FAILED, "compute-sanitizer gave no clean summary", figures)


def _run(
    wrapper: Sequence[str], part: int, environment: Mapping[str, str], deadline: float
) -> tuple[Finished, Json | None]:
    shard = {"GTEST_TOTAL_SHARDS": str(PARTS), "GTEST_SHARD_INDEX": str(part)}
    with tempfile.TemporaryDirectory(prefix="mxc-gpu-check-") as folder:
        path = Path(folder, "report.json")
        command = [*wrapper, programs.KERNEL_SUITE, f"--gtest_output=json:{path}"]
        process = run_until(deadline, command, {**environment, **shard})
        return process, json.loads(path.read_text(errors="replace")) if path.exists() else None
