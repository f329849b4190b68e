"""How each peer is set up for its best latency on a GPU, from host memory to host memory."""

import os
import tempfile
from functools import partial
from pathlib import Path

from tools.bench import onnx_runtime
from tools.bench.engine import Arrays, EngineError, Inference, Precision, Workload, read_arrays
from tools.bench.peers import Peer
from tools.gpu_check.targets import COMPILED
from tools.gpu_check.worker.exports import prepare_recipes

# torch.compile compiles in the first run, and records its CUDA graph in the next ones.
_WARM_UP_RUNS = 5


def pytorch_peers(device: str) -> list[Peer]:
    return [
        Peer("PyTorch eager", "torch", partial(_load_pytorch, device=device, compiled=False)),
        Peer(COMPILED, "torch", partial(_load_pytorch, device=device, compiled=True)),
    ]


def onnx_runtime_peer(provider: str) -> Peer:
    return Peer(provider, "onnxruntime", partial(_load_onnx_runtime, provider=provider))


def count_compiler_misses() -> dict[str, int]:
    """In torch.compile's process: how often it gave up on one graph, or on a CUDA graph."""
    from torch._dynamo.utils import counters

    return {
        "graph_breaks": sum(counters["graph_break"].values()),
        "cudagraph_skips": counters["inductor"]["cudagraph_skips"],
    }


def _load_pytorch(workload: Workload, *, device: str, compiled: bool) -> Inference:
    os.environ["TRANSFORMERS_VERBOSITY"] = "error"
    import torch

    prepare_recipes()
    from tools.models.pytorch.building import build

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    on_gpu = device == "cuda"
    in_half = workload.precision is Precision.FP16
    dtype = torch.float16 if in_half else torch.float32
    # cuDNN's kernels for tensor cores are channels-last, and its others channels-first.
    layout = torch.channels_last if in_half else torch.contiguous_format

    key = workload.export.key
    network = build(key.model, key.size, key.variant.attention, checkpoint=None)
    inputs = [each.pin_memory() if on_gpu else each for each in network.inputs.benchmark().values()]
    outputs = {
        name: torch.empty(array.shape, dtype=torch.float32, pin_memory=on_gpu)
        for name, array in read_arrays(workload.export.benchmark_outputs).items()
    }
    network.to(device, memory_format=layout)
    # Like from_pretrained, this leaves RoPE's frequencies in FP32: they are not in the state.
    for tensor in network.state_dict(keep_vars=True).values():
        if tensor.is_floating_point():
            tensor.data = tensor.data.to(dtype)

    def forward(*tensors: torch.Tensor) -> list[torch.Tensor]:
        """As in mxc, a model in FP16 takes and gives FP32."""
        narrowed = [x.to(dtype, memory_format=layout) if x.dim() == 4 else x for x in tensors]
        return [result.float() for result in network(*narrowed)]

    # Without a GPU there is nothing to time, so the graph is only traced.
    settings = {"mode": "reduce-overhead"} if on_gpu else {"backend": "eager"}
    run = torch.compile(forward, dynamic=False, **settings) if compiled else forward
    arrays = {name: tensor.numpy() for name, tensor in outputs.items()}

    def infer() -> Arrays:
        with torch.inference_mode():
            results = run(*(tensor.to(device, non_blocking=True) for tensor in inputs))
            for name, result in zip(network.output_names, results, strict=True):
                outputs[name].copy_(result, non_blocking=True)
        if on_gpu:
            torch.cuda.synchronize()
        return arrays

    for _ in range(_WARM_UP_RUNS):
        infer()
    return infer


def _load_onnx_runtime(workload: Workload, *, provider: str) -> Inference:
    import torch  # noqa: F401 - It loads the cuDNN and cuBLAS that the providers look for.

    export = workload.export
    in_half = workload.precision is Precision.FP16
    with tempfile.TemporaryDirectory() as folder:
        model = export.model
        providers: list[onnx_runtime.Provider] = [provider]
        if provider == "TensorrtExecutionProvider":
            providers = [(provider, {"trt_fp16_enable": in_half}), "CUDAExecutionProvider"]
        elif in_half:
            model = onnx_runtime.write_in_half(model, Path(folder, "model.onnx"))
        session = onnx_runtime.open_session(model, workload.threads, providers=providers)
    if session.get_providers()[0] != provider:  # It falls back to the CPU with only a warning.
        raise EngineError("the provider is installed, but cannot be loaded")
    inputs, names = read_arrays(export.benchmark_inputs), export.output_names
    return lambda: dict(zip(names, session.run(names, inputs), strict=True))
