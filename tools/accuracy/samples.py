"""Turns the corpus into a model's inputs. The same call always gives the same arrays."""

import functools
import json
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np

from tools.accuracy import corpus
from tools.accuracy.subjects import Subject, Task
from tools.bench.engine import Arrays

TEST_SAMPLES = 512
LONGEST_SEQUENCE = 512

# Samples are numbered. Those from TEST_SAMPLES on calibrate, and no figure is taken from them.
_CALIBRATION_TEXTS = 128
_CALIBRATION_CROPS = 32
_BUDGET_CROPS = 128  # A search has only half of them, and needs some near ties.
_IMAGE_SIDE = 224
_QUERY_WORDS = 6

type _Text = str | tuple[str, str]


def batches(subject: Subject, count: int, batch_size: int) -> list[Arrays]:
    """The first `count` test samples. Each batch of texts is padded to its longest."""
    return [
        _batch(subject, numbers) for numbers in batched(range(TEST_SAMPLES)[:count], batch_size)
    ]


def calibration_set(subject: Subject, *, for_budget: bool = False) -> Arrays:
    crops = _BUDGET_CROPS if for_budget else _CALIBRATION_CROPS
    count = crops if subject.task is Task.IMAGES else _CALIBRATION_TEXTS
    return _batch(subject, range(TEST_SAMPLES, TEST_SAMPLES + count))


def long_sequence(subject: Subject) -> Arrays:
    """The longest article, cut to the models' limit."""
    article = max(corpus.articles(), key=len)
    text = (_query(article), article) if subject.task is Task.RANKING else article
    return _tokenize(subject, [text])


@functools.cache
def texts(task: Task) -> Sequence[_Text]:
    """The test samples, then those that calibrate."""
    news = corpus.news_sentences()
    count = TEST_SAMPLES + _CALIBRATION_TEXTS
    if task is Task.SENTIMENT:
        return corpus.shuffled((corpus.review_sentences() + news)[:count])
    if task is Task.RANKING:
        # Every other query comes from its passage, so that scores are both high and low.
        return [(_query(news[n + count * (n % 2)]), news[n]) for n in range(count)]
    return news[:count]


def _batch(subject: Subject, numbers: Sequence[int]) -> Arrays:
    if subject.task is Task.IMAGES:
        return _pixels(subject, numbers)
    return _tokenize(subject, [texts(subject.task)[number] for number in numbers])


def _query(passage: str) -> str:
    return " ".join(passage.split()[:_QUERY_WORDS])


def _tokenize(subject: Subject, batch: list[_Text]) -> Arrays:
    encoding = _tokenizer(subject.origin.repository)(
        batch,
        padding=True,
        truncation=True,
        max_length=LONGEST_SEQUENCE,
        return_token_type_ids=subject.origin.token_types,
        return_tensors="np",
    )
    return dict(encoding)


@functools.cache
def _tokenizer(repository: str) -> Any:
    import transformers  # Takes seconds, and images do without it.

    return transformers.AutoTokenizer.from_pretrained(repository)


def _pixels(subject: Subject, numbers: Sequence[int]) -> Arrays:
    settings = _image_settings(subject.origin.repository)
    crops = np.stack([corpus.crop(number, _IMAGE_SIDE) for number in numbers]) / 255
    normalised = (crops - settings["image_mean"]) / settings["image_std"]
    return {"pixel_values": normalised.transpose(0, 3, 1, 2).astype(np.float32, order="C")}


@functools.cache
def _image_settings(repository: str) -> dict[str, Any]:
    path = huggingface_hub.hf_hub_download(repository, "preprocessor_config.json")
    return dict(json.loads(Path(path).read_text()))
