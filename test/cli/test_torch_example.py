"""The classifier in examples/torch_classifier."""

import copy

import pytest
import torch
from torch_programs import assert_matches, give

from examples.torch_classifier import classifier as example


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    torch.manual_seed(0)
    model, path = example.Classifier().eval(), tmp_path_factory.mktemp("example") / "model.pt2"
    example.export_classifier(model, path)
    return model, path


def assert_matches_everywhere(succeeds, model):
    """At the corners of the range, with some padding and with nothing else."""
    for shape in [(1, 2), (1, 64), (32, 2), (32, 64)]:
        ids = torch.randint(1, example.VOCABULARY, shape)
        ids[:, shape[1] // 2 :] = ids[1::3] = example.PADDING
        for batch in (ids, torch.full_like(ids, example.PADDING)):
            assert_matches(succeeds, model, model="model.mxc", ids=batch)


def test_it_matches_eager_pytorch(succeeds, exported):
    model, path = exported
    succeeds("compile", path, "-O3", "-o", "model.mxc")
    assert_matches_everywhere(succeeds, model)


def test_it_refuses_what_it_was_not_exported_for(refuses, exported):
    _, path = exported
    too_long = torch.ones(2, 65, dtype=torch.int64)
    refuses("run", path, *give(ids=too_long), saying=['input "ids"', "axis 1", "size 65", "to 64"])
    refuses("run", path, *give(ids=torch.ones(2, 8)), saying=['input "ids"', "f32", "i64"])


def test_it_matches_with_its_head_swapped(succeeds, exported):
    model, path = copy.deepcopy(exported)
    model.head = example.make_head(hidden=48, classes=7)
    example.export_head(model.head, "head.pt2")
    succeeds("compile", path, "-O3", "--replace", "head=head.pt2", "-o", "model.mxc")
    assert_matches_everywhere(succeeds, model)
