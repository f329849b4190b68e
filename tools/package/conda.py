"""The packages of a conda environment, and their licences."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from tools.package.errors import PackageError

# GCC's libraries come with their exception alone, and not with the licence that it amends.
_GPL, _GPL_HOLDER, _GPL_FILE = "GPL-3.0", "binutils_impl_linux-64", "COPYING3"


@dataclass(frozen=True)
class Package:
    name: str
    release: str
    licence: str
    files: list[Path]
    unpacked: Path  # In the package manager's cache.

    def licence_texts(self) -> dict[Path, Path]:
        """From a name to its file."""
        folder = self.unpacked / "info/licenses"
        texts = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
        installed = [path for path in self.files if path.parent.parent.match("share/licenses")]
        return texts or {Path(path.name): path for path in installed}


class Environment:
    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix.resolve()
        records = sorted(self.prefix.glob("conda-meta/*.json"))
        # The same for any copy of the environment.
        self.digest = hashlib.sha256(" ".join(path.stem for path in records).encode()).hexdigest()
        self._packages = {package.name: package for package in map(self._read, records)}
        self._owners = {file: it for it in self._packages.values() for file in it.files}

    def _read(self, path: Path) -> Package:
        record = json.loads(path.read_text(encoding="utf-8"))
        return Package(
            name=record["name"],
            release=f"{record['version']}, build {record['build']}",
            licence=record.get("license", ""),
            files=[self.prefix / name for name in record["files"]],
            unpacked=Path(record.get("extracted_package_dir") or record["link"]["source"]),
        )

    def package(self, name: str) -> Package:
        if name not in self._packages:
            raise PackageError(f"{self.prefix} lacks the package {name}, whose licence is needed")
        return self._packages[name]

    def owner(self, file: Path) -> Package:
        if file.resolve() not in self._owners:
            raise PackageError(f"{file} belongs to no package, so its licence is unknown")
        return self._owners[file.resolve()]

    def copy_licence(self, package: Package, folder: Path) -> None:
        texts = package.licence_texts()
        if texts and package.licence.startswith(_GPL):
            holder = self.package(_GPL_HOLDER)
            texts[Path(_GPL_FILE)] = holder.unpacked / "info/licenses" / _GPL_FILE
        if not texts or not all(path.is_file() for path in texts.values()):
            raise PackageError(
                f"the licence of {package.name} is not in {package.unpacked}. If the package "
                f"manager's cache was cleaned, delete {self.prefix} and install it again"
            )
        for name, path in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)
        (folder / "ORIGIN").write_text(
            f"{package.name} {package.release}, under {package.licence}.\n"
            "Its conda-forge recipe, for that version and build, gives its source.\n"
            "A shared library of it is stripped here, and its file and symbols are renamed.\n",
            encoding="utf-8",
        )
