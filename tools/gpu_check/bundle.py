"""Packs gpu-check for a machine that has CUDA and PyTorch, but neither mxc nor a network."""

import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from importlib import metadata
from pathlib import Path

from tools.gpu_check import programs

MOST_BYTES = 60_000_000

_FOLDER = "mxc-gpu-check"
_SCRIPTS = ("tools/__init__.py", "tools/bench", "tools/gpu_check", "tools/models")
# Pure Python, for the UNet. They also need torchvision, without which that model is not run.
_PACKAGES = ("segmentation-models-pytorch", "timm")
# glibc's and CUDA's, which belong to the machine.
_THEIRS = re.compile(r"(ld-linux.*|lib(c|dl|m|pthread|rt|cuda|cudart|cublas|cublasLt))\.so")
_NEEDED = re.compile(r"^\s*(\S+) => (/.*) \(0x", re.M)

_LAUNCHER = """\
#!/bin/sh
# Checks mxc's CUDA back end on this machine. See ./gpu-check --help.
here=$(dirname "$(readlink -f "$0")")
PYTHONPATH=$here${PYTHONPATH:+:$PYTHONPATH} exec python3 -B -P -m tools.gpu_check "$@"
"""


class BundleError(Exception):
    pass


def write_bundle(path: Path) -> None:
    """Writes a gzipped tar file, whole or not at all."""
    if missing := [str(program) for program in programs.SHIPPED if not program.exists()]:
        raise BundleError(f"a bundle needs a build with nvcc; there is no {', '.join(missing)}")
    with tempfile.TemporaryDirectory(prefix=".mxc-bundle-", dir=path.parent) as scratch:
        root, archive = Path(scratch, _FOLDER), Path(scratch, "archive")
        _add_programs(root)
        _add_scripts(root)
        with tarfile.open(archive, "w:gz", compresslevel=6) as tar:
            tar.add(root, _FOLDER, filter=_without_owner)
        if (size := archive.stat().st_size) >= MOST_BYTES:
            raise BundleError(f"the bundle would take {size} bytes, of at most {MOST_BYTES}")
        archive.replace(path)


def _add_programs(root: Path) -> None:
    libraries = _place_in(root, programs.DEVICE_LIBRARY).parent
    for program in programs.SHIPPED:
        copy = _copy(program, _place_in(root, program))
        _call(_build_tool("CMAKE_STRIP"), "--strip-unneeded", copy)
        _set_search_path(copy, f"$ORIGIN/{os.path.relpath(libraries, copy.parent)}")
        # conda's libraries look for theirs beside themselves.
        for name, source in _NEEDED.findall(_call("ldd", program)):
            if not _THEIRS.match(name) and not (libraries / name).exists():
                copy = _copy(Path(source), libraries / name)
                _call(_build_tool("CMAKE_STRIP"), "--strip-debug", copy)


def _add_scripts(root: Path) -> None:
    for path in (programs.ROOT / name for name in _SCRIPTS):
        for script in path.rglob("*.py") if path.is_dir() else [path]:
            _copy(script, _place_in(root, script))
    for package in _PACKAGES:
        for file in metadata.files(package) or []:
            if file.suffix != ".pyc" and ".." not in file.parts:
                _copy(Path(file.locate()), _place_in(root, programs.PACKAGES) / file)
    launcher = root / "gpu-check"
    launcher.write_text(_LAUNCHER)
    launcher.chmod(0o755)


def _set_search_path(program: Path, search_path: str) -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".cmake") as script:
        script.write(f"file(RPATH_SET FILE [[{program}]] NEW_RPATH [[{search_path}]])\n")
        script.flush()
        _call(_build_tool("CMAKE_COMMAND"), "-P", script.name)


def _place_in(root: Path, path: Path) -> Path:
    return root / path.relative_to(programs.ROOT)


def _copy(source: Path, destination: Path) -> Path:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)
    return destination


def _build_tool(variable: str) -> str:
    cache = (programs.ROOT / "build/CMakeCache.txt").read_text()
    return str(re.findall(rf"^{variable}:\w+=(.*)$", cache, re.M)[0])


def _call(*command: object) -> str:
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if process.returncode != 0:
        raise BundleError(f"{command[0]} exited with {process.returncode}: {process.stderr}")
    return process.stdout


def _without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)
