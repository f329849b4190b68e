"""Writes the archives in this folder, and PyTorch's outputs. Run it with the newest PyTorch."""

import re
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch._higher_order_ops import while_loop
from torch.export import Dim

FOLDER = Path(__file__).parent


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(12, 8)
        self.norm = nn.LayerNorm(8)
        self.decoder = nn.Linear(8, 12)
        self.decoder.weight = self.embedding.weight
        self.register_buffer("shift", torch.randn(8, 2)[:, 1], persistent=False)

    def forward(self, ids, *, scale):
        x = self.embedding(ids) * scale + self.shift
        x[:, 0] *= 0.5
        heads = x.view(*ids.shape, 2, 4).transpose(1, 2)
        x = nn.functional.scaled_dot_product_attention(heads, heads, heads)
        x = nn.functional.gelu(self.norm(x.transpose(1, 2).flatten(2)))
        return {"logits": self.decoder(x), "pooled": x.mean(dim=1)}


class Control(nn.Module):
    def forward(self, x):
        with torch.no_grad():
            y = torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,))
        _, y = while_loop(
            lambda step, y: step < x.shape[0],
            lambda step, y: (step + 1, y * 0.5 + 1),
            (torch.tensor(0), y),
        )
        return {"looped": y, "counted": x.new_ones((x > 0).sum().item() + 1)}


class Draft(nn.Module):
    def forward(self, x):
        if x.max() > 0:
            x = x + 1
        return {"y": x}


def save(name, program):
    """Keeps the folders of this machine out of the source lines."""
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            if trace := node.meta.get("stack_trace"):
                node.meta["stack_trace"] = re.sub(
                    r'File "[^"]*/(site-packages/|(?=make\.py))', 'File "', trace
                )
    torch.export.save(program, FOLDER / f"{name}.pt2")


def save_reference(name, module, *cases):
    arrays = {
        f"case{number}_{key}": tensor.detach().numpy()
        for number, inputs in enumerate(cases)
        for key, tensor in (inputs | module(**inputs)).items()
    }
    np.savez(FOLDER / f"{name}.npz", **arrays)


def main():
    torch.manual_seed(0)
    network = Network().eval()
    cases = [
        {"ids": torch.randint(12, shape), "scale": torch.rand(1)}
        for shape in [(2, 3), (1, 1), (3, 9)]
    ]
    sizes = {"ids": {0: Dim.DYNAMIC, 1: Dim("length", min=1, max=9)}, "scale": None}
    program = torch.export.export(network, (), cases[0], dynamic_shapes=sizes)
    save("network", program)
    save("network_decomposed", program.run_decompositions())
    save_reference("network", network, *cases)

    x = torch.rand(3)
    save("control", torch.export.export(Control(), (x,), dynamic_shapes=({0: Dim.DYNAMIC},)))
    save_reference("control", Control(), {"x": x}, {"x": -torch.rand(5)})
    save("draft", torch.export.draft_export(Draft(), (x,)))
    save_reference("draft", Draft(), {"x": x})


if __name__ == "__main__":
    main()
