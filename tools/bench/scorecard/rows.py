"""The cases that are timed, and the targets that they are held to."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from tools.bench.engine import Precision

_NAMES = {
    "minilm-classifier": "MiniLM classifier",
    "bert-classifier": "BERT-base classifier",
    "roberta": "RoBERTa-large classifier",
    "eurobert": "EuroBERT token classifier",
    "deberta": "DeBERTa-v3-base",
    "minilm": "MiniLM encoder",
    "bert": "BERT-base encoder",
    "vit": "ViT-B/16 at 224",
    "resnet": "ResNet-50 at 224",
    "unet": "UNet at 256",
}


@dataclass(frozen=True)
class Case:
    model: str
    lengths: tuple[int, ...] = ()
    """Of a text model's sequences, which are padded to the longest. None gives images."""
    precision: Precision = Precision.FP32
    copies: int = 1
    """How many times over the batch is taken."""

    @property
    def name(self) -> str:
        return _NAMES[self.model]

    def __str__(self) -> str:
        if not self.lengths:
            return self.name + (f", batch {self.copies}" if self.copies > 1 else "")
        padded = ", padded" if len(set(self.lengths)) > 1 else ""
        return f"{self.name}, {len(self.lengths) * self.copies}x{max(self.lengths)}{padded}"


class Kind(Enum):
    LATENCY = auto()
    START_UP = auto()
    STREAM = auto()


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    target: float
    """The least ratio: of each case, or with `averaged` of their geometric mean."""
    cases: tuple[Case, ...]
    averaged: bool = False
    kind: Kind = Kind.LATENCY

    @property
    def precision(self) -> Precision:
        return self.cases[0].precision

    def label(self, case: Case) -> str:
        return case.name if self.kind is Kind.STREAM else str(case)


MINILM = Case("minilm-classifier", (128,))
BERT = Case("bert-classifier", (128,))
ROBERTA = Case("roberta", (128,))
EUROBERT = Case("eurobert", (128,))
DEBERTA = Case("deberta", (128,))
RESNET = Case("resnet")
UNET = Case("unet")
PADDED_LENGTHS = (128, 96, 80, 64, 56, 40, 32, 16)

STREAM_ALLOWANCE = 0.1
LARGEST_INT8_ERROR_RATIO = 0.5


def _text_models(precision: Precision) -> tuple[Case, ...]:
    cases = (MINILM, BERT, ROBERTA, EUROBERT, DEBERTA)
    return tuple(replace(case, precision=precision) for case in cases)


ROWS = {
    row.name: row
    for row in (
        Row(
            "classifiers",
            "FP32 classifiers",
            1.15,
            (MINILM, BERT, ROBERTA, EUROBERT, replace(BERT, lengths=(512,)), Case("vit")),
            averaged=True,
        ),
        Row(
            "encoders", "FP32 plain encoders", 1.05, (Case("minilm", (128,)), Case("bert", (128,)))
        ),
        Row("deberta", "FP32 DeBERTa", 1.5, (DEBERTA, replace(DEBERTA, lengths=(512,)))),
        Row("padded", "FP32 padded batch", 2.1, (replace(BERT, lengths=PADDED_LENGTHS),)),
        Row("resnet", "FP32 ResNet", 1.15, (RESNET,)),
        Row("unet", "FP32 UNet", 1.4, (UNET,)),
        Row("int8", "INT8 text models", 1.4, _text_models(Precision.INT8), averaged=True),
        Row("bf16", "BF16 text models", 1.15, _text_models(Precision.BF16), averaged=True),
        Row("start", "From the file to the first answer", 4, (BERT,), kind=Kind.START_UP),
        Row(
            "stream",
            "Random lengths from 8 to 512, against warm",
            1 / (1 + STREAM_ALLOWANCE),
            (MINILM, BERT),
            kind=Kind.STREAM,
        ),
    )
}
