"""A small text classifier, exported for mxc with a branch, dynamic sizes and a spare head.

./dev python examples/torch_classifier/classifier.py FOLDER
mxc compile FOLDER/classifier.pt2 --replace head=FOLDER/new_head.pt2
"""

import argparse
from pathlib import Path

import torch
from torch import nn
from torch.export import Dim

PADDING = 0
VOCABULARY = 1000
WIDTH = 64
BATCH = Dim("batch", min=1, max=32)
LENGTH = Dim("length", min=2, max=64)


def make_head(hidden: int = 32, classes: int = 4) -> nn.Module:
    return nn.Sequential(nn.Linear(WIDTH, hidden), nn.ReLU(), nn.Linear(hidden, classes)).eval()


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH, padding_idx=PADDING)
        self.blank = nn.Parameter(torch.randn(WIDTH))
        """What stands for the text where a whole batch is padding."""
        self.head = make_head()

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        mask = (ids != PADDING).unsqueeze(-1).float()
        total = (self.embedding(ids) * mask).sum(dim=1)
        count = mask.sum(dim=1)
        # A Python `if` would be traced on one side only.
        pooled = torch.cond(
            count.sum() > 0,
            lambda total, count: total / count.clamp(min=1),
            lambda total, count: total + self.blank,
            (total, count),
        )
        return self.head(pooled)


def export_classifier(model: Classifier, path: Path) -> None:
    ids = torch.randint(VOCABULARY, (8, 32))
    program = torch.export.export(model, (ids,), dynamic_shapes=({0: BATCH, 1: LENGTH},))
    torch.export.save(program, path)


def export_head(head: nn.Module, path: Path) -> None:
    program = torch.export.export(head, (torch.randn(8, WIDTH),), dynamic_shapes=({0: BATCH},))
    torch.export.save(program, path)


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes classifier.pt2 and new_head.pt2.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    export_classifier(Classifier().eval(), folder / "classifier.pt2")
    export_head(make_head(hidden=48), folder / "new_head.pt2")


if __name__ == "__main__":
    main()
