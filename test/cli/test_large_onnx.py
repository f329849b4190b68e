"""An ONNX output that does not fit in one protobuf message."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_models import node, random, value

ROWS, WIDTH = 270_000, 1024
TABLE_BYTES = 4 * ROWS * WIDTH  # Over 2³⁰, so that the third table starts past 2³¹.
NAMES = ["a", "b", "c"]
MARKED = np.array([0, ROWS // 2, ROWS - 1])


def save_tables(path, marks):
    """Looks `ids` up in each table. They lie in a sparse file, and are 0 but for MARKED rows."""
    data = np.memmap("tables.data", np.float32, "w+", shape=(len(NAMES), ROWS, WIDTH))
    data[:, MARKED] = marks
    data.flush()
    tables = []
    for index, name in enumerate(NAMES):
        table = onnx.TensorProto(
            name=f"{name}_table",
            data_type=onnx.TensorProto.FLOAT,
            dims=[ROWS, WIDTH],
            data_location=onnx.TensorProto.EXTERNAL,
        )
        place = {"location": "tables.data", "offset": index * TABLE_BYTES, "length": TABLE_BYTES}
        for key, entry in place.items():
            table.external_data.add(key=key, value=str(entry))
        tables.append(table)
    nodes = [node("Gather", [f"{name}_table", "ids"], [name]) for name in NAMES]
    outputs = [value(name, np.float32, ["n", WIDTH]) for name in NAMES]
    graph = onnx.helper.make_graph(nodes, "test", [value("ids", np.int64, ["n"])], outputs, tables)
    opsets = [onnx.helper.make_opsetid("", 17)]
    Path(path).write_bytes(onnx.helper.make_model(graph, opset_imports=opsets).SerializeToString())


@pytest.fixture
def data_file():
    """Is removed even after a failure, since pytest keeps the folders of its last runs."""
    path = Path("out.onnx.data").absolute()
    yield path
    path.unlink(missing_ok=True)


@pytest.mark.full
def test_weights_past_2_gb_go_to_a_data_file(report, data_file):
    marks = random(len(NAMES), len(MARKED), WIDTH)
    save_tables("tables.onnx", marks)
    np.savez("inputs.npz", ids=MARKED)
    result = report("compile", "tables.onnx", "--inputs", "inputs.npz", "-o", "out.onnx")
    assert result["check"]["status"] == "passed"
    Path("tables.data").unlink()

    assert Path("out.onnx").stat().st_size < 10_000
    assert data_file.stat().st_size >= len(NAMES) * TABLE_BYTES
    onnx.checker.check_model("out.onnx", full_check=True)
    session = onnxruntime.InferenceSession("out.onnx")
    actual = np.stack(session.run(NAMES, {"ids": np.append(MARKED, 1)}))
    assert (actual[:, :-1] == marks).all()
    assert not actual[:, -1].any()
