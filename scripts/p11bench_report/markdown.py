"""Users' text as Markdown that shows it and does nothing else."""

import re


def escape(text: str) -> str:
    """Escapes markup, and what would turn into a link, a list or a heading."""
    return re.sub(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.|^[-+]|(?<=^\d)[.)](?= )",
                  r"\\\g<0>", text)
