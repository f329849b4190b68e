"""gpu-check never counts as passed what did not run, and its own code works without a GPU."""

import json
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

from tools.bench.command import Mxc
from tools.gpu_check import bundle, programs, stages, suite
from tools.gpu_check.process import Finished, run_until
from tools.gpu_check.results import Outcome, Results, Status, overall, write_json
from tools.gpu_check.targets import judge_targets
from tools.gpu_check.worker import correctness, exports

PASSED, FAILED, NOT_RUN = Status.PASSED, Status.FAILED, Status.NOT_RUN
SUBJECT = {"build": "a", "device": "cuda (H100)", "rehearsal": False}
CLEAN = "========= ERROR SUMMARY: 0 errors\n"


@pytest.fixture
def gpu_check(tmp_path):
    """Asserts the exit status, and returns the results."""

    def run(*arguments, status, launcher=(sys.executable, "-m", "tools.gpu_check"), **options):
        path = tmp_path / "results.json"
        command = [*launcher, *arguments, "-o", path]
        options = {"cwd": programs.ROOT, "capture_output": True, "text": True} | options
        process = subprocess.run(command, **options)
        assert process.returncode == status, process.stdout + process.stderr
        return json.loads(path.read_text())

    return run


def gtest_report(*results):
    def test(index, result):
        entry = {"name": str(index), "status": "RUN", "result": "COMPLETED"}
        extra = {"failed": {"failures": [{"failure": "1 != 2"}]}, "skipped": {"result": "SKIPPED"}}
        return entry | extra.get(result, {})

    return {"testsuites": [{"name": "Suite", "testsuite": list(map(test, range(9), results))}]}


@pytest.mark.parametrize(
    ("status", "report", "expected"),
    [
        (0, gtest_report("passed", "skipped"), PASSED),
        (1, gtest_report("passed", "failed"), FAILED),
        (0, gtest_report("skipped"), NOT_RUN),
        (0, gtest_report(), NOT_RUN),
        (0, None, FAILED),
        (-11, gtest_report("passed"), FAILED),
    ],
)
def test_the_suites_verdict(status, report, expected):
    assert suite.judge_tests(Finished(status, ""), report).status is expected


@pytest.mark.parametrize(
    ("output", "result", "expected"),
    [
        (CLEAN, "passed", PASSED),
        ("========= RACECHECK SUMMARY: 0 hazards displayed (0 errors)\n", "passed", PASSED),
        ("========= RACECHECK SUMMARY: 10 hazards displayed (0 errors)\n", "passed", FAILED),
        ("========= Invalid __global__ read\n========= ERROR SUMMARY: 1 error\n", "passed", FAILED),
        ("", "passed", FAILED),
        (CLEAN, "failed", FAILED),
        (CLEAN, "skipped", NOT_RUN),
        ("========= Error: Device not supported. Please refer\n", "failed", NOT_RUN),
    ],
)
def test_the_sanitizers_verdict(output, result, expected):
    assert suite.judge_sanitized(Finished(0, output), gtest_report(result)).status is expected


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ([], NOT_RUN),
        ([PASSED, PASSED], PASSED),
        ([PASSED, NOT_RUN], Status.INCOMPLETE),
        ([PASSED, NOT_RUN, FAILED], FAILED),
    ],
)
def test_a_stage_passes_only_if_every_task_does(statuses, expected):
    assert overall(statuses) is expected


@pytest.mark.parametrize("rehearsal", [False, True])
def test_results_are_resumed_only_for_the_same_subject(tmp_path, rehearsal):
    path, subject = tmp_path / "results.json", SUBJECT | {"rehearsal": rehearsal}
    results = Results(subject, {"cpu": "x"}, {"kernels": {"a": Outcome(PASSED, None, {"n": 1})}})
    assert results.to_json()["passed"] is not rehearsal
    write_json(path, results.to_json())
    with pytest.raises(ValueError, match="JSON"):
        write_json(path, {"time": float("nan")})
    assert list(tmp_path.iterdir()) == [path]
    assert Results.resume(path, subject) == results
    with pytest.raises(ValueError, match="another build"):
        Results.resume(path, subject | {"build": "b"})
    path.write_text("[]")
    with pytest.raises(ValueError, match="no results"):
        Results.resume(path, subject)


def test_a_stage_stops_at_its_deadline_with_all_its_processes(tmp_path):
    trace = tmp_path / "trace"
    script = f"(sleep 1; : > {trace}) & wait"
    hanging = stages.Task("hanging", lambda end: run_until(end, ["/bin/sh", "-c", script], {}))
    quick = stages.Task("quick", lambda end: Outcome(PASSED))
    outcomes = stages.run_tasks([quick, hanging, quick], time.monotonic() + 0.3)
    assert [outcome.status for _, outcome in outcomes] == [PASSED, NOT_RUN, NOT_RUN]
    time.sleep(1)
    assert not trace.exists()


