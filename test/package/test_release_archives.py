"""The archives and `cmake --install`, moved elsewhere and with no environment."""

import os
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest
from package_support import (
    CACHE,
    CONVOLUTION,
    DEMO,
    ROOT,
    SYSTEM_LIBRARY,
    build_environment,
    run,
    run_alone,
    tool,
)

from tools.package.conda import Environment

pytestmark = pytest.mark.full

CONSUMER = Path(__file__).parent / "consumer"


@pytest.fixture(scope="module")
def trees(dist, wheel, tmp_path_factory):
    found = {}
    for name in ("runtime", "tools"):
        folder = tmp_path_factory.mktemp(name)
        run("tar", "-xf", *dist.glob(f"mxc-{name}-*.tar.gz"), "-C", folder)
        (top,) = folder.iterdir()
        found[name] = top.rename(folder / "moved here")
    found["wheel"] = tmp_path_factory.mktemp("wheel")
    zipfile.ZipFile(wheel).extractall(found["wheel"])
    return found


@pytest.fixture(scope="module")
def convolution(mxc, tmp_path_factory):
    source = tmp_path_factory.mktemp("model") / "convolution.mxir"
    source.write_text(CONVOLUTION)
    assert mxc("compile", source).returncode == 0
    return source.with_suffix(".mxc")


def files_of(tree):
    return [path for path in tree.rglob("*") if path.is_file() and not path.is_symlink()]


def binaries_of(tree):
    return [path for path in files_of(tree) if path.read_bytes().startswith(b"\x7fELF")]


def configure_consumer(tree, folder, wanted, status=0):
    return run(
        *(tool("cmake"), "-S", CONSUMER, "-B", folder, "-G", "Ninja", f"-DWANTED={wanted}"),
        *(f"-DCMAKE_MAKE_PROGRAM={tool('ninja')}", f"-DCMAKE_C_COMPILER={tool('gcc')}"),
        f"-DCMAKE_PREFIX_PATH={tree}",
        status=status,
    )


def run_consumer(tree, folder, model):
    configure_consumer(tree, folder, "0.1")
    run(tool("cmake"), "--build", folder)
    # conda's compiler adds its own lib/ to every program.
    run(tool("patchelf"), "--set-rpath", tree / "lib", folder / "consumer")
    return run_alone(tree, folder / "consumer", model)


def test_a_c_program_finds_the_runtime_with_cmake(trees, convolution, tmp_path):
    assert run_consumer(trees["runtime"], tmp_path, convolution) == "36\n"
    # An exception is thrown and caught with the private libstdc++.
    refusal = run_alone(trees["runtime"], tmp_path / "consumer", CONSUMER / "main.c")
    assert refusal.startswith("refused: ")


def test_cmake_refuses_a_version_that_is_not_there(trees, tmp_path):
    assert "requested version" in configure_consumer(trees["runtime"], tmp_path, "99", status=1)


def test_a_c_program_finds_the_runtime_with_pkg_config(trees, convolution, tmp_path):
    tree = trees["runtime"]
    variables = {"PKG_CONFIG_PATH": str(tree / "lib/pkgconfig"), "PATH": os.defpath}
    flags = shlex.split(run(tool("pkg-config"), "--cflags", "--libs", "mxc", env=variables))
    run(tool("gcc"), CONSUMER / "main.c", *flags, "-o", tmp_path / "consumer")
    run(tool("patchelf"), "--set-rpath", tree / "lib", tmp_path / "consumer")
    assert run_alone(tree, tmp_path / "consumer", convolution) == "36\n"


def test_the_tools_compile_and_verify(trees):
    tree = trees["tools"]
    shutil.copytree(DEMO, tree.parent, dirs_exist_ok=True)
    run_alone(tree, tree / "bin/mxc", "compile", "encoder.onnx", "-O3")
    run_alone(tree, tree / "bin/mxc", "verify", "encoder.mxc", "--reference", "reference.npz")
    assert "graph(" in run_alone(tree, tree / "bin/mxc-opt", "encoder.onnx")


@pytest.mark.parametrize(("name", "top"), [("tools", "."), ("wheel", "mxc")])
def test_graphviz_comes_along(trees, name, top, tmp_path):
    page = tmp_path / "page.html"
    program = trees[name] / top / "bin/mxc"
    program.chmod(0o755)  # zipfile drops the mode.
    run_alone(trees[name], program, "inspect", DEMO / "encoder.onnx", "--html", page)
    assert re.findall(r'"plain_layouts":(\d+)', page.read_text()) == ["0", "0"]
    assert any("Eclipse" in it.read_text() for it in trees[name].glob("**/graphviz/COPYING"))
    for path in [*trees["runtime"].glob("lib/libmxc.so"), *trees["wheel"].glob("mxc/*.so")]:
        assert "libgvc" not in run(tool("readelf"), "--dynamic", path)


