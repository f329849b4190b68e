"""The PEP 517 back end behind `pip install`. It hands the work to `./dev wheel`.

It runs in the user's Python, from 3.10 on, with nothing but the standard library.
"""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

_ROOT = Path(__file__).parents[2]


class UnsupportedOperation(Exception):  # noqa: N818 (PEP 517 gives the name.)
    pass


def _missing_prerequisite() -> str | None:
    libc, _ = platform.libc_ver()
    if (sys.platform, platform.machine(), libc) != ("linux", "x86_64", "glibc"):
        return "Linux on x86-64, with glibc"
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "CPython, with the global interpreter lock"
    managers = ("micromamba", "mamba", "conda", *map(os.getenv, ("MAMBA_EXE", "CONDA_EXE")))
    if not any(shutil.which(name) for name in managers if name):
        return "micromamba, mamba or conda on the PATH, to install its compiler and libraries"
    return next((name for name in ("bash", "flock") if not shutil.which(name)), None)


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if missing := _missing_prerequisite():
        sys.exit(f"error: building mxc needs {missing}. See docs/installing.md")
    # pip's isolation is meant for this Python, and not for those of the build.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory(dir=Path(wheel_directory).resolve()) as folder:
        command = [str(_ROOT / "dev"), "wheel", sysconfig.get_python_version(), folder]
        if subprocess.run(["bash", *command], env=variables).returncode != 0:
            sys.exit("error: building mxc failed; the cause is above")
        (wheel,) = Path(folder).glob("*.whl")
        return wheel.replace(Path(wheel_directory, wheel.name)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("mxc's source is its git repository; build the wheel from that")
