"""`compile` and `verify`, which do what the commands do."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mxc import _native
from mxc._errors import CheckError
from mxc._model import Model
from mxc._options import CompileOptions, Data, Source, StrPath
from mxc._reports import Report, Verification
from mxc._staging import Staging

if TYPE_CHECKING:
    from typing_extensions import Unpack


def compile(
    source: Source,
    output: StrPath | None = None,
    *,
    verify: bool = True,
    inputs: Data | None = None,
    opset: int | None = None,
    report: StrPath | None = None,
    copy_assets: bool = False,
    expect_sha256: str | None = None,
    **options: Unpack[CompileOptions],
) -> Model:
    """Compiles a model, and checks the result against its unoptimised graph.

    Args:
        source: A path, a file's contents, an `onnx.ModelProto` or a torch `ExportedProgram`.
        output: An .mxc, .onnx or .mxir to write. Without one, the model stays in memory.
        verify: Whether to run the check.
        inputs: To check on, in place of generated ones.
        opset: Of an .onnx output.
        report: A JSON file to write, with what was done, sizes and SHA-256.
        copy_assets: Whether to copy the tokenizer and configuration to beside the output.
        expect_sha256: Refuses a source that has another.
        options: See `CompileOptions`.

    Raises:
        CheckError: The check failed, so nothing was written.
    """
    with Staging() as staging:
        if copy_assets and output is None:
            raise TypeError("copy_assets needs an output")
        written = staging.path("<in memory>") if output is None else Path(output)
        keywords = {
            **staging.options(options),
            "verify": verify,
            "inputs": staging.data(inputs, "inputs"),
            "opset": opset,
            "report": report,
            "copy_assets": copy_assets,
            "expect_sha256": expect_sha256,
        }
        result = _compile(staging, staging.source(source), written, keywords)
        placement = {"threads": options.get("threads"), "target": result["target"]}
        if written.suffix in (".onnx", ".mxir"):
            # The model that is returned runs what was written.
            source, written, output = written, staging.path("<in memory>"), None
            _compile(staging, source, written, {**placement, "verify": False})
        path = None if output is None else written.resolve()
        return Model(_native.open_model(written, placement), path, result)


def _compile(staging: Staging, source: Path, output: Path, keywords: dict[str, Any]) -> Report:
    as_json, as_text, failure = _native.compile(source, output, keywords, staging.warnings)
    report = Report(staging.without_folder(as_json), staging.without_folder(as_text))
    if failure:
        error = CheckError(f"the check failed, so nothing was written: {failure}")
        error.report = report
        raise error
    return report


def verify(
    source: Source | Model,
    reference: Data | None = None,
    *,
    inputs: Data | None = None,
    tol: float | None = None,
    rtol: float | None = None,
    per_node: bool = False,
    interpret: bool = False,
    **options: Unpack[CompileOptions],
) -> Verification:
    """Compares a model's outputs with a reference. A difference is a result, and no exception.

    Args:
        source: As for `compile`, or a `Model`.
        reference: Inputs and outputs by name, a list of such cases, an .npz or a folder of ONNX
            test data. Without one, the model's graph on the reference interpreter.
        inputs: Those that the reference does not give.
        tol: A float passes within `tol + rtol * abs(expected)`. The default is 1e-3.
        rtol: The default is 0.
        per_node: Whether to report where the error arises and grows.
        interpret: Whether to run on the reference interpreter, in place of the back end.
        options: See `CompileOptions`.
    """
    with Staging() as staging:
        keywords = {
            **staging.options(options),
            "reference": staging.data(reference, "reference"),
            "inputs": staging.data(inputs, "inputs"),
            "tol": tol,
            "rtol": rtol,
            "per_node": per_node,
            "interpret": interpret,
        }
        if isinstance(source, Model):
            # Its file may have been replaced since it was loaded.
            path = staging.path("<model>")
            source._native.save(path)
            keywords = source._native.options() | keywords
        else:
            path = staging.source(source)
        as_json, as_text = _native.verify(path, keywords, staging.warnings)
        return Verification(staging.without_folder(as_json), staging.without_folder(as_text))
