"""Checks and times the CUDA back end on a machine that has a GPU, and writes one JSON file.

    ./dev gpu-check [STAGE...] [-o FILE] [--python PYTHON] [--minutes N]
    ./dev gpu-check --bundle FILE.tar.gz     # for a machine without this checkout
    ./dev gpu-check --rehearse               # this script's own code, on the emulator

kernels    the kernel suite
sanitizer  the same under compute-sanitizer: memcheck, then racecheck, synccheck and initcheck
models     the benchmark's models, with random weights, against PyTorch in each precision
benchmark  the same against eager PyTorch and torch.compile with CUDA graphs, and against ONNX
           Runtime's CUDA and TensorRT providers where they are installed

A stage is a list of tasks, and stops when its minutes are used. The file is rewritten after each
task, and a later run goes on with the tasks that have neither passed nor failed.

The exit status is 0 if all the chosen tasks passed, 1 if one failed, and 3 if one was not run.
"""
