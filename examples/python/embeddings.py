"""Sentence embeddings, from a Hugging Face name to the sentences nearest a query.

./dev python examples/python/embeddings.py "QUERY" "SENTENCE" "SENTENCE"...
"""

import argparse

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer

import mxc


class MeanPooled(torch.nn.Module):
    """With the pooling in the graph, mxc can prove that padding has no effect, and skip it."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(name, dtype=torch.float32)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        tokens = self.encoder(input_ids, attention_mask=attention_mask).last_hidden_state
        mask = attention_mask.unsqueeze(-1).float()
        mean = (tokens * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)
        return torch.nn.functional.normalize(mean, dim=-1)


class Embedder:
    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        example = self.tokenize(["One sentence.", "Another, which is longer."])
        sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
        program = torch.export.export(
            MeanPooled(name).eval(), (), example, dynamic_shapes=dict.fromkeys(example, sizes)
        )
        self.model = mxc.compile(program, level=3)

    def tokenize(self, sentences: list[str]) -> dict[str, torch.Tensor]:
        batch = self.tokenizer(sentences, padding=True, truncation=True, return_tensors="pt")
        return {name: batch[name] for name in ("input_ids", "attention_mask")}

    def embed(self, sentences: list[str]) -> NDArray[np.float32]:
        """A row of length 1 for each sentence."""
        return self.model.run(self.tokenize(sentences))["output"]


def main() -> None:
    parser = argparse.ArgumentParser(description="Sorts sentences by their likeness to a query.")
    parser.add_argument("query")
    parser.add_argument("sentences", nargs="+")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    options = parser.parse_args()

    vectors = Embedder(options.model).embed([options.query, *options.sentences])
    cosines = vectors[1:] @ vectors[0]
    for index in np.argsort(-cosines):
        print(f"{cosines[index]:7.4f}  {options.sentences[index]}")


if __name__ == "__main__":
    main()
