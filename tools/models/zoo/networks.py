"""The zoo's PyTorch models, and their inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import nn
from transformers.pytorch_utils import Conv1D

from tools.models.pytorch import weights
from tools.models.pytorch.inputs import Tensors
from tools.models.pytorch.network import Network
from tools.models.variants import Size

type Sizes = tuple[int, ...]


@dataclass(frozen=True)
class SizedInputs:
    """Seeded inputs that a few sizes decide."""

    make: Callable[..., list[torch.Tensor]]
    axes: Mapping[str, dict[int, str]]
    """For each input, in order, the names of its dynamic axes."""
    traced: Sizes
    checked: tuple[Sizes, ...]
    timed: Sizes

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.axes)

    @property
    def dynamic_axes(self) -> dict[int, str]:
        return {0: "batch"}

    def example(self) -> Tensors:
        return self._at(self.traced)

    def cases(self) -> dict[str, Tensors]:
        return {"x".join(map(str, sizes)): self._at(sizes) for sizes in self.checked}

    def benchmark(self) -> Tensors:
        return self._at(self.timed)

    def _at(self, sizes: Sizes) -> Tensors:
        with torch.random.fork_rng():
            torch.manual_seed(sum(sizes))
            return dict(zip(self.axes, self.make(*sizes), strict=True))


class ZooNetwork(Network):
    inputs: SizedInputs


class _CachedDecoder(ZooNetwork):
    """Takes each layer's keys and values after the tokens and the mask, and gives them back."""

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ids, mask, *past = tensors
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(ids, attention_mask=mask, past_key_values=cache, use_cache=True).logits
        return (logits, *(each for layer in cache.layers for each in (layer.keys, layer.values)))


class _SpeechEncoder(ZooNetwork):
    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return (self.model.encoder(*tensors).last_hidden_state,)


class _Tagger(nn.Module):
    def __init__(self, words: int, width: int, hidden: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        self.lstm = nn.LSTM(width, hidden, num_layers=2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * hidden, 17)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(self.embedding(ids))[0])


_LOGITS = ("logits",)
_HIDDEN = ("last_hidden_state",)
_BATCH = {0: "batch"}
_TEXT = {0: "batch", 1: "sequence"}
_PICTURE = {0: "batch", 2: "height", 3: "width"}


def _tokens(config: Any, batch: int, length: int) -> torch.Tensor:
    return torch.randint(config.vocab_size, (batch, length))


