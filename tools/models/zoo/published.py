"""The published text-to-speech files, with inputs and ONNX Runtime's outputs."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import onnx

type Arrays = dict[str, np.ndarray[Any, Any]]

PINNED = "pinned"
COMPUTED = "computed"


@dataclass(frozen=True)
class _Voice:
    repository: str
    file: str
    make_inputs: Callable[[int], Arrays]
    """From the number of phonemes."""
    checked: tuple[int, ...]
    timed: int
    unstable: str | None = None
    """A value that rounding decides. The export is given the one that ONNX Runtime computed."""


def _piper_inputs(count: int) -> Arrays:
    """A blank follows each phoneme. The two scales of the noise are zero."""
    ids = np.zeros((1, 2 * count + 1), np.int64)
    ids[0, ::2] = [1, *np.random.default_rng(count).integers(14, 39, count - 1), 2]
    return {
        "input": ids,
        "input_lengths": np.array([ids.size]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def _kokoro_inputs(count: int) -> Arrays:
    """The style is no published voice. Most that are drawn overdrive the vocoder, but not this."""
    return {
        "input_ids": np.array([[0, *np.random.default_rng(count).integers(43, 69, count), 0]]),
        "style": np.random.default_rng(16).normal(0, 0.2, (1, 256)).astype(np.float32),
        "speed": np.ones(1, np.float32),
    }


_VOICES = {
    "piper": _Voice(
        "rhasspy/piper-voices",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        _piper_inputs,
        checked=(5, 23),
        timed=50,
    ),
    "kokoro": _Voice(
        "onnx-community/Kokoro-82M-v1.0-ONNX",
        "onnx/model.onnx",
        _kokoro_inputs,
        checked=(3, 9),
        timed=16,
        # The spectrum of the excitation, many of whose phases may come out as π or as -π.
        unstable="/decoder/decoder/generator/Concat_3_output_0",
    ),
}


def _pin(graph: onnx.GraphProto, name: str, shape: tuple[int, ...]) -> None:
    """Makes a value an input, of any length. It is still computed, but then multiplied by 0."""
    index, node = next(each for each in enumerate(graph.node) if name in each[1].output)
    node.output[0] = COMPUTED
    nodes = [
        onnx.helper.make_node("Constant", [], ["nothing"], value_float=0.0),
        onnx.helper.make_node("Mul", [COMPUTED, "nothing"], ["dropped"]),
        onnx.helper.make_node("Add", ["dropped", PINNED], [name]),
    ]
    for each in reversed(nodes):
        graph.node.insert(index + 1, each)
    sizes = [*shape[:-1], "frames"]
    graph.input.append(onnx.helper.make_tensor_value_info(PINNED, onnx.TensorProto.FLOAT, sizes))


def write_export(name: str, folder: Path) -> dict[str, Any]:
    """Fills `folder` with one export, and returns the entries for its manifest."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    voice = _VOICES[name]
    model = onnx.load(huggingface_hub.hf_hub_download(voice.repository, voice.file))
    output = model.graph.output[0].name
    if voice.unstable:
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info(voice.unstable))
    session = onnxruntime.InferenceSession(model.SerializeToString())

    def run(count: int) -> tuple[Arrays, Arrays]:
        inputs = voice.make_inputs(count)
        sound, *unstable = session.run(None, inputs)
        return inputs | dict(zip([PINNED], unstable, strict=False)), {output: sound}

    reference: Arrays = {}
    for count in voice.checked:
        inputs, outputs = run(count)
        reference |= {f"{count}_{key}": each for key, each in (inputs | outputs).items()}
    timed, expected = run(voice.timed)
    for stem, arrays in {"reference": reference, "benchmark": timed, "expected": expected}.items():
        np.savez(folder / f"{stem}.npz", allow_pickle=False, **arrays)
    if voice.unstable:
        model.graph.output.pop()
        _pin(model.graph, voice.unstable, timed[PINNED].shape)
    onnx.save(model, folder / "model.onnx")
    return {"checkpoint": voice.repository, "input_names": list(timed), "output_names": [output]}
