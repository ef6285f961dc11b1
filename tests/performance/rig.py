"""What the benchmarks share: the programs, a private token, and a table of results."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SOFTHSM = "/usr/lib/softhsm/libsofthsm2.so"
PIN = "benchmark"
AES_GCM = ("--algorithms=aes-gcm", "--operations=encrypt", "--key_bits=256")

Json = dict[str, Any]


@dataclass(frozen=True)
class Usage:
    """One look at one process."""

    seconds: float
    process: int
    resident_mb: float
    peak_mb: float
    threads: int
    descriptors: int


@dataclass
class Rig:
    p11bench: str
    fake_hsm: str
    bare_loop: str
    folder: Path
    chosen: list[str]
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def out(self) -> Path:
        return self.folder / "results.json"

    def wants(self, name: str) -> bool:
        return not self.chosen or name in self.chosen

    def output(self, *command: str) -> str:
        done = subprocess.run(command, env=self.environment, text=True, check=False,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{done.stdout}")
        return done.stdout

    def command(self, *arguments: str) -> list[str]:
        return [self.p11bench, f"--out={self.out}", "--overwrite", *arguments]

    def results(self) -> Json:
        results: Json = json.loads(self.out.read_text())
        return results

    def run(self, *arguments: str) -> Json:
        self.output(*self.command(*arguments))
        return self.results()

    def row(self, *arguments: str) -> Json:
        """The first, unless that is of a part of a mix."""
        row: Json = next(row for row in self.run(*arguments)["benchmarks"] if "mix" not in row)
        return row

    def token(self, module: str = SOFTHSM) -> str:
        return f"pkcs11:token=bench?module-path={module}&pin-value={PIN}"

    def fake_device(self, name: str, settings: str) -> str:
        """A copy of the library has settings of its own."""
        library = shutil.copy(self.fake_hsm, self.folder / f"{name}.so")
        (self.folder / f"{name}.so.conf").write_text(settings)
        return f"{name}={self.token(str(library))}"

    def watch(self, *arguments: str, every: float) -> tuple[list[Usage], list[Usage]]:
        """Runs p11bench, and returns the looks at its supervisor and at its runners."""
        supervisor: list[Usage] = []
        runners: list[Usage] = []
        start = time.monotonic()
        with subprocess.Popen(self.command(*arguments), env=self.environment,
                              stdout=subprocess.DEVNULL) as process:
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
            while process.poll() is None:
                now = time.monotonic() - start
                supervisor += look_at(process.pid, now)
                for child in children.read_text().split():
                    runners += look_at(int(child), now)
                time.sleep(every)
        if process.returncode != 0:
            sys.exit(f"p11bench {' '.join(arguments)} exited with {process.returncode}")
        return supervisor, runners


def look_at(process: int, seconds: float) -> list[Usage]:
    """Empty if the process has just ended."""
    try:
        lines = Path(f"/proc/{process}/status").read_text().splitlines()
        status = {line.split(":")[0]: line.split()[1] for line in lines if len(line.split()) > 1}
        resident, peak = (int(status[key]) * 1024 / 1e6 for key in ("VmRSS", "VmHWM"))
        return [Usage(seconds, process, resident, peak, int(status["Threads"]),
                      len(os.listdir(f"/proc/{process}/fd")))]
    except (OSError, KeyError):
        return []


@contextmanager
def rig_from_arguments() -> Iterator[Rig]:
    if len(sys.argv) < 4:
        sys.exit(f"usage: {sys.argv[0]} P11BENCH FAKE_HSM.so BARE_LOOP [MEASURE...]")
    p11bench, fake_hsm, bare_loop = (os.path.abspath(path) for path in sys.argv[1:4])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "tokens").mkdir()
        (folder / "softhsm2.conf").write_text(f"directories.tokendir = {folder}/tokens\n")
        # Meson sets MALLOC_PERTURB_, which slows every allocation.
        environment = {key: value for key, value in os.environ.items() if key != "MALLOC_PERTURB_"}
        environment["SOFTHSM2_CONF"] = str(folder / "softhsm2.conf")
        rig = Rig(p11bench, fake_hsm, bare_loop, folder, sys.argv[4:], environment)
        rig.output("softhsm2-util", "--init-token", "--free", "--label", "bench",
                   "--pin", PIN, "--so-pin", PIN)
        yield rig


class Table:
    """Prints Markdown rows as they come, and remembers whether any target was missed."""

    def __init__(self) -> None:
        self.missed = False
        print("| Measure | Result | Target | |\n|---|---|---|---|", flush=True)

    def add(self, measure: str, result: str, target: str, met: bool) -> None:
        self.missed |= not met
        print(f"| {measure} | {result} | {target} | {'met' if met else 'MISSED'} |", flush=True)
