"""Hands the command line to `report` or `compare`, and turns their errors into messages."""

import importlib
import sys
from collections.abc import Sequence

from .command import EXIT_INTERRUPTED, EXIT_USAGE
from .inputs import InputError, printable


def main(argv: Sequence[str] | None = None) -> int:
    command, *arguments = (sys.argv[1:] if argv is None else argv) or [""]
    if command not in ("report", "compare"):
        wanted = command in ("-h", "--help")
        print("usage: p11bench report RESULTS.json... --out=DIR\n"
              "       p11bench compare BASE.json NEW.json [--threshold=5%]",
              file=sys.stdout if wanted else sys.stderr)
        return 0 if wanted else EXIT_USAGE
    try:
        # Imported only now, so that compare needs no matplotlib.
        return int(importlib.import_module(f".{command}_command", __package__).run(arguments))
    except InputError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        message = (f"{sys.executable} has no module {error.name}; install matplotlib, Jinja2 and "
                   "SciPy (on Debian: python3-matplotlib python3-jinja2 python3-scipy)")
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    print(f"p11bench {command}: {printable(message)}", file=sys.stderr)
    return EXIT_USAGE
