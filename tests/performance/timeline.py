"""How well outages are timed, and what a timeline costs. See docs/performance.md."""

import os
import struct
import subprocess
import sys
import time
from datetime import datetime
from statistics import median

from harness import CORES, paired, users
from rig import AES_GCM, Json, Rig, Table, rig_from_arguments

_RATE = 500
_LOADS = {"at 500/s": (f"--rate={_RATE}",), "under 8 users": ("--load=users", "--concurrency=8")}
_RUNS = 5


def _set(rig: Rig, name: str, number: int) -> float:
    """Changes one of the fake HSM's switches, and returns the time of day."""
    with (rig.folder / "counts").open("r+b", buffering=0) as file:
        names = [text.rstrip(b"\0") for text, _ in struct.iter_unpack("56sq", file.read())]
        os.pwrite(file.fileno(), struct.pack("q", number), 64 * names.index(name.encode()) + 56)
    return time.time()


def _fake(rig: Rig) -> str:
    (rig.folder / "counts").unlink(missing_ok=True)
    rig.environment["FAKE_HSM"] = f"state={rig.folder};delay=C_Encrypt:2ms;delay=C_Decrypt:2ms"
    return rig.token(rig.fake_hsm)


def _disturbed(rig: Rig, switch: str, back: int, *flags: str) -> tuple[list[Json], float, float]:
    """The rows of a run in which the switch is on for 2 s, and when it went on and off."""
    with subprocess.Popen(rig.command(_fake(rig), "--duration=7s", *flags), env=rig.environment,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        time.sleep(3)
        began = _set(rig, switch, 1)
        time.sleep(2)
        ended = _set(rig, switch, back)
    return rig.results()["benchmarks"], began, ended


def _seconds(text: str) -> float:
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()


def _adds_up(row: Json) -> bool:
    return all(sum(step[key] for step in row["timeline"]) == row[total]
               for key, total in (("requests", "requests"), ("errors", "window_errors")))


def frozen(rig: Rig, table: Table) -> None:
    for name, load in _LOADS.items():
        errors, found = [(0.0, 0.0)], 0
        for _ in range(_RUNS):
            (row,), began, ended = _disturbed(rig, "frozen", 0, *AES_GCM, *load)
            found += len(row["outages"]) == 1 and _adds_up(row)
            errors += [(abs(_seconds(outage["started_at"]) - began),
                        abs(outage["length_us"] / 1e6 - (ended - began)))
                       for outage in row["outages"]]
        start, length = (max(side) for side in zip(*errors))
        table.add(f"Frozen once for 2 s, {name}",
                  f"one outage and exact sums in {found} of {_RUNS}; start within "
                  f"{start * 1e3:.0f} ms, length within {length * 1e3:.0f} ms",
                  "one outage, within 100 ms", found == _RUNS and max(start, length) <= 0.1)


def gone(rig: Rig, table: Table) -> None:
    waits, lost = [], []
    for _ in range(_RUNS):
        rows, _, ended = _disturbed(rig, "cable", 2, "--suite=failover", f"--rate={_RATE}")
        if len(rows) != 1 or "recovery_us" not in rows[0] or not _adds_up(rows[0]):
            table.add("Gone for 2 s", "no row that recovered and adds up", "one row", False)
            return
        waits.append(_seconds(rows[0]["outages"][0]["started_at"])
                     + rows[0]["recovery_us"] / 1e6 - ended)
        lost.append(rows[0]["lost_requests"])
    table.add("Gone for 2 s at 500/s, with `--reconnect`: from its return until the backlog is "
              "served", f"{min(waits):.2f} to {max(waits):.2f} s; at most {max(lost)} lost",
              "1 s or less", max(waits) <= 1)


def steady(rig: Rig, table: Table) -> None:
    for name, load in _LOADS.items():
        row = rig.row(_fake(rig), *AES_GCM, *load, "--duration=60s")
        table.add(f"Steady for 60 s, {name}", f"{len(row['outages'])} outages, "
                  f"{len(row.get('level_changes', []))} changes of level", "no outage",
                  not row["outages"] and _adds_up(row))


def cost(rig: Rig, table: Table) -> None:
    for count in sorted({1, CORES, 1000}):
        ratio, _, _ = paired(users(rig, "openssl", count, 0.3, *AES_GCM, "--interval=1s"),
                             users(rig, "openssl", count, 0.3, *AES_GCM), 101)
        table.add(f"OpenSSL AES-GCM, {count} user(s): with a timeline beside without",
                  f"{ratio:.3f}", "0.98 or more", ratio >= 0.98)


def memory(rig: Rig, table: Table) -> None:
    def peak(*timing: str) -> float:
        looks = rig.watch("null", "--added_rtt=25ms", "--load=users", "--concurrency=1000",
                          *AES_GCM, *timing, every=0.05)
        return sum(max(look.peak_mb for look in own) for own in looks)

    without = median(peak("--duration=4s") for _ in range(3))
    short = median(peak("--duration=4s", "--interval=1s") for _ in range(3))
    table.add("Memory of both processes at 1000 workers: more with a timeline",
              f"{short - without:.1f} MB", "10 MB or less", short - without <= 10)
    few, many = (peak(f"--duration={seconds}s", "--interval=10ms") for seconds in (30, 300))
    table.add("The same with 30,000 steps, beside 3,000", f"{many:.1f} MB beside {few:.1f} MB, "
              f"and a file of {rig.out.stat().st_size / 1e3:.0f} KB", "flat", many <= few + 1)


def main() -> int:
    with rig_from_arguments() as rig:
        table = Table()
        for measure in (frozen, gone, steady, cost, memory):
            if rig.wants(measure.__name__):
                measure(rig, table)
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
