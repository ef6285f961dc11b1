"""Every command in the manual runs, with the fake HSM and test servers for the reader's own."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from doc_pages import PAGES, ROOT, anchor, prose, script, sections
from processes import PATIENCE_SECONDS

RECIPES = sections(ROOT / "docs" / "recipes.md")
# The forms of each recipe's answer. Its figures and its verdict depend on the machine, and so does
# whether a peak is only a lower bound.
ANSWERS = {
    "before-you-start": r"aes-gcm/decrypt.* works",
    "why-is-it-slow": r"^rsa-pkcs1-sign sign \(4096-bit\) (.|\n)*"
                      r"^lab sustains .*\n^One request takes",
    "hsm-or-software": r"^.*hsm is .* slower than openssl.* ms to a single request\.",
    "ntls-or-stc": r"(stc is .* than ntls|stc and ntls|^Against ntls, stc ).*\n(.*\n)*"
                   r"transport/index.html(.|\n)*^[A-Z]+ at a thre",
    "size-a-fleet": r"^.*hsm .*required 3,000 requests a second(.|\n)*^.*hsm .*required 6,000 req",
    "check-a-datasheet": r"^hsm reaches .*% of (the|one) claim",
    "test-a-failover": r"^group had (no|one|\d+) outage",
    "gate-an-upgrade-in-ci": r"^(PASS|FAIL|UNDECIDED) at(.|\n)*^.*hsm .*(3 runs|got slower on)",
    "use-a-shared-production-hsm-safely": r"^prod (meets|missed|was not shown to meet) the limit",
    "the-service-or-the-hsm": r"^(The \w+ is the bottleneck|It is not known whether proxy|proxy o)",
    "plot-with-pandas-jq-and-comparepy": r'^source +hsm +openssl(.|\n)*^"hsm",100,(.|\n)*_ci95',
}


@pytest.fixture
def shell(request, tmp_path, fake_hsm, token, module_environment):
    """Runs commands in an empty folder until one fails, and returns all that they printed."""
    def run(commands):
        fakes = []

        def hsm():
            fakes.append(fake_hsm("engines=4;delay=1ms"))
            # A page with two tokens gives each a PIN option. One alone has P11BENCH_PIN.
            return fakes[-1].uri(pin_value=token.pin if "$HSM2" in commands else None)

        makers = {"HSM": hsm, "HSM2": hsm, **{
            name: lambda fixture=fixture: request.getfixturevalue(fixture).spec()
            for name, fixture in (("XKS", "xks"), ("VAULT", "transit"), ("KMIP", "kmip"))}}
        sources = {name: make() for name, make in makers.items()
                   if re.search(rf"\${name}\b", commands)}
        tools, folder = tmp_path / "bin", tmp_path / "reader"
        tools.mkdir()
        folder.mkdir()
        (folder / "tests").symlink_to(ROOT / "tests")
        for name, words in (("p11bench", [sys.executable, ROOT / "tests/e2e/doc_p11bench.py"]),
                            ("python3", [sys.executable])):
            (tools / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
            (tools / name).chmod(0o755)
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", commands], cwd=folder, text=True,
            env={"PATH": f"{tools}:/usr/bin:/bin", "HOME": str(tmp_path), "LC_ALL": "C.UTF-8",
                 "P11BENCH": os.path.abspath(os.environ["P11BENCH"]), "P11BENCH_PIN": token.pin,
                 "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
                 "OMPI_MCA_rmaps_base_oversubscribe": "1", **module_environment, **sources},
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            start_new_session=True, timeout=PATIENCE_SECONDS)
        assert done.returncode == 0, done.stdout[-3000:]
        assert not any(fake.count("live_token_objects") for fake in fakes)
        return done.stdout
    return run


@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_gets_to_its_answer(shell, name):
    printed = shell(script(RECIPES[name]))
    assert re.search(ANSWERS[name], printed, re.M), printed[-3000:]


@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "recipes.md"
                                  and script(page.read_text())], ids=lambda page: page.name)
def test_each_other_page_s_commands_run(shell, page):
    assert shell(script(page.read_text()))


def test_no_command_stands_outside_a_block_that_is_run_or_excused():
    for page in PAGES:
        text = page.read_text()
        assert not re.findall(r"^ {4,}(?:p11bench|scripts/|mpirun).*", prose(text), re.M), page
        assert set(re.findall(r"^```(\w+)$", text, re.M)) <= {
            "sh", "text", "toml", "hcl", "json", "yaml"}, page


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, wanted in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)",
                                       prose(page.read_text())):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if wanted:
                headings = re.findall(r"^#+ (.*)", prose(target.read_text()), re.M)
                assert wanted in map(anchor, headings), f"{page.name}: {path}#{wanted}"
