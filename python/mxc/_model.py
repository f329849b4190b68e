"""A compiled model that is ready to run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from mxc import _native
from mxc._errors import InputError
from mxc._options import Arrays, StrPath, Target
from mxc._reports import Report
from mxc._staging import Staging
from mxc._tensor import Tensor


@dataclass(frozen=True)
class TensorInfo:
    """An input or an output."""

    name: str
    dtype: str
    """As NumPy names it, or "bfloat16"."""
    shape: tuple[int | str, ...]
    """A size that varies is a dimension's name, or an expression of such names."""


class Model:
    """Made by `compile` and `load`. Any number of threads may run it at once."""

    def __init__(
        self, native: _native.Model, path: Path | None, report: Report | None = None
    ) -> None:
        self._native = native
        self._path = path
        self._report = report
        self._inputs = tuple(TensorInfo(*entry) for entry in native.inputs())
        self._outputs = tuple(TensorInfo(*entry) for entry in native.outputs())

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        """Of a model that is specialised by value, only the names are known: the rest is empty."""
        return self._outputs

    @property
    def metadata(self) -> dict[str, str]:
        """The source model's own."""
        return self._native.metadata()

    @property
    def device(self) -> str:
        """As in "cpu (AVX2)". Raises `ResourceError` if this machine lacks the model's GPU."""
        return self._native.device()

    @property
    def path(self) -> Path | None:
        """The absolute path of its .mxc, or None if it is only in memory."""
        return self._path

    @property
    def report(self) -> Report | None:
        """What `compile` did and checked, or None for a model that was loaded."""
        return self._report

    def run(self, inputs: Arrays, outputs: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
        """Gives those outputs, or all, in new NumPy arrays. NumPy lacks bf16, so that is f32."""
        return self._native.run(inputs, outputs)

    def run_dlpack(
        self, inputs: Arrays, outputs: Sequence[str] | None = None, *, stream: int | None = None
    ) -> dict[str, Tensor]:
        """As `run`, but the outputs keep their types and stay on the model's device.

        `stream` is the `cudaStream_t` to run on. The outputs are complete when this returns.
        """
        return self._native.run_dlpack(inputs, outputs, stream)

    def __call__(self, /, *arrays: Any, **named: Any) -> dict[str, NDArray[Any]]:
        """As `run`, with the inputs in the model's order, by name, or both."""
        if len(arrays) > len(self._inputs):
            raise InputError(f"the model takes {len(self._inputs)} inputs, not {len(arrays)}")
        for info, array in zip(self._inputs, arrays, strict=False):
            if info.name in named:
                raise InputError(f"input {info.name!r} is given twice")
            named[info.name] = array
        return self._native.run(named, None)

    def pack_weights(self) -> None:
        """Packs the weights at once, so that the first runs need not."""
        self._native.pack_weights()

    def with_threads(self, threads: int | None) -> "Model":
        """The same model and weights, with this many threads for each run."""
        return Model(self._native.with_threads(threads), self._path, self._report)

    def save(self, path: StrPath) -> None:
        """Writes an .mxc, which becomes the model's `path`."""
        self._native.save(Path(path))
        self._path = Path(path).resolve()

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        options = self._native.options()
        if self._path is None:
            return _from_contents, (self._native.contents(), options)
        return _from_reference, (str(self._path), self._native.fingerprint(), options)

    def __repr__(self) -> str:
        inputs, outputs = ([info.name for info in side] for side in (self._inputs, self._outputs))
        return f"<mxc.Model {self._path or 'in memory'}: {inputs} -> {outputs}>"


def load(
    path: StrPath,
    *,
    threads: int | None = None,
    target: Target | None = None,
    check_weights: bool = False,
    plugins: Sequence[StrPath] = (),
) -> Model:
    """Opens an .mxc.

    Args:
        threads: For each run. By default, as many as the process may use.
        target: In place of the file's own.
        check_weights: Whether to read all weights, and compare them with their checksums.
        plugins: To load first. The file never loads one by itself.
    """
    options = {
        "threads": threads,
        "target": target,
        "check_weights": check_weights,
        "plugins": plugins,
    }
    native = _native.open_model(Path(path), options)
    native.device()  # Raises if this machine lacks it.
    return Model(native, Path(path).resolve())


# Pickles name these two.


def _from_reference(path: str, fingerprint: str, options: dict[str, Any]) -> Model:
    try:
        model = load(path, **options)
    except InputError as error:
        raise InputError(f"the model was pickled as a reference to its file: {error}") from None
    if model._native.fingerprint() != fingerprint:
        raise InputError(
            f"the model was pickled as a reference to {path!r}, "
            "but that file has been replaced by another model"
        )
    return model


def _from_contents(contents: bytes, options: dict[str, Any]) -> Model:
    with Staging() as staging:
        return Model(_native.open_model(staging.source(contents), options), None)
