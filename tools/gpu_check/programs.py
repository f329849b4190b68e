"""The programs under test. A bundle has them where the checkout does."""

import hashlib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

MXC = ROOT / "build/bin/mxc"
DEVICE_LIBRARY = ROOT / "build/lib/libmxc_cuda.so"
KERNEL_SUITE = ROOT / "build/test/cuda_gpu_test"
EMULATED_LIBRARY = ROOT / "build/test/lib/libmxc_cuda_emulated.so"

SHIPPED = (MXC, DEVICE_LIBRARY, KERNEL_SUITE)

PACKAGES = ROOT / "packages"
"""In a bundle, Python packages that the machine may lack."""


def digest() -> str:
    """Tells one build from another."""
    hashed = hashlib.sha256()
    for path in filter(Path.exists, SHIPPED):
        hashed.update(path.read_bytes())
    return hashed.hexdigest()
