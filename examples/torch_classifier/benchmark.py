"""Times the classifier at batch 8 and length 32, in eager PyTorch and in mxc.

./dev python examples/torch_classifier/benchmark.py
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from classifier import VOCABULARY, Classifier, export_classifier

RUNS = 10_000
ROUNDS = 7


def median_milliseconds(run: Callable[[], object]) -> float:
    times = []
    for _ in range(2 * RUNS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[RUNS:])


def time_pytorch(model: Classifier, ids: torch.Tensor) -> float:
    """Eager `torch.cond` goes through the compiler, so a plain `if` is the stronger baseline."""

    def plain_if(
        truth: torch.Tensor,
        yes: Callable[..., torch.Tensor],
        no: Callable[..., torch.Tensor],
        operands: tuple[torch.Tensor, ...],
    ) -> torch.Tensor:
        return yes(*operands) if truth else no(*operands)

    with torch.inference_mode(), mock.patch("torch.cond", plain_if):
        return median_milliseconds(lambda: model(ids))


def time_mxc(mxc: Path, archive: Path, inputs: Path, threads: int) -> float:
    options = [f"--inputs={inputs}", f"--threads={threads}", f"--runs={RUNS}", "--json"]
    report = subprocess.check_output([mxc, "bench", archive, "-O3", *options])
    return float(json.loads(report)["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mxc", type=Path, default=Path("build/bin/mxc"))
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    model, ids = Classifier().eval(), torch.randint(VOCABULARY, (8, 32))
    with tempfile.TemporaryDirectory() as name:
        archive, inputs = Path(name) / "classifier.pt2", Path(name) / "inputs.npz"
        export_classifier(model, archive)
        np.savez(inputs, ids=ids.numpy())
        rounds = [
            (time_pytorch(model, ids), time_mxc(options.mxc, archive, inputs, options.threads))
            for _ in range(ROUNDS)
        ]
    eager, compiled = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratios = [before / after for before, after in rounds]
    print(
        f"PyTorch {eager:.4f} ms, mxc {compiled:.4f} ms: {statistics.median(ratios):.1f} times as "
        f"fast ({min(ratios):.1f} to {max(ratios):.1f})"
    )


if __name__ == "__main__":
    main()