def _mask(batch: int, length: int) -> torch.Tensor:
    """Each row has more padding than the one above it."""
    lengths = length - torch.arange(batch)[:, None] * (length // batch)
    return (torch.arange(length) < lengths).long()


def _pictures(batch: int, height: int, width: int) -> list[torch.Tensor]:
    blobs = nn.functional.interpolate(torch.randn(batch, 3, 4, 4), (height, width), mode="bilinear")
    return [blobs + 0.5 * torch.randn_like(blobs)]


def _fixed_pictures(side: int) -> SizedInputs:
    return SizedInputs(
        lambda batch: _pictures(batch, side, side),
        {"pixel_values": _BATCH},
        traced=(2,),
        checked=((1,), (3,)),
        timed=(1,),
    )


def _configure(kind: Any, size: Size, tiny: dict[str, Any], **full: Any) -> Any:
    return kind(**(tiny if size is Size.TINY else full))


def _gpt2_model(size: Size) -> Any:
    tiny = {"n_layer": 2, "n_head": 3, "n_embd": 36, "vocab_size": 101, "n_positions": 160}
    return transformers.GPT2LMHeadModel(_configure(transformers.GPT2Config, size, tiny))


def _gpt2(size: Size) -> ZooNetwork:
    model = _gpt2_model(size)
    inputs = SizedInputs(
        lambda *sizes: [_tokens(model.config, *sizes), _mask(*sizes)],
        {"input_ids": _TEXT, "attention_mask": _TEXT},
        traced=(2, 11),
        checked=((3, 7), (1, 1), (1, 53)),
        timed=(1, 128),
    )
    return ZooNetwork(model, inputs, _LOGITS)


def _gpt2_past(size: Size) -> ZooNetwork:
    model = _gpt2_model(size)
    config = model.config
    slots = [f"{layer}_{part}" for layer in range(config.n_layer) for part in ("key", "value")]

    def make(batch: int, length: int, past: int) -> list[torch.Tensor]:
        shape = (batch, config.n_head, past, config.n_embd // config.n_head)
        mask = _mask(batch, past + length).flip(1)
        mask[:, past:] = 1
        return [_tokens(config, batch, length), mask, *(torch.randn(shape) for _ in slots)]

    axes = {"input_ids": _TEXT, "attention_mask": {0: "batch", 1: "total"}}
    axes |= {f"past_{slot}": {0: "batch", 2: "past"} for slot in slots}
    inputs = SizedInputs(
        make, axes, traced=(2, 3, 5), checked=((3, 1, 9), (1, 6, 2)), timed=(1, 1, 127)
    )
    return _CachedDecoder(model, inputs, (*_LOGITS, *(f"present_{slot}" for slot in slots)))


def _t5(size: Size) -> ZooNetwork:
    tiny = {"num_layers": 2, "num_heads": 3, "d_model": 28, "d_kv": 8, "d_ff": 44, "vocab_size": 97}
    config = _configure(transformers.T5Config, size, tiny)

    def make(batch: int, length: int, target: int) -> list[torch.Tensor]:
        source = [_tokens(config, batch, length), _mask(batch, length)]
        return [*source, _tokens(config, batch, target)]

    inputs = SizedInputs(
        make,
        {
            "input_ids": _TEXT,
            "attention_mask": _TEXT,
            "decoder_input_ids": {0: "batch", 1: "target"},
        },
        traced=(2, 11, 5),
        checked=((3, 21, 7), (1, 141, 1)),
        timed=(1, 128, 32),
    )
    return ZooNetwork(transformers.T5ForConditionalGeneration(config), inputs, _LOGITS)


def _whisper_encoder(size: Size) -> ZooNetwork:
    tiny = {
        "num_mel_bins": 10,
        "max_source_positions": 27,
        "d_model": 36,
        "encoder_layers": 2,
        "encoder_ffn_dim": 52,
        "decoder_layers": 0,
    }
    config = _configure(transformers.WhisperConfig, size, tiny)
    inputs = SizedInputs(
        lambda batch: [torch.randn(batch, config.num_mel_bins, 2 * config.max_source_positions)],
        {"input_features": _BATCH},
        traced=(2,),
        checked=((1,), (3,)),
        timed=(1,),
    )
    return _SpeechEncoder(transformers.WhisperModel(config), inputs, _HIDDEN)


def _wav2vec2(size: Size) -> ZooNetwork:
    tiny = {
        "hidden_size": 36,
        "num_hidden_layers": 2,
        "num_attention_heads": 3,
        "intermediate_size": 52,
        "conv_dim": (10, 14, 18),
        "conv_stride": (5, 4, 4),
        "conv_kernel": (10, 5, 4),
        "num_conv_pos_embeddings": 16,
        "num_conv_pos_embedding_groups": 2,
    }
    inputs = SizedInputs(
        lambda *sizes: [torch.randn(sizes)],
        {"input_values": {0: "batch", 1: "samples"}},
        traced=(2, 4000),
        checked=((3, 2701), (1, 9000)),
        timed=(1, 48000),
    )
    config = _configure(transformers.Wav2Vec2Config, size, tiny)
    return ZooNetwork(transformers.Wav2Vec2ForCTC(config), inputs, _LOGITS)


def _dinov2(size: Size) -> ZooNetwork:
    tiny = {"hidden_size": 36, "num_hidden_layers": 2, "num_attention_heads": 3, "image_size": 70}
    full = {"hidden_size": 384, "num_attention_heads": 6, "image_size": 518}
    inputs = SizedInputs(
        _pictures,
        {"pixel_values": _PICTURE},
        traced=(2, 42, 56),
        checked=((3, 28, 98), (1, 126, 84)),
        timed=(1, 224, 224),
    )
    config = _configure(transformers.Dinov2Config, size, tiny, **full)
    return ZooNetwork(transformers.Dinov2Model(config), inputs, _HIDDEN)


def _detr(size: Size) -> ZooNetwork:
    backbone = transformers.ResNetConfig(out_features=["stage4"])
    tiny = {
        "backbone_config": transformers.ResNetConfig(
            embedding_size=10, hidden_sizes=[28, 44], depths=[1, 1], out_features=["stage2"]
        ),
        "d_model": 32,
        "num_queries": 7,
    }
    for half in ("encoder", "decoder"):
        tiny |= {f"{half}_layers": 2, f"{half}_attention_heads": 2, f"{half}_ffn_dim": 52}
    inputs = SizedInputs(
        _pictures,
        {"pixel_values": _PICTURE},
        traced=(2, 96, 128),
        checked=((3, 70, 101), (1, 160, 90)),
        timed=(1, 384, 512),
    )
    config = _configure(transformers.DetrConfig, size, tiny, backbone_config=backbone)
    return ZooNetwork(transformers.DetrForObjectDetection(config), inputs, ("logits", "pred_boxes"))


def _swin(size: Size) -> ZooNetwork:
    """Swin-T at full size."""
    tiny = {
        "image_size": 48,
        "embed_dim": 12,
        "depths": [2, 1],
        "num_heads": [2, 3],
        "window_size": 3,
        "num_labels": 11,
    }
    config = _configure(transformers.SwinConfig, size, tiny, num_labels=1000)
    model = transformers.SwinForImageClassification(config)
    return ZooNetwork(model, _fixed_pictures(config.image_size), _LOGITS)


def _efficientnet(size: Size) -> ZooNetwork:
    """B0 at full size."""
    tiny = {"width_coefficient": 0.1, "depth_coefficient": 0.3, "hidden_dim": 128, "image_size": 64}
    full = {"width_coefficient": 1.0, "depth_coefficient": 1.0, "hidden_dim": 1280}
    config = _configure(
        transformers.EfficientNetConfig, size, tiny, image_size=224, num_labels=1000, **full
    )
    model = transformers.EfficientNetForImageClassification(config)
    return ZooNetwork(model, _fixed_pictures(config.image_size), _LOGITS)


def _lstm(size: Size) -> ZooNetwork:
    words, width, hidden = (101, 10, 14) if size is Size.TINY else (30000, 256, 512)
    inputs = SizedInputs(
        lambda *sizes: [torch.randint(words, sizes)],
        {"input_ids": _TEXT},
        traced=(2, 11),
        checked=((3, 7), (1, 1), (1, 53)),
        timed=(1, 128),
    )
    return ZooNetwork(_Tagger(words, width, hidden), inputs, _LOGITS)


_RECIPES: dict[str, tuple[Callable[[Size], ZooNetwork], str | None]] = {
    "gpt2": (_gpt2, "openai-community/gpt2"),
    "gpt2-past": (_gpt2_past, "openai-community/gpt2"),
    "t5": (_t5, "google-t5/t5-small"),
    "whisper-encoder": (_whisper_encoder, "openai/whisper-tiny"),
    "wav2vec2": (_wav2vec2, "facebook/wav2vec2-base-960h"),
    "dinov2": (_dinov2, "facebook/dinov2-small"),
    "detr": (_detr, "facebook/detr-resnet-50"),
    "swin": (_swin, None),
    "efficientnet": (_efficientnet, None),
    "lstm": (_lstm, None),
}
"""How to make each architecture, and the Hub repository with its full size's weights."""


def checkpoint_of(name: str, size: Size) -> str | None:
    return _RECIPES[name][1] if size is Size.FULL else None


def build(name: str, size: Size) -> ZooNetwork:
    """With its checkpoint, if it has one, or seeded weights. A failed download is an OSError."""
    construct, _ = _RECIPES[name]
    if checkpoint := checkpoint_of(name, size):
        with torch.device("meta"):
            network = construct(size)
        network.model = type(network.model).from_pretrained(checkpoint, dtype=torch.float32)
    else:
        network = construct(size)
        weights.randomise(network)
        _scale_to_fan_in(network)
    if config := getattr(network.model, "config", None):
        config.use_cache = False
    network.requires_grad_(False)
    return network


def _scale_to_fan_in(network: Network) -> None:
    """`randomise` takes the weights of these layers for embeddings."""
    for module in network.modules():
        if isinstance(module, nn.Conv1d | nn.LSTM | Conv1D):
            for parameter in module.parameters(recurse=False):
                if parameter.dim() > 1:
                    fan_in = len(parameter) if isinstance(module, Conv1D) else parameter[0].numel()
                    parameter.data *= fan_in**-0.5
