"""The `mxc` command, which the package carries."""

import os
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    """Becomes the command, so that signals and the exit status are its own."""
    command = Path(__file__).parent / "bin" / "mxc"
    try:
        os.execv(command, [str(command), *sys.argv[1:]])
    except OSError as error:
        print(f"mxc: error: cannot start {command}: {error.strerror}", file=sys.stderr)
        sys.exit(3)


if __name__ == "__main__":
    main()
