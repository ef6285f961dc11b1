"""The manual's pages, and the shell commands in them."""

import pathlib
import re

ROOT = pathlib.Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# A reader's own token, service or secret. The test has stand-ins for them.
_PLACEHOLDER = re.compile(r"^((HSM2?|XKS|VAULT|KMIP)=.*|export \w+=\.\.\.)\n", re.M)


def prose(text):
    return re.sub(r"^```.*?^```$", "", text, flags=re.M | re.S)


def script(text):
    """Every sh block that is not marked as one that cannot be run."""
    blocks = re.findall(r"^(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```$", text, re.M | re.S)
    return "".join(_PLACEHOLDER.sub("", body) for excuse, language, body in blocks
                   if language == "sh" and not excuse)


def anchor(heading):
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def sections(page):
    """By anchor."""
    _, *parts = re.split(r"^## (.*)\n", page.read_text(), flags=re.M)
    return dict(zip(map(anchor, parts[::2]), parts[1::2]))
