"""How packaging fails."""

import subprocess
from pathlib import Path


class PackageError(Exception):
    """Its message is for the user."""


def output_of(*command: str | Path) -> str:
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode != 0:
        raise PackageError(f"{' '.join(map(str, command))} failed:\n{run.stderr.strip()}")
    return run.stdout
