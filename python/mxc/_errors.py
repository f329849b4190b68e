"""The exceptions, one for each kind of error, and the warning."""

import sys
import warnings
from pathlib import Path
from types import FrameType

from mxc._reports import Report


class Error(Exception):
    """The base of mxc's exceptions."""


class InputError(Error, ValueError):
    """Bad usage, or a bad or unsupported model or input."""


class CheckError(Error):
    """A numerical check failed, or an error budget cannot be met."""

    report: Report | None = None
    """What `compile` had found by then."""


class ResourceError(Error):
    """The machine cannot do it: no GPU, no memory, a full disk."""


class CancelledError(Error):
    """The run was stopped by `RunOptions.terminate`."""


class InternalError(Error):
    """A fault in mxc."""


class ModelWarning(UserWarning):
    """The category of mxc's warnings."""


def warn(message: str) -> None:
    """Warns at the nearest line outside this package."""
    package = Path(__file__).parent
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and Path(frame.f_code.co_filename).parent == package:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ModelWarning, stacklevel=level)
