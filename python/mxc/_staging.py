"""Jobs read and write files. What the caller holds in memory goes through a temporary folder."""

import contextlib
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mxc._arrays import host_array
from mxc._errors import Error, ResourceError, warn
from mxc._options import Arrays, CompileOptions, Data, Source


class Staging:
    """A context with a folder for one job. A model that has mapped a file there outlives it.

    No message that leaves the context names the folder. Each warning is given once, at the end.
    """

    def __init__(self) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="mxc-")
        self._folder = Path(self._temporary.name)
        self.warnings: list[str] = []

    def __enter__(self) -> "Staging":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._temporary.cleanup()
        if isinstance(error, Error):
            error.args = (self.without_folder(str(error)),)
        for message in dict.fromkeys(self.warnings):
            warn(self.without_folder(message))

    def path(self, name: str) -> Path:
        return self._folder / name

    def without_folder(self, text: str) -> str:
        return text.replace(f"{self._folder}{os.sep}", "")

    def source(self, source: Source, name: str = "model") -> Path:
        if isinstance(source, str | os.PathLike):
            return Path(source)
        path = self.path(f"<{name}>")
        # Such a model implies that its library is imported already.
        export, onnx = sys.modules.get("torch.export"), sys.modules.get("onnx")
        with _writing(path):
            if isinstance(source, bytes):
                path.write_bytes(source)
            elif export is not None and isinstance(source, export.ExportedProgram):
                with path.open("wb") as file:
                    export.save(source, file)
            elif onnx is not None and isinstance(source, onnx.ModelProto):
                path.write_bytes(source.SerializeToString())
            else:
                raise TypeError(
                    "a model is a path, bytes, an onnx.ModelProto or a torch ExportedProgram, "
                    f"not a {type(source).__name__}"
                )
        return path

    def data(self, data: Data | None, name: str) -> Path | None:
        if data is None or isinstance(data, str | os.PathLike):
            return None if data is None else Path(data)
        path = self.path(f"<{name}>")
        cases = {"": data} if isinstance(data, Mapping) else _by_prefix(list(data))
        with _writing(path), zipfile.ZipFile(path, "w") as archive:
            for prefix, arrays in cases.items():
                if not isinstance(arrays, Mapping):
                    raise TypeError(f"{name} must map the model's names to arrays")
                for key, value in arrays.items():
                    array = host_array(value, f"{name}[{key!r}]")
                    with archive.open(f"{prefix}{key}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
        return path

    def options(self, options: CompileOptions) -> dict[str, Any]:
        """The same, with a path for each model and each set of arrays."""
        replacements = options.get("replace") or {}
        return {
            **options,
            "calibration": self.data(options.get("calibration"), "calibration"),
            "replace": {
                module: self.source(program, f"replacement {index}")
                for index, (module, program) in enumerate(replacements.items())
            },
        }


def _by_prefix(cases: list[Arrays]) -> dict[str, Arrays]:
    return {f"{index}_": case for index, case in enumerate(cases)}


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ResourceError(
            f"cannot write a temporary file in {path.parent.parent}: {error.strerror}; "
            "TMPDIR chooses the folder"
        ) from error
