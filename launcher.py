"""The installed `holdfirst` command."""

import sys
from pathlib import Path


def main() -> None:
    # The shop's modules import each other by their top-level names, wherever they are installed.
    sys.path.insert(0, str(Path(__file__).parent))
    from app import create_app
    from commands import holdfirst

    holdfirst(prog_name="holdfirst", obj=create_app)


if __name__ == "__main__":
    main()
