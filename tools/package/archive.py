"""Writes a tree as a .tar.gz whose bytes depend on the files' names and contents alone."""

import gzip
import tarfile
from pathlib import Path

# Not 0, which tar warns of, and which some tools take for a missing file.
_TIME = 315_532_800


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if member.mode & 0o100 else 0o644
    return member.replace(mtime=_TIME, mode=mode, uid=0, gid=0, uname="", gname="", deep=False)


def write_archive(tree: Path, folder: Path, name: str) -> Path:
    path = folder / f"{name}.tar.gz"
    with (
        gzip.GzipFile(path, "wb", compresslevel=6, mtime=_TIME) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        archive.add(tree, name, filter=_anonymous)
    return path
