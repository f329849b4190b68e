"""How near to PyTorch's FP32 outputs each lower precision must stay, on random weights."""

from dataclasses import dataclass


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

TF32 = Mode("fp32", MODES["fp16"].largest_error)
"""Its products round their operands as fp16 does."""
