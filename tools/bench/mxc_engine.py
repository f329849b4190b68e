"""mxc as an engine, driven through its command line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tools.bench.command import Mxc
from tools.bench.engine import Arrays, Precision, Workload, read_arrays


def compile_model(
    mxc: Mxc, workload: Workload, output: Path, options: Sequence[str] = ()
) -> dict[str, Any]:
    """Returns mxc's report. Its check is left out, since the benchmark checks the outputs."""
    if workload.precision is not Precision.FP32:
        options = [*options, f"--precision={workload.precision}"]
    return mxc.report(
        "compile", workload.export.model, "-O3", "--no-verify", "-o", output, *options
    )


class CompiledEngine:
    """Runs an `.mxc`, a process each time, and keeps the figures that mxc reports about itself."""

    def __init__(self, mxc: Mxc, compiled: Path, workload: Workload) -> None:
        self._mxc = mxc
        self._outputs = compiled.with_suffix(".npz")
        self._run_arguments = (compiled, "--inputs", workload.inputs, "--threads", workload.threads)
        self.load_ms: list[float] = []
        self.peak_rss_mb: list[float] = []

    def outputs(self) -> Arrays:
        self._mxc.call("run", *self._run_arguments, "-o", self._outputs)
        return read_arrays(self._outputs)

    def bench(self, *options: object) -> dict[str, Any]:
        return self._mxc.report("bench", *self._run_arguments, *options)

    def median_ms(self, runs: int) -> float:
        report = self.bench("--runs", runs)
        self.load_ms.append(report["load_ms"])
        self.peak_rss_mb.append(report["peak_rss_mb"])
        return float(report["median_ms"])


class MxcEngine(CompiledEngine):
    """Compiles the model into `scratch` first."""

    def __init__(
        self, mxc: Mxc, workload: Workload, scratch: Path, compile_options: Sequence[str] = ()
    ) -> None:
        compiled = scratch / "model.mxc"
        self.passes_ms = float(compile_model(mxc, workload, compiled, compile_options)["passes_ms"])
        super().__init__(mxc, compiled, workload)
