"""The catalog's MiniLM and BERT as sequence classifiers, which read one token of the last layer."""

import ast
import hashlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tools.models import cache
from tools.models.catalog import Key, Model
from tools.models.variants import Attention, Exporter, Size, Variant

if TYPE_CHECKING:
    from tools.models.pytorch.network import Network

_VARIANTS = (Variant(Exporter.OPSET17, Attention.SDPA),)
# The encoder, and the full size's weights. BERT's have no head, so it gets a seeded one.
_RECIPES = {
    "minilm-classifier": ("minilm", "cross-encoder/ms-marco-MiniLM-L6-v2"),
    "bert-classifier": ("bert", "google-bert/bert-base-uncased"),
}

MODELS = {name: Model(name, _VARIANTS, _VARIANTS) for name in _RECIPES}


def fetch(key: Key) -> cache.Export:
    """Returns an export, making it if need be."""
    source = ast.dump(ast.parse(Path(__file__).read_bytes()))
    fingerprint = hashlib.sha256((source + cache.export_fingerprint()).encode()).hexdigest()
    folder = cache.root() / str(key)
    manifest = cache.ensure(folder, fingerprint, lambda staging: _export(key, staging))
    return cache.Export(key, folder, **manifest)


def _build(key: Key) -> "tuple[Network, str | None]":
    """Returns the model and the checkpoint that it has, if any."""
    import torch  # These take seconds, so only on a miss.
    import transformers

    from tools.models.pytorch import text_models, weights

    encoder, checkpoint = _RECIPES[key.model]
    architecture = transformers.BertForSequenceClassification
    if key.size is Size.FULL:
        torch.manual_seed(0)
        try:
            model = architecture.from_pretrained(checkpoint, dtype=torch.float32)
            return text_models.text_network(model, "logits", token_types=True), checkpoint
        except OSError as error:
            print(f"warning: random weights stand in for {checkpoint}: {error}", file=sys.stderr)
    with torch.device("meta"):
        config = text_models.RECIPES[encoder].construct(key.size).model.config
    network = text_models.text_network(architecture(config), "logits", token_types=True)
    weights.randomise(network)
    return network, None


def _export(key: Key, folder: Path) -> cache.Manifest:
    from tools.models.pytorch import exporting, sites

    network, checkpoint = _build(key)
    network.model.set_attn_implementation(str(key.variant.attention))
    exporting.write_onnx(network, key.variant.exporter, folder / "model.onnx")
    cases = network.inputs.cases()
    exporting.write_reference(network, cases, network.input_names, folder / "reference.npz")
    inputs = network.inputs.benchmark()
    for file, tensors in (("benchmark.npz", inputs), ("expected.npz", network.evaluate(inputs))):
        np.savez(folder / file, **{name: each.numpy() for name, each in tensors.items()})
    return {
        "checkpoint": checkpoint,
        "input_names": list(network.input_names),
        "output_names": list(network.output_names),
        "sites": sites.count_sites(network),
    }
