"""Times one call of a one-op model, from C and from Python, against ONNX Runtime."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from tools.bench.command import Mxc
from tools.bench.machine import describe_cpu
from tools.bench.options import positive
from tools.bench.table import markdown_table
from tools.call_cost import from_c, from_python

_SHAPE = (1, 16)  # As in callers.h.


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench --call-cost", description=__doc__)
    parser.add_argument(
        "--rounds", type=positive, default=9, metavar="N", help="default %(default)s"
    )
    # ./dev gives these.
    parser.add_argument("--compiler", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--peer-prefix", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def _write_relu(path: Path) -> None:
    helper = onnx.helper
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, _SHAPE) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y])
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)


def _rows(language: str, costs: dict[str, list[float]]) -> list[list[str]]:
    """A ratio is to the peer's fastest way, within each round."""
    peers = [times for name, times in costs.items() if name.startswith("ONNX Runtime")]
    fastest = min(peers, key=statistics.median)
    rows = []
    for name, times in sorted(costs.items(), key=lambda item: item[0].lower()):
        ratios = [peer / own for peer, own in zip(fastest, times, strict=True)]
        lead = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        shown = lead if name.startswith("mxc") else ""
        rows.append([f"{language}: {name}", f"{statistics.median(times):.0f}", shown])
    return rows


def main() -> int:
    options = _parse_options()
    toolchain = from_c.Toolchain(options.compiler, options.peer_prefix)
    x = np.random.default_rng(0).standard_normal(_SHAPE, np.float32)
    with tempfile.TemporaryDirectory(prefix="mxc-call-cost-") as folder:
        source, compiled = Path(folder, "relu.onnx"), Path(folder, "relu.mxc")
        _write_relu(source)
        Mxc(Path("build/bin/mxc")).call("compile", source, "-o", compiled)
        rows = _rows("C", from_c.measure(toolchain, source, compiled, options.rounds))
        rows += _rows("Python", from_python.measure(source, compiled, x, options.rounds))
    print(f"{describe_cpu()}; ONNX Runtime {onnxruntime.__version__}; one thread\n")
    print(markdown_table(["Relu on f32[1, 16]", "ns a call", "Times as fast as its best"], rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())
