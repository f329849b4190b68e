"""OpenVINO at its settings for latency. The library is imported only when it is needed."""

import os
from typing import Any

from tools.bench.engine import Arrays, EngineError, Inference, Precision, Workload, read_arrays


def open_core() -> Any:
    """With the CPU's plug-in loaded."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import openvino

    core = openvino.Core()
    core.get_property("CPU", "FULL_DEVICE_NAME")
    return core


def needs_fixed_shapes(model: Any) -> bool:
    """Its CPU plug-in refuses a value of unknown rank, as an If on a dynamic size can give."""
    shapes = (value.get_partial_shape() for node in model.get_ops() for value in node.outputs())
    return any(shape.rank.is_dynamic for shape in shapes)


def fix_shapes(model: Any, workload: Workload) -> None:
    model.reshape({name: array.shape for name, array in read_arrays(workload.inputs).items()})


def compile_model(core: Any, model: Any, workload: Workload) -> Any:
    """`model` is one that the core has read, or a path."""
    # Left alone, it would choose bf16 where the CPU has it.
    floats = "bf16" if workload.precision is Precision.BF16 else "f32"
    settings = {
        "INFERENCE_PRECISION_HINT": floats,
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": workload.threads,
        "ENABLE_HYPER_THREADING": True,  # The hint alone caps the threads at the physical cores.
    }
    compiled = core.compile_model(model, "CPU", settings)
    chosen = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
    if chosen != floats:
        raise EngineError(f"it computes in {chosen} on this CPU, not in {floats}")
    return compiled


def bind(compiled: Any, workload: Workload) -> Inference:
    request = compiled.create_infer_request()
    inputs = read_arrays(workload.inputs)

    def infer() -> Arrays:
        outputs = request.infer(inputs, share_inputs=True, share_outputs=True)
        return {name: outputs[name] for name in workload.export.output_names}

    return infer
