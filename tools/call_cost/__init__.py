"""The cost of one call, from C and from Python, against ONNX Runtime."""
