"""Cuts the programs that the ATen tests export into small archives, of about one op each."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

type Json = Any

_MOST_NODES = 12
_VALUE_TABLES = ("tensor_values", "sym_int_values", "sym_bool_values", "sym_float_values")


def _names_in(value: Json) -> Iterator[str]:
    """The values of the graph that an argument refers to."""
    if isinstance(value, list):
        for item in value:
            yield from _names_in(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in ("name", "as_name") and isinstance(item, str):
                yield item
            elif key != "as_graph":
                yield from _names_in(item)


def _program_of(program: Json, last: int) -> Json:
    """The program that computes only the results of the node at `last`."""
    module = program["graph_module"]
    graph = module["graph"]
    outputs = graph["nodes"][last]["outputs"]
    names = set(_names_in(outputs))
    nodes: list[Json] = []
    for node in reversed(graph["nodes"][: last + 1]):
        if names.intersection(_names_in(node["outputs"])):
            nodes.insert(0, node | {"metadata": {}})
            names.update(_names_in([node["outputs"], [each["arg"] for each in node["inputs"]]]))
    inputs = [
        (argument, specification)
        for argument, specification in zip(
            graph["inputs"], module["signature"]["input_specs"], strict=True
        )
        if names.intersection(_names_in(argument))
    ]
    results = [name for name in _names_in(outputs) if name in graph["tensor_values"]]
    outputs = [{"as_tensor": {"name": name}} for name in results]
    tables = {
        table: {name: value for name, value in graph[table].items() if name in names}
        for table in _VALUE_TABLES
    }
    parts = {"nodes": nodes, "inputs": [argument for argument, _ in inputs], "outputs": outputs}
    signature = {
        "input_specs": [specification for _, specification in inputs],
        "output_specs": [{"user_output": {"arg": output}} for output in outputs],
    }
    cut = {"graph": graph | tables | parts, "signature": signature, "module_call_graph": []}
    return program | {"graph_module": module | cut, "guards_code": []}


def _write(source: zipfile.ZipFile, program: Json, path: Path) -> None:
    """Writes `program` with the weights that it uses."""
    top = source.namelist()[0].partition("/")[0]
    text = json.dumps(program)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("seed/archive_version", source.read(f"{top}/archive_version"))
        archive.writestr("seed/models/model.json", text)
        for kind in ("weights", "constants"):
            table = f"data/{kind}/model_{kind}_config.json"
            entries = json.loads(source.read(f"{top}/{table}"))["config"]
            used = {name: entry for name, entry in entries.items() if json.dumps(name) in text}
            archive.writestr(f"seed/{table}", json.dumps({"config": used}))
            for name in sorted({entry["path_name"] for entry in used.values()}):
                member = f"data/{kind}/{name}"
                archive.writestr(f"seed/{member}", source.read(f"{top}/{member}"))


def write_torch_seeds(exports: Path, folder: Path) -> None:
    """Writes an archive for each op, and each set of its arguments, that `exports` have."""
    seen = set[str]()
    # Those with symbolic sizes come first.
    for path in sorted(exports.glob("*/*.pt2"), reverse=True):
        with zipfile.ZipFile(path) as source:
            [member] = [name for name in source.namelist() if name.endswith("/models/model.json")]
            program = json.loads(source.read(member))
            for index, node in enumerate(program["graph_module"]["graph"]["nodes"]):
                form = str([node["target"], *(each["name"] for each in node["inputs"])])
                if form in seen:
                    continue
                cut = _program_of(program, index)
                graph = cut["graph_module"]["graph"]
                if graph["outputs"] and len(graph["nodes"]) <= _MOST_NODES:
                    seen.add(form)
                    _write(source, cut, folder / f"aten-{len(seen)}")
