"""The models that mxc is tested and measured on, exported from PyTorch to ONNX.

    ./dev python -m tools.models [--size tiny|full] [NAME...] [--variants VARIANT...]

Each architecture comes in two sizes. A tiny model has two layers, sizes that differ from one
another, and seeded random weights. A full model has its published checkpoint from the Hugging
Face Hub, or seeded random weights where it has none or the download fails. The batch and the
sequence length are dynamic, and so are the height and width of a UNet's images.

An export is made when it is first asked for, in `$MXC_CACHE/models/SIZE/NAME/VARIANT/`:

    model.onnx      the model; the dynamo exporter puts its weights in model.onnx.data
    reference.npz   inputs and eager PyTorch's outputs for several cases, keyed CASE_NAME,
                    none of them at the exported shape
    benchmark.npz   the inputs that the benchmark times, keyed NAME
    expected.npz    eager PyTorch's outputs for those inputs
    manifest.json   the weights' origin, the input and output names, and how many sites a
                    compiler should fuse; or only PyTorch's reason for refusing the variant

`catalog` lists the exports and `cache.fetch` gets one; it imports PyTorch only to make one. Delete
a folder to have it made again, for example once a download that failed would succeed.
`classifiers` has MiniLM and BERT with a head for the benchmark.
`checkpoints` has further pretrained models, which come in one size and one variant.
`./dev python -m tools.models.demo` remakes the files in `examples/demo/`.
"""
