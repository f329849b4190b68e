"""The targets, a module each."""

from tools.accuracy.rows import fp16, int8, memory, onnx, onnx_speed, qdq, size, top1

ROWS = {
    "fp16": fp16.ROW,
    "int8": int8.ROW,
    "top1": top1.ROW,
    "size": size.ROW,
    "memory": memory.ROW,
    "onnx": onnx.ROW,
    "qdq": qdq.ROW,
    "onnx-speed": onnx_speed.ROW,
}
"""By their names on the command line."""
