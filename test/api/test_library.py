"""The public headers, what libmxc.so holds and exports, and its life beside other runtimes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import c_api_host
import pytest

ROOT = Path(__file__).parents[2]
INCLUDE = ROOT / "api/include"
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror", "-fsyntax-only")
USES_DLPACK = """
mxc_status view(DLManagedTensorVersioned* a, DLManagedTensor* b, mxc_tensor* tensor) {
  return mxc_tensor_from_dlpack(a, tensor) | mxc_tensor_from_legacy_dlpack(b, tensor);
}
"""
# A program that was built with an earlier header relies on these.
LAYOUT = {
    "mxc_tensor": {"data": 0, "dtype": 8, "rank": 12, "shape": 16, "memory": 272, "flags": 276},
    "mxc_model_options": {"target": 8, "check_weights": 12, "pack_weights": 16, "borrow_bytes": 20},
    "mxc_session_options": {"threads": 8, "cached_shapes": 12, "memory_limit": 16},
    "mxc_run_options": {"cuda_stream": 8, "should_stop": 16, "context": 24},
    "mxc_dim": {"min": 8, "max": 16},
    "mxc_port": {"dtype": 8, "rank": 12, "dims": 16},
    "mxc_entry": {"value": 8, "value_size": 16},
    "mxc_model_info": {"inputs": 16, "outputs": 32, "metadata": 48},
}
FIXED_SIZES = {"mxc_tensor": 280, "mxc_dim": 24, "mxc_entry": 24}


def check_c(tool, source, *options):
    tool("CC", "-xc", "-std=c99", *STRICT, f"-I{INCLUDE}", *options, "-", input=source)


def test_the_c_header_stands_alone(tool):
    check_c(tool, "#include <mxc/mxc.h>\n")


@pytest.mark.parametrize("order", [1, -1])
def test_the_c_header_goes_with_dlpack(tool, build, order):
    package = re.search(r"^dlpack_DIR:\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M)[1]
    includes = ["#include <mxc/mxc.h>\n", "#include <dlpack/dlpack.h>\n"][::order]
    check_c(tool, "".join(includes) + USES_DLPACK, f"-isystem{Path(package).parents[2]}/include")


def test_the_wrapper_is_cpp17(tool):
    source = "#include <mxc/mxc.hpp>\nauto x = mxc::api::view<const long>(nullptr, {1});"
    tool("CXX", "-xc++", "-std=c++17", *STRICT, f"-I{INCLUDE}", "-", input=source)


def test_released_structs_keep_their_layout(tool):
    claims = [f"sizeof({name}) == {size}" for name, size in FIXED_SIZES.items()]
    for name, fields in LAYOUT.items():
        claims += [f"offsetof({name}, {field}) == {offset}" for field, offset in fields.items()]
    assertions = "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    check_c(tool, "#include <mxc/mxc.h>\n" + assertions, "-std=c11")


def test_it_exports_the_header_and_nothing_else(tool, library):
    declared = re.findall(r"^MXC_API .*?(\w+)\(", (INCLUDE / "mxc/mxc.h").read_text(), re.M)
    lines = tool("NM", "--dynamic", "--defined-only", library).splitlines()
    exported = {line.split()[-1].partition("@")[0] for line in lines}
    assert "mxc_session_run" in declared
    assert exported - {"MXC_1"} == set(declared)


def test_it_holds_no_compiler(tool, library):
    dynamic = tool("READELF", "--dynamic", library)
    assert "soname: [libmxc.so.0]" in dynamic
    assert not re.search(r"\[lib(protobuf|onnx|zip|cu)", dynamic)
    symbols = tool("NM", "--demangle", library)
    assert "mxc::read_model_file" in symbols
    assert not re.search(r"protobuf|mxc::(import_onnx|import_torch|run_passes)", symbols)


def test_our_own_code_is_under_5_mb(tool, library, tmp_path):
    tool("STRIP", library, "-o", tmp_path / "stripped.so")
    assert (tmp_path / "stripped.so").stat().st_size < 5_000_000


def run_host(*arguments, **options):
    command = [sys.executable, Path(__file__).with_name("c_api_host.py"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("order", "tree"),
    [
        ("mxc,torch,onnxruntime", "installed"),
        ("onnxruntime,torch,mxc", "installed"),
        pytest.param("mxc,torch,onnxruntime", "build", marks=pytest.mark.full),
        pytest.param("onnxruntime,torch,mxc", "build", marks=pytest.mark.full),
    ],
)
def test_it_lives_beside_pytorch_and_onnx_runtime(request, convolution, order, tree):
    run_host(order, request.getfixturevalue(tree) / "lib/libmxc.so", convolution("cpu"))


def test_it_finds_the_device_library_beside_itself(
    library, emulated_library, convolution, tmp_path
):
    (tmp_path / "place").mkdir()
    shutil.copy(library, tmp_path / "place/libmxc.so")
    (tmp_path / "place/libmxc_cuda.so").symlink_to(emulated_library)
    environment = {name: value for name, value in os.environ.items() if name != "MXC_CUDA_LIBRARY"}
    run_host("mxc", "place/libmxc.so", convolution("cuda"), cwd=tmp_path, env=environment)


@pytest.fixture
def convolution(mxc, tmp_path):
    """Compiles the model of c_api_host.py for a target."""

    def compile_for(target):
        source = tmp_path / "model.onnx"
        c_api_host.write_model(source)
        assert mxc("compile", source, f"--target={target}").returncode == 0
        return source.with_suffix(".mxc")

    return compile_for
