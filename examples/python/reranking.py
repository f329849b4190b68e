"""Reranking with a cross-encoder, from a Hugging Face name to the passages that answer a query.

./dev python examples/python/reranking.py "QUERY" "PASSAGE" "PASSAGE"...
"""

import argparse

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import mxc


class Reranker:
    """The score reads only the first token, so at level 3 mxc skips the padding."""

    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        network = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32)
        example = self.tokenize("A question?", ["One passage.", "Another, which is longer."])
        sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
        program = torch.export.export(
            network.eval(), (), example, dynamic_shapes=dict.fromkeys(example, sizes)
        )
        self.model = mxc.compile(program, level=3)

    def tokenize(self, query: str, passages: list[str]) -> dict[str, torch.Tensor]:
        queries = [query] * len(passages)
        batch = self.tokenizer(
            queries, passages, padding=True, truncation=True, return_tensors="pt"
        )
        return dict(batch)

    def score(self, query: str, passages: list[str]) -> NDArray[np.float32]:
        """The higher, the better a passage answers the query."""
        return self.model.run(self.tokenize(query, passages))["logits"][:, 0]


def main() -> None:
    parser = argparse.ArgumentParser(description="Sorts passages by how well they answer a query.")
    parser.add_argument("query")
    parser.add_argument("passages", nargs="+")
    parser.add_argument("--model", default="cross-encoder/ms-marco-MiniLM-L6-v2")
    options = parser.parse_args()

    scores = Reranker(options.model).score(options.query, options.passages)
    for index in np.argsort(-scores):
        print(f"{scores[index]:8.4f}  {options.passages[index]}")


if __name__ == "__main__":
    main()