def test_targets_need_every_model():
    def timed(speedup):
        figures = {"median_ms": {"mxc": 0.6}, "speedups": {"torch.compile": speedup}}
        return Outcome(PASSED, figures=figures)

    benchmark = {f"{model}/fp16": timed(1.25) for model in stages.MODELS}
    benchmark |= {"bert/fp16": timed(5), "cnn/fp16": timed(1.25 / 4), "bert/fp32": timed(100)}
    targets = judge_targets(benchmark)
    assert targets["fp16_against_torch_compile"]["value"] == pytest.approx(1.25)
    assert targets["fp16_against_torch_compile"]["met"] is True
    assert targets["fp16_bert_base_ms"]["met"] is False

    benchmark["bert/fp16"] = Outcome(FAILED, "wrong", timed(5).figures)
    assert [target.get("met") for target in judge_targets(benchmark).values()] == [None] * 3


def assert_nothing_ran(results):
    assert (results["passed"], results["subject"]["device"]) == (False, None)
    assert list(results["stages"]) == list(stages.STAGES)
    for stage in results["stages"].values():
        (reason,) = stage["reasons"]
        assert stage["status"] == NOT_RUN
        assert "CUDA" in reason


def test_without_a_gpu_every_stage_says_so(gpu_check, no_gpu, emulator):
    """The emulator does not pass for a GPU."""
    assert_nothing_ran(gpu_check("--python", "/nowhere/python", status=3))


def passed_tasks(results, stage):
    tasks = results["stages"][stage]["tasks"]
    return {name: task for name, task in tasks.items() if task["status"] == PASSED}


def test_rehearsal_of_the_models(gpu_check, emulator):
    results = gpu_check("models", "--rehearse", "--models", "cnn", status=0)
    assert list(passed_tasks(results, "models")) == [f"cnn/{each}" for each in stages.PRECISIONS]
    assert (results["passed"], results["stages"]["models"]["status"]) == (False, "incomplete")


@pytest.mark.parametrize(
    ("precision", "on_gpu", "without_kernels", "expected"),
    [
        ("fp32", 0.002, None, FAILED),
        ("fp16", 0.009, None, PASSED),
        ("fp16", 0.02, 0.001, FAILED),
        ("tf32", 0.02, 0.015, PASSED),
        ("int8", 0.5, 0.4, NOT_RUN),
        ("int8", 0.9, 0.4, FAILED),
    ],
)
def test_a_models_verdict(monkeypatch, precision, on_gpu, without_kernels, expected):
    def measure(trial, *engine):
        error = without_kernels if engine else on_gpu
        return {"max_abs_diff": error, "relative_error": error}

    monkeypatch.setattr(correctness._Trial, "measure", measure)
    export = exports.fetch("cnn", rehearsal=True)
    assert correctness.check_model(Mxc(programs.MXC), export, precision).status is expected


@pytest.mark.full
def test_rehearsal_of_the_benchmark(gpu_check, emulator):
    for model, precision in [("minilm", "fp32"), ("cnn", "fp16")]:
        chosen = ["--models", model, "--precisions", precision]
        results = gpu_check("benchmark", "--rehearse", *chosen, status=0)
    tasks = passed_tasks(results, "benchmark")
    assert len(tasks) == 4, "the runs merge, and each has PyTorch and ONNX Runtime"
    assert set(tasks["cnn/fp16"]["relative_l2"]) == {"mxc", "PyTorch eager", "torch.compile"}
    assert not any("_ms" in key or "speed" in key for task in tasks.values() for key in task)


@pytest.mark.full
def test_the_bundle_runs_outside_the_environment(gpu_check, tmp_path):
    if not programs.DEVICE_LIBRARY.exists():
        pytest.skip("a bundle needs a build with nvcc")
    archive = tmp_path / "bundle.tar.gz"
    bundle.write_bundle(archive)
    assert archive.stat().st_size < 60e6
    with tarfile.open(archive) as tar:
        tar.extractall(tmp_path, filter="data")
    root = tmp_path / "mxc-gpu-check"
    for program in programs.SHIPPED:
        copy = root / program.relative_to(programs.ROOT)
        assert "/envs/" not in subprocess.check_output(["ldd", copy], env={}, text=True)

    clean = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "CUDA_VISIBLE_DEVICES": ""}
    assert_nothing_ran(gpu_check(status=3, launcher=[root / "gpu-check"], env=clean, cwd=tmp_path))
