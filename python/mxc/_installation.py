"""Where the package's own files are."""

from pathlib import Path


def get_include() -> str:
    """The folder with the headers for plug-ins, to give a compiler with -I."""
    return str(Path(__file__).resolve().parent / "include")
