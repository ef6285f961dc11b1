"""What the gate lets through, and how quickly files are judged. See docs/performance.md."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from rig import Rig, Table, rig_from_arguments

RUNS = 20
RUNS_FOR_BASELINE = 4
RECIPE = ("--algorithms=aes-gcm,ecdsa", "--key_bits=256", "--concurrency=1,50", "--repetitions=10")
SERVICE_TIMES = {"constant": "", "lognormal": "lognormal=0.5"}
EXAMPLE = Path(__file__).parents[2] / "reports" / "example" / "results.json"


def device(slowness: float, others: str) -> str:
    """Four engines, which take 2 ms for AES and 3 ms for ECDSA, at a round trip of 1 ms."""
    def micros(usual: int) -> str:
        return f"{round(usual * slowness)}us"
    return (f"engines=4;round-trip={micros(1000)};delay={micros(2000)};"
            f"delay=C_Sign:{micros(3000)};delay=C_Verify:{micros(3000)};{others}")


@contextmanager
def client(is_busy: bool) -> Iterator[None]:
    """A busy one has two processes for each core that never sleep."""
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"])
                for _ in range(2 * len(os.sched_getaffinity(0)) * is_busy)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def gate_statuses(rig: Rig, slowness: float, others: str, is_busy: bool) -> Counter[int]:
    """Of the recipe, with a fresh baseline for every few runs."""
    base = rig.folder / "base.json"
    statuses: Counter[int] = Counter()
    with client(is_busy):
        for index in range(RUNS):
            if index % RUNS_FOR_BASELINE == 0:
                rig.run(rig.fake_device("hsm", device(1, others)), *RECIPE)
                shutil.copy(rig.out, base)
            rig.run(rig.fake_device("hsm", device(slowness, others)), *RECIPE)
            statuses[subprocess.run([rig.p11bench, "compare", base, rig.out, "--fail_on=missing"],
                                    stdout=subprocess.DEVNULL, check=False).returncode] += 1
    return statuses


def told(statuses: Counter[int]) -> str:
    return f"{statuses[0]} pass, {statuses[2]} are undecided, {statuses[3]} fail"


def slower(rig: Rig, table: Table, is_busy: bool) -> None:
    for name, settings in SERVICE_TIMES.items():
        statuses = gate_statuses(rig, 1.2, settings, is_busy)
        table.add(f"20% slower, {name} service times, a {'busy' if is_busy else 'quiet'} client",
                  told(statuses), "none passes", statuses[0] == 0)


def slower_and_quiet(rig: Rig, table: Table) -> None:
    slower(rig, table, is_busy=False)


def slower_and_busy(rig: Rig, table: Table) -> None:
    slower(rig, table, is_busy=True)


def unchanged(rig: Rig, table: Table) -> None:
    for name, settings in (("", ""), (", 0.2% of answers late", "late=0.2/200ms")):
        statuses = gate_statuses(rig, 1, settings, is_busy=False)
        table.add(f"Unchanged{name}", told(statuses), "at most 1 fails", statuses[3] <= 1)


def enlarged(rig: Rig, times: int) -> str:
    """The example run, as if it had been made with so many payloads."""
    results = json.loads(EXAMPLE.read_text())
    for key in ("benchmarks", "peak_runs"):
        results[key] = [row | {"payload_bytes": row["payload_bytes"] + more}
                        for more in range(times) for row in results[key]]
    path = rig.folder / f"times{times}.json"
    path.write_text(json.dumps(results, separators=(",", ":")))
    return str(path)


def seconds_of(rig: Rig, *arguments: str) -> float:
    start = time.monotonic()
    rig.output(rig.p11bench, *arguments)
    return time.monotonic() - start


def reading(rig: Rig, table: Table) -> None:
    files = enlarged(rig, 1), enlarged(rig, 10)
    for command, copies in (("summary", 0), ("compare", 1)):
        sides = [[path, *[shutil.copy(path, path + ".copy")] * copies] for path in files]
        pairs = [[seconds_of(rig, command, *each) for each in sides] for _ in range(11)]
        usual, tenfold = (median(each) for each in zip(*pairs))
        table.add(f"`{command}` on a default run", f"{usual:.2f} s", "0.3 s", usual < 0.3)
        table.add("The same at ten times the size", f"{tenfold:.2f} s, {tenfold / usual:.1f} times",
                  "12 times", tenfold < 12 * usual)


def main() -> int:
    with rig_from_arguments() as rig:
        table = Table()
        for measure in (reading, slower_and_quiet, slower_and_busy, unchanged):
            if rig.wants(measure.__name__):
                measure(rig, table)
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
