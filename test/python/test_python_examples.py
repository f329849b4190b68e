"""examples/python, against PyTorch."""

import runpy
import string
import sys

import numpy as np
import pytest
import torch
import transformers

import mxc

QUERY = "How many people live in Berlin?"
TEXTS = [
    "Zzz.",
    "Berlin has about 3.7 million inhabitants, more than any other city of the country.",
    "The museum is closed on Mondays.",
]


@pytest.fixture
def tiny(tmp_path):
    """A folder as the hub has them."""
    letters = string.ascii_lowercase
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    vocabulary = {word: index for index, word in enumerate(words)}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=128).save_pretrained(tmp_path)
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=48,
        max_position_embeddings=128,
        num_labels=1,
        initializer_range=0.3,
    )
    transformers.BertForSequenceClassification(config).save_pretrained(tmp_path)
    return str(tmp_path)


@pytest.fixture
def example(pytestconfig, monkeypatch, capsys):
    """Runs one as a program, and gives the score that it prints for each text."""

    def run(name, *arguments):
        models, compile_model = [], mxc.compile

        def record(*positional, **named):
            models.append(compile_model(*positional, **named))
            return models[-1]

        monkeypatch.setattr(mxc, "compile", record)
        monkeypatch.setattr(sys, "argv", [name, QUERY, *TEXTS, *arguments])
        runpy.run_path(str(pytestconfig.rootpath / "examples/python" / name), run_name="__main__")
        (model,) = models
        effects = {entry["pass"]: entry["changes"] for entry in model.report["passes"]}
        assert effects["skip-padding"]
        lines = [line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines()]
        scores = {text: float(score) for score, text in lines}
        assert list(scores.values()) == sorted(scores.values(), reverse=True)
        return np.array([scores[text] for text in TEXTS])

    return run


@torch.no_grad()
def cosines_by_pytorch(name):
    """Each text is alone, so there is no padding."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    encoder = transformers.AutoModel.from_pretrained(name)
    query, *texts = (
        encoder(**tokenizer(text, return_tensors="pt")).last_hidden_state.mean(dim=1)
        for text in [QUERY, *TEXTS]
    )
    return [torch.cosine_similarity(query, text).item() for text in texts]


@torch.no_grad()
def scores_by_pytorch(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(name)
    return [network(**tokenizer(QUERY, text, return_tensors="pt")).logits.item() for text in TEXTS]


EXAMPLES = {
    "embeddings.py": (cosines_by_pytorch, "sentence-transformers/all-MiniLM-L6-v2"),
    "reranking.py": (scores_by_pytorch, "cross-encoder/ms-marco-MiniLM-L6-v2"),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_on_a_tiny_model(example, tiny, name):
    by_pytorch, _ = EXAMPLES[name]
    scores = example(name, "--model", tiny)
    assert np.ptp(scores) > 0.01
    np.testing.assert_allclose(scores, by_pytorch(tiny), atol=2e-4)


@pytest.mark.full
@pytest.mark.parametrize("name", EXAMPLES)
def test_on_the_published_model(example, name):
    by_pytorch, repository = EXAMPLES[name]
    scores = example(name)
    assert "Berlin" in TEXTS[scores.argmax()]
    np.testing.assert_allclose(scores, by_pytorch(repository), atol=2e-4)
