"""Builds and runs the C program that times both runtimes."""

import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import onnxruntime

_ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Toolchain:
    compiler: Path
    peer_prefix: Path
    """Holds ONNX Runtime's C header, at any depth."""


def _build(toolchain: Toolchain, folder: Path) -> Path:
    header = next(toolchain.peer_prefix.rglob("onnxruntime_c_api.h"))
    peer = next(Path(onnxruntime.__file__).with_name("capi").glob("libonnxruntime.so.*"))
    (folder / "libonnxruntime.so.1").symlink_to(peer)  # Its SONAME, which the wheel lacks.
    libraries = _ROOT / "build/lib"
    program = folder / "call_cost"
    command = [
        *(toolchain.compiler, "-O2", "-Wall", "-Wextra", "-Werror", "-o", program),
        *(f"-I{_ROOT}", f"-I{_ROOT}/api/include", f"-isystem{header.parent}"),
        *sorted(Path(__file__).parent.glob("*.c")),
        *(libraries / "libmxc.so", peer, f"-Wl,-rpath,{libraries}:{folder}"),
        f"-Wl,-rpath-link,{toolchain.compiler.parents[1]}/lib",  # For what libmxc.so needs.
    ]
    subprocess.run(list(map(str, command)), check=True)
    return program


def measure(
    toolchain: Toolchain, onnx_path: Path, mxc_path: Path, rounds: int
) -> dict[str, list[float]]:
    """For each way to call, the nanoseconds of one call in each round."""
    program = _build(toolchain, mxc_path.parent)
    lines = subprocess.check_output([program, onnx_path, mxc_path, str(rounds)], text=True)
    costs = defaultdict(list)
    for line in lines.splitlines():
        name, cost = line.split("\t")
        costs[name].append(float(cost))
    return costs
