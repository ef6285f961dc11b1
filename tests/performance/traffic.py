"""Mixes against queueing theory, and what mixes, many keys and streams cost.

See docs/performance.md.
"""

import struct
import sys
import time
from statistics import harmonic_mean, median

from harness import CORES, compare, users
from rig import AES_GCM, Rig, Table, rig_from_arguments

_SLOW_TENTH = "--mix=90:aes-gcm/encrypt/256/32,10:hmac-sha256/sign/256/32"
_ENGINES = "engines=4;delay=C_Encrypt:2ms;delay=C_Sign:22ms"


def _fake(rig: Rig, settings: str) -> str:
    (rig.folder / "counts").unlink(missing_ok=True)
    rig.environment["FAKE_HSM"] = f"state={rig.folder};{settings}"
    return rig.token(rig.fake_hsm)


def _count(rig: Rig, name: str) -> int:
    records = struct.iter_unpack("56sq", (rig.folder / "counts").read_bytes())
    return int({text.rstrip(b"\0").decode(): number for text, number in records}[name])


def queueing(rig: Rig, table: Table) -> None:
    runs = [rig.run(_fake(rig, _ENGINES), _SLOW_TENTH, "--load=users",
                    "--concurrency=40")["benchmarks"] for _ in range(10)]
    rates = [whole["items_per_second"] for _, _, whole in runs]
    table.add("4 engines, 40 users, 10 runs: throughput",
              f"{min(rates):.0f}/s to {max(rates):.0f}/s", "1000/s within 2%",
              min(rates) >= 980 and max(rates) <= 1020)
    error = max(abs(100 * slow["requests"] / whole["requests"] - 10) for _, slow, whole in runs)
    table.add("The same: largest error of a share", f"{error:.2f} points", "1 point", error <= 1)


def sizing(rig: Rig, table: Table) -> None:
    for name, flags in {"users, no limit": (), "users, p90 100 ms": ("--slo=p90:100ms",),
                        "a rate, p90 100 ms": ("--slo=p90:100ms", "--load=rate")}.items():
        capacity, = rig.run(_fake(rig, _ENGINES), _SLOW_TENTH, "--search", "--required_rate=2500",
                            "--headroom=30%", "--spares=1", *flags)["capacity"]
        table.add(f"The same, searched ({name}): units",
                  f"{capacity['units_needed']} (at {capacity['items_per_second']:.0f}/s)", "5",
                  capacity["units_needed"] == 5)


def cost(rig: Rig, table: Table) -> None:
    for count in (1, CORES):
        encrypt = users(rig, "openssl", count, 0.3, *AES_GCM)
        decrypt = users(rig, "openssl", count, 0.3, *AES_GCM, "--operations=decrypt")
        compare(table, f"Two sizes of AES-GCM encryption beside one, {count} user(s)",
                users(rig, "openssl", count, 0.3,
                      "--mix=1:aes-gcm/encrypt/256/64,1:aes-gcm/encrypt/256/48"), encrypt, 21, 0.9)
        compare(table, f"Encryption and decryption beside the two alone, {count} user(s)",
                users(rig, "openssl", count, 0.3, "--mix=1:aes-gcm/encrypt,1:aes-gcm/decrypt"),
                lambda: harmonic_mean([encrypt(), decrypt()]), 21, 0.9)


def keys(rig: Rig, table: Table) -> None:
    seconds, megabytes = {}, {}
    for count in (1, 10_000, 40_000):
        runs = []
        for _ in range(3):
            start = time.monotonic()
            _, looks = rig.watch(_fake(rig, ""), *AES_GCM, f"--keys={count}", "--concurrency=1",
                                 "--warmup=0", "--benchmark_min_time=20000x", every=0.02)
            runs.append((time.monotonic() - start, max(look.peak_mb for look in looks)))
        seconds[count], megabytes[count] = (median(side) for side in zip(*runs))
    for what, figures, unit, scale in (("Time", seconds, "us", 1e6),
                                       ("Memory", megabytes, "KB", 1e3)):
        few, many = (scale * (figures[count] - figures[1]) / count for count in (10_000, 40_000))
        table.add(f"{what} for each key", f"{few:.0f} {unit} of 10,000; {many:.0f} of 40,000",
                  "Linear, within a half", many <= 1.5 * few)

    row = rig.row(_fake(rig, "count-keys"), *AES_GCM, "--keys=10000", "--load=users",
                  "--concurrency=2", "--duration=10s")
    table.add("10,000 keys: used in a window of 10 s", str(row["keys_used"]), "All",
              row["keys_used"] == 10_000 <= _count(rig, "distinct_keys_used"))
    left = _count(rig, "live_session_objects") + _count(rig, "live_token_objects")
    table.add("The same: left on the token", str(left), "None", left == 0)


def stream(rig: Rig, table: Table) -> None:
    flags = ("softhsm", *AES_GCM, "--chunk=64KiB", "--concurrency=1")
    _, looks = rig.watch(*flags, "--payload=1GiB", every=0.02)
    peak = max(look.peak_mb for look in looks)
    table.add("1 GiB through SoftHSM: the runner's memory", f"{peak:.0f} MB", "100 MB", peak < 100)
    compare(table, "The same: bytes a second, beside those of a 256 KiB payload",
            lambda: float(rig.row(*flags, "--payload=1GiB")["bytes_per_second"]),
            lambda: float(rig.row(*flags, "--payload=256KiB", "--duration=1s")["bytes_per_second"]),
            5, 0.9)


def main() -> int:
    with rig_from_arguments() as rig:
        table = Table()
        for measure in (queueing, sizing, cost, keys, stream):
            if rig.wants(measure.__name__):
                measure(rig, table)
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
