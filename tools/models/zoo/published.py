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


@dataclass(frozen=True)
class _Voice:
    repository: str
    file: str
    make_inputs: Callable[[int], Arrays]
    """From the number of phonemes."""
    checked: tuple[int, ...]
    timed: int
    prepare: Callable[[onnx.GraphProto], None] = lambda graph: None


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
        "source_scale": np.zeros(1, np.float32),
    }


def _scale_source(graph: onnx.GraphProto) -> None:
    """Adds an input that multiplies the spectrum of Kokoro's excitation, as Piper has for noise.

    The file has no random ops, but rounding decides whether many of that spectrum's phases are π
    or -π. Adding 1e-7 to the style changes ONNX Runtime's own waveform by tens of percent.
    """
    index, node = next(
        each for each in enumerate(graph.node) if each[1].name.endswith("/generator/Concat_3")
    )
    spectrum, node.output[0] = node.output[0], "source"
    product = onnx.helper.make_node("Mul", ["source", "source_scale"], [spectrum])
    graph.node.insert(index + 1, product)
    graph.input.append(
        onnx.helper.make_tensor_value_info("source_scale", onnx.TensorProto.FLOAT, [1])
    )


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
        prepare=_scale_source,
    ),
}


def write_export(name: str, folder: Path) -> dict[str, Any]:
    """Fills `folder` with one export, and returns the entries for its manifest."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    voice = _VOICES[name]
    path = folder / "model.onnx"
    model = onnx.load(huggingface_hub.hf_hub_download(voice.repository, voice.file))
    voice.prepare(model.graph)
    onnx.save(model, path)
    session = onnxruntime.InferenceSession(path)
    output_names = [output.name for output in session.get_outputs()]

    def evaluate(inputs: Arrays) -> Arrays:
        return dict(zip(output_names, session.run(output_names, inputs), strict=True))

    reference: Arrays = {}
    for count in voice.checked:
        inputs = voice.make_inputs(count)
        reference |= {f"{count}_{key}": each for key, each in (inputs | evaluate(inputs)).items()}
    timed = voice.make_inputs(voice.timed)
    files = {"reference": reference, "benchmark": timed, "expected": evaluate(timed)}
    for stem, arrays in files.items():
        np.savez(folder / f"{stem}.npz", allow_pickle=False, **arrays)
    return {
        "checkpoint": voice.repository,
        "input_names": list(timed),
        "output_names": output_names,
    }
