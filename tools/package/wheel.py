"""Writes the installed Python component as a wheel, described by pyproject.toml."""

import base64
import hashlib
import json
import platform
import re
import stat
import tomllib
import zipfile
from importlib.resources import files as resources
from pathlib import Path
from typing import Any

from tools.package import elf
from tools.package.bundle import LICENCES
from tools.package.errors import PackageError

_ROOT = Path(__file__).parents[2]
_STABLE_ABI_SINCE = "cp312"  # nanobind's.


def _python_tag(package: Path) -> str:
    (extension,) = package.glob("*.so")
    if extension.name.endswith(".abi3.so"):
        return f"{_STABLE_ABI_SINCE}-abi3"
    if found := re.search(r"\.cpython-(\d+)-", extension.name):
        return f"cp{found[1]}-cp{found[1]}"
    raise PackageError(f"cannot tell which Python {extension.name} is for")


def _platform_tag(binaries: list[Path]) -> str:
    """The oldest manylinux that has every version of a system library that they ask for."""
    machine = platform.machine()
    text = resources("auditwheel").joinpath("policy/manylinux-policy.json").read_text()
    wanted = [pair for path in binaries for pair in elf.needed_versions(path).items()]
    for policy in sorted(json.loads(text), key=lambda it: -it["priority"]):
        families = policy["symbol_versions"].get(machine, {})
        offered = {f"{name}_{it}" for name, versions in families.items() for it in versions}
        if offered and all(v <= offered for name, v in wanted if name in policy["lib_whitelist"]):
            return f"{policy['name']}_{machine}"
    return f"linux_{machine}"


def _metadata(project: dict[str, Any], version: str, licences: list[str]) -> str:
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", project["name"]),
        ("Version", version),
        ("Summary", project["description"]),
        ("License-Expression", project["license"]),
        *(("License-File", name) for name in licences),
        *(("Classifier", it) for it in project["classifiers"]),
        ("Requires-Python", project["requires-python"]),
        *(("Requires-Dist", it) for it in project["dependencies"]),
    ]
    for extra, requirements in project["optional-dependencies"].items():
        fields.append(("Provides-Extra", extra))
        fields += [("Requires-Dist", f'{it}; extra == "{extra}"') for it in requirements]
    fields.append(("Description-Content-Type", "text/markdown"))
    description = (_ROOT / project["readme"]).read_text(encoding="utf-8")
    return "".join(f"{key}: {value}\n" for key, value in fields) + f"\n{description}"


def _add(wheel: zipfile.ZipFile, name: str, contents: bytes, executable: bool = False) -> str:
    """Returns the file's line in RECORD."""
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFREG | (0o755 if executable else 0o644)) << 16
    wheel.writestr(member, contents, zipfile.ZIP_DEFLATED)
    digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=")
    return f"{name},sha256={digest.decode()},{len(contents)}\n"


def write_wheel(package: Path, folder: Path, version: str) -> Path:
    project = tomllib.loads((_ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    everything = sorted(path for path in package.rglob("*") if path.is_file())
    licences = {
        str(path.relative_to(package / LICENCES)): path
        for path in everything
        if path.is_relative_to(package / LICENCES)
    }
    files = [path for path in everything if path not in licences.values()]
    binaries = [path for path in files if elf.is_elf(path)]
    tag = f"{_python_tag(package)}-{_platform_tag(binaries)}"
    scripts = "".join(f"{name} = {target}\n" for name, target in project["scripts"].items())
    information = {
        **{f"licenses/{name}": path.read_bytes() for name, path in licences.items()},
        "METADATA": _metadata(project, version, list(licences)).encode(),
        "WHEEL": (
            f"Wheel-Version: 1.0\nGenerator: mxc\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
        ),
        "entry_points.txt": f"[console_scripts]\n{scripts}".encode(),
    }

    stem = f"{project['name']}-{version}"
    path = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        record = [
            _add(wheel, str(file.relative_to(package.parent)), file.read_bytes(), file in binaries)
            for file in files
        ]
        record += [_add(wheel, f"{stem}.dist-info/{name}", it) for name, it in information.items()]
        last = f"{stem}.dist-info/RECORD"
        _add(wheel, last, "".join([*record, f"{last},,\n"]).encode())
    return path
