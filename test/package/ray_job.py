"""Scores the demo's encoder on a local Ray cluster, one of whose actors is killed midway.

test_ray.py runs it, in the folder for its files.
"""

import json
import os
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import ray

import mxc
from mxc.ray import score

ROWS, BATCH, FATAL_RUN = 600, 4, 30
FOLDER = Path.cwd()
PADDING = {"input_ids": 0, "attention_mask": 0, "token_type_ids": 0}


def note(event, **facts):
    with (FOLDER / "events").open("a") as file:
        file.write(json.dumps({"event": event, "pid": os.getpid(), **facts}) + "\n")


class Mortal:
    """A model that keeps a diary. The first copy to reach FATAL_RUN kills its process."""

    def __init__(self, model, threads=None):
        self.model, self.threads, self.runs = model, threads, 0
        self.inputs, self.outputs = model.inputs, model.outputs

    def with_threads(self, threads):
        return Mortal(self.model.with_threads(threads), threads)

    def __setstate__(self, state):
        vars(self).update(state)
        note("load", path=str(self.model.path), threads=self.threads)

    def run(self, inputs, outputs):
        self.runs += 1
        if self.runs == FATAL_RUN:
            try:
                (FOLDER / "killed").touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                note("kill")
                os.kill(os.getpid(), signal.SIGKILL)
        note("run", rows=len(inputs["input_ids"]), padded=not inputs["attention_mask"].all())
        return self.model.run(inputs, outputs)


def make_table():
    random = np.random.default_rng(0)
    lengths = random.integers(1, 25, ROWS)
    return pa.table(
        {
            "id": range(ROWS),
            "label": [None if row % 3 else 2**60 + row for row in range(ROWS)],
            "input_ids": [random.integers(1, 50, n) for n in lengths],
            "attention_mask": [[1] * n for n in lengths],
            "token_type_ids": [[0] * n for n in lengths],
        }
    )


def check_rows(scored, table, model):
    assert sorted(row["id"] for row in scored) == list(range(table.num_rows))
    sources = table.to_pylist()
    for row in scored:
        result = np.array(row.pop("last_hidden_state"), np.float32)
        assert row == sources[row["id"]]
        alone = model.run({name: np.array([row[name]]) for name in PADDING})["last_hidden_state"]
        np.testing.assert_allclose(result, alone[0], atol=1e-4, strict=True)


def survives_a_death(model, table):
    dataset = ray.data.from_arrow([table.slice(start, 150) for start in range(0, ROWS, 150)])
    scored = score(dataset, Mortal(model), padding=PADDING, batch_size=BATCH, actors=2)
    check_rows(scored.take_all(), table, model)

    events = [json.loads(line) for line in (FOLDER / "events").read_text().splitlines()]
    (kill,) = (it for it in events if it["event"] == "kill")
    runs = [it for it in events if it["event"] == "run"]
    victim = kill["pid"]
    status = Path(f"/proc/{victim}/status")
    assert not status.exists() or "zombie" in status.read_text()
    assert sum(it["pid"] == victim for it in runs) == FATAL_RUN - 1
    assert sum(it["rows"] for it in runs) > ROWS, "the victim's rows were not scored again"
    assert max(it["rows"] for it in runs) == BATCH
    assert any(it["padded"] for it in runs)
    for pid in {it["pid"] for it in runs}:
        loads = [it for it in events if it["event"] == "load" and it["pid"] == pid]
        assert [(it["path"], it["threads"]) for it in loads] == [(str(model.path), 1)]


def takes_tensor_columns(model, table):
    """As Ray makes them of NumPy arrays of several lengths. Here nothing is padded."""
    table = table.slice(0, 20)
    dataset = ray.data.from_arrow(table).map(
        lambda row: row | {name: np.array(row[name], np.int32) for name in PADDING}
    )
    scored = score(dataset, model, cpus_per_actor=2).take_all()
    lists = [row | {name: list(map(int, row[name])) for name in PADDING} for row in scored]
    check_rows(lists, table, model)


def reports_errors(model, table):
    def refusal(dataset):
        try:
            dataset.take_all()
        except Exception as error:
            return str(error)
        raise AssertionError("it was not refused")

    dataset = ray.data.from_arrow(table.drop_columns("attention_mask"))
    assert "lacks the inputs ['attention_mask']" in refusal(score(dataset, model, actors=1))
    model.path.unlink()
    assert "a reference to its file" in refusal(score(ray.data.from_arrow(table), model, actors=1))


def main():
    model = mxc.compile(sys.argv[1], FOLDER / "encoder.mxc")
    # The folder holds sockets, whose paths must be short.
    with tempfile.TemporaryDirectory(prefix="ray") as folder:
        ray.init(
            address="local",
            num_cpus=4,
            num_gpus=0,
            include_dashboard=False,
            object_store_memory=200 << 20,
            _node_ip_address="127.0.0.1",
            _temp_dir=folder,
        )
        try:
            for check in (survives_a_death, takes_tensor_columns, reports_errors):
                check(model, make_table())
                print("passed:", check.__name__, flush=True)
        finally:
            ray.shutdown()


if __name__ == "__main__":
    main()
