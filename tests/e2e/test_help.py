"""The short help, the full help, and the examples that both open with."""

import re
import shlex

import pytest

from cases import BRIEF, ONE_TASK


def flags_in(text):
    return set(re.findall(r"--[a-z][\w-]*", text))


def examples_in(text):
    return text.partition("Examples:\n")[2].partition("\n\n")[0]


@pytest.mark.parametrize("spellings, most_lines", [
    (["--help", "-h", "help", "probe --help"], 50),
    (["--help-all", "--help_all", "help all"], 400),
])
def test_each_spelling_gives_the_same_help_and_it_fits(p11bench, spellings, most_lines):
    ((status, text),) = {(outcome.status, outcome.stdout)
                         for outcome in (p11bench(*each.split()) for each in spellings)}
    lines = text.splitlines()
    assert status == 0 and "Examples:" in lines[:3]
    assert len(lines) <= most_lines and max(map(len, lines)) <= 80


def test_the_short_help_is_part_of_the_full_one_and_points_to_it(p11bench):
    short, full = p11bench("--help").stdout, p11bench("--help-all").stdout
    assert examples_in(short) == examples_in(full)
    assert "--help-all" in flags_in(short) < set(re.findall(r"^  (--[\w-]+)", full, re.MULTILINE))
    sources = re.findall(r"^  ([a-z]\S*)$", full.partition("\nSources")[2], re.MULTILINE)
    assert "openssl" in sources and [form for form in sources if form not in short] == []


def test_every_example_works(p11bench, token):
    script = examples_in(p11bench("--help").stdout).replace("\\\n", "")
    (name,), *commands = filter(None, (shlex.split(line, comments=True)
                                       for line in script.splitlines()))
    assert name.startswith("HSM=pkcs11:") and len(commands) >= 6
    for program, *words in commands:
        words = [token.uri() if word == "$HSM" else word for word in words]
        if words[0] == "probe":
            words += ONE_TASK
        elif words[0] not in ("summary", "report", "compare"):
            # Later examples read the files that earlier ones write.
            is_read_later = any(word.startswith("--out=") for word in words)
            words += [*ONE_TASK, *BRIEF, "--concurrency=1"] if is_read_later else ["--dry_run"]
        outcome = p11bench(*words, add_out=False)
        # Runs as brief as these can get any verdict from the gate.
        assert program == "p11bench"
        assert outcome.status == 0 or " at a threshold of 5%: " in outcome.stdout, (words, outcome)
        assert "is ignored" not in outcome.stderr
