"""Models of other kinds than those that mxc was tuned on: decoders, speech, detection, an LSTM.

    ./dev python -m tools.models.zoo [--size tiny|full] [NAME...] [--variant VARIANT]

Their exports lie beside those of `tools.models`, in the same form, and are remade only when their
own definitions change. Piper and Kokoro are published ONNX files, run without noise:
they have one size, and ONNX Runtime gives their references.
"""