@pytest.mark.parametrize(
    "symbol", ["__cxa_guard_acquire", "omp_get_max_threads", "zip_open_from_source"]
)
def test_a_hosts_symbols_do_not_replace_ours(trees, convolution, symbol, tmp_path):
    (tmp_path / "host.c").write_text(f"void _exit(int); void {symbol}(void) {{ _exit(77); }}")
    host = tmp_path / "libhost.so"
    run(tool("gcc"), "-w", "-shared", "-fPIC", "-nostdlib", tmp_path / "host.c", "-o", host)
    arguments = ["verify", convolution]
    if symbol == "zip_open_from_source":
        arguments = ["verify", DEMO / "encoder.onnx", "--reference", DEMO / "reference.npz"]
    run(ROOT / "build/bin/mxc", *arguments, env={"LD_PRELOAD": str(host)}, status=77)
    run_alone(trees["tools"], trees["tools"] / "bin/mxc", *arguments, LD_PRELOAD=str(host))


def test_an_installed_tree_can_be_moved(convolution, tmp_path):
    for _ in range(2):  # The second time over the first.
        run(tool("cmake"), "--install", ROOT / "build", "--prefix", "first", cwd=tmp_path)
    tree = (tmp_path / "first").rename(tmp_path / "second")
    assert run_consumer(tree, tmp_path / "consumer", convolution) == "36\n"
    run_alone(tree, tree / "bin/mxc", "verify", convolution)
    run_alone(tree, tree / "python/mxc/bin/mxc", "verify", convolution)
    assert_no_path_of_this_machine(tree, tmp_path)


def assert_no_path_of_this_machine(tree, *others):
    for path in files_of(tree):
        contents = path.read_bytes()
        for folder in (ROOT, CACHE, *others):
            assert os.fsencode(folder) not in contents, path


@pytest.mark.parametrize("name", ["runtime", "tools", "wheel"])
def test_a_package_has_just_the_libraries_that_it_needs(trees, name):
    assert_no_path_of_this_machine(trees[name])
    binaries = binaries_of(trees[name])
    needed = set()
    for path in binaries:
        headers = run(tool("readelf"), "--dynamic", "--sections", "--wide", path)
        assert ".symtab" not in headers, path
        (search,) = re.findall(r"Library r(?:un)?path: \[(.*)\]", headers)
        assert all(folder.startswith("$ORIGIN") for folder in search.split(":")), path
        needed |= set(re.findall(r"Shared library: \[(.*)\]", headers))
    ours = {it for it in needed if not SYSTEM_LIBRARY.fullmatch(it) and "cublas" not in it}
    assert ours == {path.name for path in binaries if path.parent.match("lib/mxc")}
    assert all("-mxc" in library for library in ours)
    has_cuda = (ROOT / "build/lib/libmxc_cuda.so").exists()
    assert any(path.name == "libmxc_cuda.so" for path in binaries) == has_cuda


def test_the_runtime_is_small(trees):
    tree = trees["runtime"]
    assert (tree / "lib/libmxc.so").stat().st_size < 5e6
    assert not [it for it in binaries_of(tree) if re.search("proto|onnx|zip|crypto", it.name)]


def test_each_package_whose_headers_are_compiled_has_its_licence(trees):
    environment = Environment(build_environment())
    headers = set()
    for entry in run(tool("ninja"), "-C", ROOT / "build", "-t", "deps").split("\n\n"):
        target, *included = entry.splitlines() or [""]
        if not target.startswith(("test/", "examples/")):
            headers |= {line.strip() for line in included}
    paths = {Path(header).resolve() for header in headers}
    used = {environment.owner(it).name for it in paths if it.is_relative_to(environment.prefix)}
    toolchain = re.compile(r"(gcc|gxx|libgcc|libstdcxx|sysroot|kernel-headers)[-_].*")
    interfaces = {"python", "llvm-openmp"}  # Python.h and omp.h; neither library is carried.
    licensed = {path.name for path in next(trees["wheel"].glob("*/licenses")).iterdir()}
    assert {"eigen", "nanobind"} <= used
    assert {name for name in used if not toolchain.fullmatch(name)} <= licensed | interfaces

    for name in ("runtime", "tools"):
        folder = trees[name] / "share/licenses/mxc"
        assert "Apache License" in (folder / "LICENSE").read_text()
        assert "GNU GENERAL PUBLIC LICENSE" in (folder / "libstdcxx/COPYING3").read_text()
        assert (folder / "eigen/COPYING.MPL2").is_file()
