"""Keeps the models as torch.export archives, beside their ONNX exports."""

import ast
import hashlib
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

from tools.models import cache, catalog
from tools.models.variants import Exporter, Size


class Form(StrEnum):
    EXPORTED = auto()
    """As `torch.export.export` gives it."""
    DECOMPOSED = auto()
    """After `run_decompositions()`, in Core ATen ops."""


@dataclass(frozen=True)
class Archives:
    folder: Path
    onnx: cache.Export
    """The same network's usual ONNX export."""

    def model(self, form: Form) -> Path:
        return self.folder / f"{form}.pt2"

    @property
    def reference(self) -> Path:
        return self.folder / "reference.npz"


NAMES = [
    model.name
    for model in catalog.MODELS.values()
    if model.usual_variants[0].exporter is not Exporter.PUBLISHED
]


def fetch(name: str, size: Size) -> Archives:
    """Returns a model's archives, making them if need be."""
    onnx = cache.fetch(catalog.Key(size, name, catalog.MODELS[name].usual_variants[0]))
    archives = Archives(cache.root() / size / name / "pt2", onnx)

    def export(folder: Path) -> None:
        from tools.models import archiving  # Takes seconds, so only on a miss.

        archiving.write_archives(Archives(folder, onnx))

    code = ast.dump(ast.parse(Path(__file__).with_name("archiving.py").read_bytes()))
    fingerprint = f"{cache.export_fingerprint()} {onnx.checkpoint} {code}"
    cache.ensure(archives.folder, hashlib.sha256(fingerprint.encode()).hexdigest(), export)
    return archives
