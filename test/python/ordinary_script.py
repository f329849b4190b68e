"""A script for ONNX Runtime. It runs a model on an .npz, and pickles all that it has seen."""

import pickle
import sys
from pathlib import Path

import numpy as np
import onnxruntime as ort


def use(path, arrays):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    options.inter_op_num_threads = 1
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.log_severity_level = 3
    assert "CPUExecutionProvider" in ort.get_available_providers()
    session = ort.InferenceSession(path, sess_options=options, providers=["CPUExecutionProvider"])
    feed = {argument.name: arrays[argument.name] for argument in session.get_inputs()}
    last = session.get_outputs()[-1].name
    meta = session.get_modelmeta()
    described = {
        "inputs": [(it.name, it.shape, it.type) for it in session.get_inputs()],
        "outputs": [(it.name, it.shape, it.type) for it in session.get_outputs()],
        "providers": session.get_providers(),
        "names": (meta.producer_name, meta.graph_name, meta.domain, meta.version),
        "notes": (meta.description, meta.graph_description, meta.custom_metadata_map),
    }
    results = session.run(None, feed) + session.run([last, last], feed, ort.RunOptions())
    return described, results + session.run(output_names=[], input_feed=feed)


def main():
    ort.set_default_logger_severity(3)
    seen = {}
    for name in sys.argv[2:]:
        arrays = dict(np.load(Path(name).with_suffix(".npz").name))
        seen[name] = use(Path(name).read_bytes() if name.startswith("bytes") else name, arrays)
    Path(sys.argv[1]).write_bytes(pickle.dumps(seen))


if __name__ == "__main__":
    main()
