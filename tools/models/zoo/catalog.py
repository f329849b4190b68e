"""Which models the zoo has, and how to get their exports."""

import ast
import hashlib
from importlib import metadata
from pathlib import Path

from tools.models import cache
from tools.models.catalog import Key, Model
from tools.models.variants import Exporter, Size, Variant

TRACED = Variant(Exporter.OPSET17)
PUBLISHED = Variant(Exporter.PUBLISHED)

MODELS = {
    name: Model(name, (TRACED, Variant(Exporter.DYNAMO)), (TRACED,))
    for name in (
        "gpt2",
        "gpt2-past",
        "t5",
        "whisper-encoder",
        "wav2vec2",
        "dinov2",
        "detr",
        "swin",
        "efficientnet",
    )
}
# The dynamo exporter cannot keep an LSTM's length dynamic.
MODELS["lstm"] = Model("lstm", (TRACED,), (TRACED,))
MODELS |= {
    name: Model(name, (PUBLISHED,), (PUBLISHED,), (Size.FULL,)) for name in ("piper", "kokoro")
}


def fetch(key: Key) -> cache.Export:
    """Returns an ONNX export, making it if need be. A failed download is an OSError."""

    # The imports take seconds, so they happen only on a miss.
    def export(folder: Path) -> cache.Manifest:
        from tools.models.zoo import exporting

        return exporting.write_export(key.model, key.size, key.variant.exporter, folder)

    def download(folder: Path) -> cache.Manifest:
        from tools.models.zoo import published

        return published.write_export(key.model, folder)

    folder = cache.root() / str(key)
    if key.variant == PUBLISHED:
        manifest = cache.ensure(folder, _fingerprint("published"), download)
    else:
        manifest = cache.ensure(folder, _fingerprint("networks", "exporting"), export)
    return cache.Export(key, folder, sites={}, **manifest)


def fetch_archive(name: str, size: Size) -> Path:
    """Returns a torch.export archive, which has a `reference.npz` beside it."""

    def export(folder: Path) -> None:
        from tools.models.zoo import archives

        archives.write_archive(name, size, folder)

    folder = cache.root() / size / name / "archive"
    cache.ensure(folder, _fingerprint("networks", "archives"), export)
    return folder / "model.pt2"


def _fingerprint(*modules: str) -> str:
    sources = [Path(__file__).with_name(f"{module}.py") for module in modules]
    parts = [ast.dump(ast.parse(source.read_bytes())) for source in sources]
    parts += [cache.export_fingerprint(), metadata.version("onnxruntime")]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()
