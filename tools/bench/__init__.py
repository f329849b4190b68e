"""Times mxc against ONNX Runtime, OpenVINO and eager PyTorch on the full-size models.

    ./dev bench [--rows ROW...] [--sections [SECTION...]]   # the targets; see `scorecard`
    ./dev bench bert --peers onnxruntime --rounds 3         # one comparison, in seconds
    ./dev bench --precision int8                            # against ONNX Runtime's INT8
    ./dev bench --zoo                                       # decoders, speech, detection, an LSTM

docs/benchmarks.md has the method for the targets. What follows is that of the other three.

All engines get the same ONNX file (PyTorch, the same weights), inputs and number of threads, and
run in FP32 with the model's dynamic shapes left dynamic; OpenVINO gets fixed ones where it cannot
do without. Text is 1x128 without padding, images are 224x224 and the UNets' 256x256. Every
engine's outputs are checked against PyTorch's, or for the zoo's Piper and Kokoro ONNX Runtime's.

In INT8, mxc and ONNX Runtime each quantise that file themselves, without calibration: ONNX Runtime
with `quantize_dynamic` and signed weights per channel, which saturate on a CPU without VNNI.

The engines take turns, in an order that rotates, so that a machine whose speed drifts treats them
alike. A speed ratio is therefore taken within each round, and reported as the median over the
rounds with its range. Each engine has a process of its own, which is idle outside its turn.

The exit status is 1 if an engine fails, or in FP32 differs from PyTorch by more than 1e-3.
"""
