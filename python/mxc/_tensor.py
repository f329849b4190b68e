"""An output on any device."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, eq=False)
class Tensor:
    """A dense tensor for `torch.from_dlpack` and the like, which share its memory."""

    dtype: str
    shape: tuple[int, ...]
    device: Literal["cpu", "cuda"]
    _exporter: Any = field(repr=False)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """The tensor is complete, so no stream has to wait for it."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("an mxc.Tensor is shared where it lies; copy it afterwards")
        return self._exporter.__dlpack__(max_version=max_version)

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, index = self._exporter.__dlpack_device__()
        return kind, index
