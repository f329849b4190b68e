"""Keeps exports on disk, and remakes those whose definition has changed."""

import ast
import fcntl
import functools
import hashlib
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from tools.models.catalog import Key

_MANIFEST = "manifest.json"
_LIBRARIES = ("torch", "transformers", "segmentation-models-pytorch", "onnx", "onnxscript")


class NotExportableError(Exception):
    """PyTorch refuses to export this variant. The message is its reason."""


@dataclass(frozen=True)
class Export:
    key: Key
    folder: Path
    checkpoint: str | None
    """The Hub repository that the weights came from, or None where they are random."""
    input_names: list[str]
    output_names: list[str]
    sites: dict[str, int]
    """How many `attention`, `layer_norm`, `rms_norm` and `gelu` ops a full fusion gives."""

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    @property
    def reference(self) -> Path:
        return self.folder / "reference.npz"

    @property
    def benchmark_inputs(self) -> Path:
        return self.folder / "benchmark.npz"

    @property
    def benchmark_outputs(self) -> Path:
        return self.folder / "expected.npz"

    @property
    def model_bytes(self) -> int:
        """The size of the model with its external data: its weights, and little else."""
        return sum(path.stat().st_size for path in self.folder.glob(f"{self.model.name}*"))

    def cases(self) -> dict[str, dict[str, np.ndarray[Any, Any]]]:
        """The reference's inputs and outputs, by case and then by name."""
        cases: dict[str, dict[str, np.ndarray[Any, Any]]] = {}
        with np.load(self.reference) as reference:
            for key, array in reference.items():
                case, name = key.split("_", maxsplit=1)
                cases.setdefault(case, {})[name] = array
        return cases


type Manifest = dict[str, Any]


def fetch(key: Key) -> Export:
    """Returns an export, making it if need be."""

    def export(folder: Path) -> Manifest:
        from tools.models.pytorch import exporting  # Takes seconds, so only on a miss.

        return exporting.write_export(key.model, key.size, key.variant, folder)

    folder = root() / str(key)
    manifest = ensure(folder, export_fingerprint(), export)
    if "refusal" in manifest:
        raise NotExportableError(manifest["refusal"])
    return Export(key, folder, **manifest)


def is_current(key: Key) -> bool:
    """Whether `fetch` would have nothing to make."""
    return _read_manifest(root() / str(key)).get("fingerprint") == export_fingerprint()


def root() -> Path:
    return Path(os.environ.get("MXC_CACHE", Path.home() / ".cache" / "mxc")) / "models"


def ensure(folder: Path, fingerprint: str, fill: Callable[[Path], Manifest | None]) -> Manifest:
    """Has `fill` make `folder`, unless it has this fingerprint. Returns what `fill` returned then.

    Several processes may call this at once, and an interruption leaves no half of a folder.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        manifest = _read_manifest(folder)
        if manifest.get("fingerprint") != fingerprint:
            staging = folder.with_name(f".{folder.name}.partial")
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            manifest = (fill(staging) or {}) | {"fingerprint": fingerprint}
            (staging / _MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
            shutil.rmtree(folder, ignore_errors=True)
            staging.rename(folder)
    del manifest["fingerprint"]
    return manifest


@functools.cache
def export_fingerprint() -> str:
    """Hashes what decides an export's contents: library versions, and code without comments."""
    package = Path(__file__).parent
    sources = [package / "variants.py", *sorted((package / "pytorch").glob("*.py"))]
    parts = [ast.dump(ast.parse(source.read_bytes())) for source in sources]
    parts += [_version(library) for library in _LIBRARIES]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def _version(library: str) -> str:
    """A machine without some of the libraries can still export the models that need none."""
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "absent"


def _read_manifest(folder: Path) -> Manifest:
    try:
        return dict(json.loads((folder / _MANIFEST).read_text()))
    except FileNotFoundError:
        return {}
