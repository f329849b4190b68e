"""How near to PyTorch's FP32 outputs each lower precision must stay, on random weights."""

from dataclasses import dataclass

from tools.models.cache import Export


@dataclass(frozen=True)
class Mode:
    precision: str
    largest_error: float
    """Relative. One rounding is up to 2^-11 in fp16, 2^-8 in bf16, 2^-8 of the range in int8."""
    calibrated: bool = False


MODES = {
    "fp16": Mode("fp16", 0.01),
    "bf16": Mode("bf16", 0.08),
    "int8": Mode("int8", 0.1),
    "calibrated-int8": Mode("int8", 0.15, calibrated=True),
}


def is_calibrated(export: Export, precision: str) -> bool:
    """Where each precision is checked once: without calibration, convolutions stay in float."""
    return precision == "int8" and "pixel_values" in export.input_names


def largest_error(export: Export, precision: str) -> float:
    """Also for "tf32", whose products round their operands as fp16 does."""
    mode = "calibrated-int8" if is_calibrated(export, precision) else precision
    return MODES["fp16" if mode == "tf32" else mode].largest_error
