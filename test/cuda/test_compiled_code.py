"""The machine code in the device library: what a GPU would run, read without one."""

import os
import re
import shutil
import subprocess
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

BUILD = Path(__file__).parents[2] / "build"
LIBRARY = BUILD / "lib/libmxc_cuda.so"
ARCHITECTURES = ["sm_80", "sm_90"]

VECTORS = ["LDG.E.128", "STG.E.128"]
PIPELINE = ["LDGSTS", "LDSM"]

# The hot kernels, as globs, and the instructions that each must hold. An instruction may have more
# modifiers than are given; one after a "!" must be absent.
HOT_KERNELS = {
    "flash_attention<TensorProducts<Half, *": ["HMMA.16816.F32", *PIPELINE, "MUFU.EX2"],
    "flash_attention<TensorProducts<BFloat, *": ["HMMA.16816.F32.BF16", *PIPELINE, "MUFU.EX2"],
    "flash_attention<TensorProducts<Tf32, *": ["HMMA.1688.F32.TF32", "LDGSTS"],
    "flash_attention<FloatProducts<*": ["FFMA", "LDGSTS", "LDS.128", "!HMMA"],
    "position_products<TensorProducts<*": ["HMMA", *PIPELINE, "STG.E.128"],
    "position_products<FloatProducts<*": ["FFMA", "LDGSTS", "STG.E.128", "!HMMA"],
    "gemm_tiles<*, Half>": ["HMMA.16816.F32", *PIPELINE],
    "gemm_tiles<*, BFloat>": ["HMMA.16816.F32.BF16", *PIPELINE],
    "gemm_tiles<*, Tf32>": ["HMMA.1688.F32.TF32", *PIPELINE],
    "gemm_tiles<*, Bytes>": ["IMMA.16832.S8", "IMMA.16832.U8.S8", *PIPELINE],
    "gemm_tiles<*, float>": ["FFMA", "LDGSTS", "LDS.128", "!HMMA"],
    "quantize_rows<*, [48]>": ["LDG.E.128"],
    "rope<*, [48]>": VECTORS,
    "norm_rows<[48], true>": [*VECTORS, "SHFL.BFLY"],
    "softmax_lines<8, true>": [*VECTORS, "SHFL.BFLY"],
    "reduce_rows<double, 4>": ["LDG.E.128"],
    "reduce_columns<double, 4>": ["LDG.E.128"],
    "depthwise_pixels<*>": VECTORS,
    "pool_pixels<Half, 8>": VECTORS,
    "resize_blend<8, 2>": VECTORS,
    "activate_vectors<*, [48]>": VECTORS,
    "run_float_program": [*VECTORS, "LDS.128"],
    "copy_words<Vector<*": VECTORS,
    "gather_words<Vector<*": VECTORS,
    "transpose_tiles<*>": ["STS", "LDS"],
}
# The library's sine and cosine reduce a large argument in local memory.
KERNELS_WITH_A_STACK = {"run_wide_program"}

pytestmark = pytest.mark.skipif(
    not LIBRARY.exists(), reason="nvcc did not build the device library"
)


@pytest.fixture(scope="module")
def tool():
    """Runs a program from beside the build's compilers, and returns its output."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    compilers = re.findall(r"^CMAKE_(?:CUDA|CXX)_COMPILER:\w+=(.+)$", cache, re.MULTILINE)
    path = os.pathsep.join([*(str(Path(each).parent) for each in compilers), os.environ["PATH"]])

    def run(name, *arguments, **options):
        program = shutil.which(name, path=path)
        if program is None:
            pytest.fail(f"{name} is missing; the pinned environment has it", pytrace=False)
        environment = os.environ | {"PATH": path}  # cuobjdump looks for nvdisasm.
        return subprocess.check_output([program, *arguments], text=True, env=environment, **options)

    return run


@pytest.fixture(scope="module", params=ARCHITECTURES)
def dump(request, tool):
    """The part of cuobjdump's output for each kernel, by its name without namespaces."""

    def run(*options):
        text = tool("cuobjdump", f"--gpu-architecture={request.param}", *options, LIBRARY)
        _, *parts = re.split(r"^\s*Function (?:: )?(\w+):?$", text, flags=re.MULTILINE)
        names = tool("llvm-cxxfilt", input="\n".join(parts[::2])).splitlines()
        names = [re.sub(r"(\w+|\(anonymous namespace\))::|^void ", "", name) for name in names]
        kernels = {name.split("(")[0]: body for name, body in zip(names, parts[1::2], strict=True)}
        assert len(kernels) == len(names), "two kernels have one name"
        return kernels

    return run


@pytest.fixture(scope="module")
def instructions(dump):
    """For each kernel, its opcodes with their modifiers."""
    opcode = re.compile(r"^\s+/\*[0-9a-f]+\*/\s+(?:@\S+\s+)?([A-Z][\w.]*)", re.MULTILINE)
    return {name: set(opcode.findall(body)) for name, body in dump("--dump-sass").items()}


def holds(opcodes, wanted):
    return any(set(wanted.split(".")) <= set(opcode.split(".")) for opcode in opcodes)


def test_the_library_holds_both_architectures_and_ptx(tool):
    """Each source gives one of each."""
    listing = tool("cuobjdump", "--list-elf", LIBRARY) + tool("cuobjdump", "--list-ptx", LIBRARY)
    counts = [listing.count(end) for end in (".sm_80.cubin", ".sm_90.cubin", ".sm_80.ptx")]
    assert counts == [len(list(BUILD.parent.glob("kernels/cuda/**/*.cu")))] * 3


def test_no_kernel_spills(dump):
    usage = dump("--dump-resource-usage")
    assert len(usage) >= len(HOT_KERNELS)
    frugal = re.compile(r"\bSTACK:0 .*\bLOCAL:0 ")
    assert {name for name in usage if not frugal.search(usage[name])} <= KERNELS_WITH_A_STACK


@pytest.mark.parametrize("pattern", HOT_KERNELS)
def test_hot_kernel(instructions, pattern):
    kernels = [name for name in instructions if fnmatchcase(name, pattern)]
    assert kernels
    rules = [*HOT_KERNELS[pattern], "!LDL", "!STL"]
    broken = [
        (kernel, rule)
        for kernel in kernels
        for rule in rules
        if holds(instructions[kernel], rule.lstrip("!")) == rule.startswith("!")
    ]
    assert broken == []
