"""How mxc.ray groups, pads and trims rows. None of it needs Ray."""

import numpy as np
import pytest

import mxc
from mxc._batching import Batcher

# `total` is right if the padding's mask is 0.
MODEL = b"""graph(%ids: i32[batch, length], %mask: i32[batch, length]) -> (each, total, twice) {
  %each = add %ids, %ids
  %kept = mul %ids, %mask
  %total = reduce %kept {kind = sum, axes = [1]}
  %twice = concat %ids, %ids {axis = 1}
  yield %each, %total, %twice
}"""
PADDING = {"ids": 7, "mask": 0}


class Recorder:
    """A model that notes the shapes of its batches."""

    def __init__(self, text=MODEL):
        self.model = mxc.compile(text)
        self.inputs, self.outputs, self.shapes = self.model.inputs, self.model.outputs, []

    def run(self, inputs, outputs):
        self.shapes.append(next(iter(inputs.values())).shape)
        return self.model.run(inputs, outputs)


def rows_of(lengths):
    return [{"ids": np.arange(n) + i, "mask": [1] * n} for i, n in enumerate(lengths)]


def test_rows_are_grouped_by_length_padded_and_trimmed():
    model, rows = Recorder(), rows_of([9, 3, 40, 4, 8, 0, 3, 5, 10])
    results = Batcher(model, 3, PADDING, ["each", "total"]).run(rows)
    assert model.shapes == [(1, 0), (3, 4), (3, 9), (1, 10), (1, 40)]
    for row, result in zip(rows, results, strict=True):
        assert result["each"].tolist() == (2 * row["ids"]).tolist()
        assert result["total"].item() == row["ids"].sum()


@pytest.mark.parametrize("padding", [None, {"ids": 7}])
def test_nothing_is_padded_unless_all_that_differs_may_be(padding):
    model, rows = Recorder(), rows_of([3, 4, 3, 4, 3])
    results = Batcher(model, 8, padding, ["each"]).run(rows)
    assert model.shapes == [(3, 3), (2, 4)]
    assert [it["each"].tolist() for it in results] == [(2 * it["ids"]).tolist() for it in rows]


def test_an_output_that_cannot_be_trimmed_needs_exact_batches():
    with pytest.raises(mxc.InputError, match=r"how much of '2\*length' in 'twice'"):
        Batcher(Recorder(), 8, PADDING)
    results = Batcher(Recorder(), 8).run(rows_of([2, 1]))
    assert [it["twice"].tolist() for it in results] == [[0, 1, 0, 1], [1, 1]]


def test_a_fixed_batch_of_one_takes_a_row_at_a_time():
    model = Recorder(b"graph(%x: f32[1]) -> (y) { %y = neg %x  yield %y }")
    assert [it["y"] for it in Batcher(model, 8).run([{"x": 1.5}, {"x": 2}])] == [-1.5, -2]
    assert Batcher(model, 8).run([]) == []


@pytest.mark.parametrize(
    ("ids", "saying"),
    [
        ([1, 2, 3], "where length is 3"),
        ([[1, 2]], "a row of shape"),
        ([[1], [2, 3]], "different lengths"),
        ([1, 2**40], "another type"),
        ([1, 0.5], "another type"),
        ([1, np.nan], "missing"),
        (None, "missing"),
        ("ab", "another type"),
    ],
)
def test_a_bad_row_is_refused_though_padding_would_hide_it(ids, saying):
    with pytest.raises(mxc.InputError, match=saying):
        Batcher(Recorder(), 8, PADDING, ["each"]).run([*rows_of([4]), {"ids": ids, "mask": [1, 1]}])


def test_bad_options_are_refused():
    with pytest.raises(mxc.InputError, match="no input 'tokens'"):
        Batcher(Recorder(), 8, {"tokens": 0})
    with pytest.raises(mxc.InputError, match="no output 'logits'"):
        Batcher(Recorder(), 8, outputs=["logits"])
    for value in (0.5, 2**40, None):
        with pytest.raises(mxc.InputError, match=f"cannot be padded with {value}"):
            Batcher(Recorder(), 8, PADDING | {"mask": value}, ["each"])
    with pytest.raises(mxc.InputError, match="at least 1"):
        Batcher(Recorder(), 0)


def test_a_model_whose_outputs_are_not_in_rows_is_refused():
    text = b"graph(%x: f32[n, 4]) -> (y) { %y = transpose %x {permutation = [1, 0]}  yield %y }"
    with pytest.raises(mxc.InputError, match=r"'y': float32\[4, n\] must have the batch"):
        Batcher(Recorder(text), 8)
