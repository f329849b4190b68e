"""What the tests of the packages share."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "examples/demo"
CACHE = Path(os.environ.get("MXC_CACHE") or Path.home() / ".cache/mxc")
SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|util|gcc_s))\.so\.\d+")

# It is grouped, so that oneDNN and its OpenMP run. Each output is the sum of 18 inputs.
CONVOLUTION = """graph(%x: f32[1, 34, 34, 4]) -> (y) {
  %w = constant f32[8, 2, 3, 3] splat(1)
  %y = convolve %x, %w {strides = [1, 1], dilations = [1, 1], pads_before = [0, 0],
                        pads_after = [0, 0], groups = 2}
  yield %y
}"""


def build_environment():
    return Path((ROOT / "build/.environment").read_text().strip())


def tool(name):
    folder = build_environment() / "bin"
    plain = folder / name
    return plain if plain.exists() else next(folder.glob(f"*-conda-linux-gnu-{name}"))


def run(*command, status=0, **options):
    """Asserts the exit status, and returns all that was printed."""
    if "env" not in options:
        options["env"] = {key: it for key, it in os.environ.items() if key != "PYTHONPATH"}
    process = subprocess.run(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert process.returncode == status, process.stdout
    return process.stdout


def run_alone(tree, *command, **variables):
    """As under `env -i`. Asserts that all libraries come from `tree`, but for the system's few."""
    log = tree.parent / "loader"
    loader = {"LD_BIND_NOW": "1", "LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(log)}
    output = run(*command, cwd=tree.parent, env=loader | variables)
    loaded = set()
    for path in tree.parent.glob("loader.*"):
        loaded |= {Path(it).resolve() for it in re.findall("calling init: (/.*)", path.read_text())}
        path.unlink()
    assert any(path.is_relative_to(tree) for path in loaded)
    for path in loaded - {Path(variables.get("LD_PRELOAD", ""))}:
        is_systems = SYSTEM_LIBRARY.fullmatch(path.name) and not path.is_relative_to(CACHE)
        assert path.is_relative_to(tree) or is_systems, path
    return output
