"""The errors that go with the INT8 timings: mxc's and ONNX Runtime's, on natural text."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tools.accuracy import corpus, peer
from tools.bench import onnx_runtime
from tools.bench.engine import MXC, Arrays, Precision, Workload, read_arrays
from tools.bench.measurement import largest_relative_error
from tools.bench.scorecard.rig import Rig, in_fresh_process, write_expected
from tools.bench.scorecard.rivals import model_file
from tools.models import cache

PEER = "ONNX Runtime"

_TEXTS = 16
_LENGTH = 128
_PEER_OUTPUTS = "peer.npz"


def prepare(workload: Workload) -> Workload:
    """The same model on the texts, whose folder has the FP32 outputs and the peer's too."""
    folder = workload.export.folder / "cases" / "texts"

    def fill(staging: Path) -> None:
        in_fresh_process(_write_texts, replace(workload, data=staging))

    cache.ensure(folder, f"{_TEXTS} {_LENGTH} {onnx_runtime.version()}", fill)
    return replace(workload, data=folder)


def measure(rig: Rig, workload: Workload) -> dict[str, float]:
    """Each engine's relative L2 error against FP32."""
    texts = prepare(workload)
    expected = read_arrays(texts.expected)
    outputs = {
        MXC: rig.engine(texts).outputs(),
        PEER: read_arrays(texts.expected.with_name(_PEER_OUTPUTS)),
    }
    return {name: largest_relative_error(each, expected) for name, each in outputs.items()}


def _write_texts(workload: Workload) -> None:
    inputs = _texts(workload.export)
    np.savez(workload.inputs, allow_pickle=False, **inputs)
    write_expected(replace(workload, precision=Precision.FP32))
    # The peer has one scale for a whole tensor, so it does best on texts that come alone.
    alone = [{name: each[i : i + 1] for name, each in inputs.items()} for i in range(_TEXTS)]
    results = peer.run(model_file(workload), alone)
    outputs = {name: np.concatenate([each[name] for each in results]) for name in results[0]}
    np.savez(workload.expected.with_name(_PEER_OUTPUTS), allow_pickle=False, **outputs)


def _texts(export: cache.Export) -> Arrays:
    """The beginnings of the longest articles; for random weights, which know no words, noise."""
    own = read_arrays(export.benchmark_inputs)
    if not export.checkpoint:
        arrays = {name: np.repeat(each, _TEXTS, axis=0) for name, each in own.items()}
        tokens = np.random.default_rng(0).choice(own["input_ids"][0], arrays["input_ids"].shape)
        return arrays | {"input_ids": tokens}

    import transformers  # Takes seconds, so only on a miss.

    encoding = transformers.AutoTokenizer.from_pretrained(export.checkpoint)(
        sorted(corpus.articles(), key=len)[-_TEXTS:],
        truncation=True,
        max_length=_LENGTH,
        return_token_type_ids=True,
        return_tensors="np",
    )
    return {name: encoding[name] for name in own}
