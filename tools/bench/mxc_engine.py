"""mxc as an engine, driven through its command line."""

from collections.abc import Sequence
from pathlib import Path

from tools.bench.command import Mxc
from tools.bench.engine import Arrays, Precision, Workload, read_arrays


class MxcEngine:
    """Compiles the model into `scratch`, and keeps the figures that mxc reports about itself."""

    def __init__(
        self, mxc: Mxc, workload: Workload, scratch: Path, compile_options: Sequence[str] = ()
    ) -> None:
        self._mxc = mxc
        self._scratch = scratch
        self._compiled = scratch / "model.mxc"
        inputs = workload.export.benchmark_inputs
        self._run_arguments = (self._compiled, "--inputs", inputs, "--threads", workload.threads)

        # The benchmark checks the outputs itself.
        options = ["-O3", "--no-verify", "-o", self._compiled, *compile_options]
        if workload.precision is not Precision.FP32:
            options.append(f"--precision={workload.precision}")
        report = mxc.report("compile", workload.export.model, *options)
        self.passes_ms = float(report["passes_ms"])
        self.load_ms: list[float] = []
        self.peak_rss_mb: list[float] = []

    def outputs(self) -> Arrays:
        path = self._scratch / "outputs.npz"
        self._mxc.call("run", *self._run_arguments, "-o", path)
        return read_arrays(path)

    def median_ms(self, runs: int) -> float:
        report = self._mxc.report("bench", *self._run_arguments, "--runs", runs)
        self.load_ms.append(report["load_ms"])
        self.peak_rss_mb.append(report["peak_rss_mb"])
        return float(report["median_ms"])
