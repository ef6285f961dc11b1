"""What the commands share: their exit statuses, their parser and their output."""

import argparse
import io
import os
import sys
from typing import NoReturn

from .inputs import InputError

EXIT_USAGE = 2
EXIT_REGRESSION = 3
EXIT_INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str) -> None:
        super().__init__(f"p11bench {command}", description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def say(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # A reader such as `head` left early; the exit status still has to be the gate's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
