"""What the harness costs, beside bare loops and other tools. See docs/performance.md."""

import os
import re
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from rig import AES_GCM, PIN, SOFTHSM, Rig, Table, rig_from_arguments

CORES = len(os.sched_getaffinity(0))
# The machine's speed wanders, so many short pairs beat a few long ones.
SHORT_SECONDS, SHORT_ROUNDS = 0.1, 101
LONG_ROUNDS = 5
# RSA's targets are within 3% of the other tool, which few pairs cannot resolve.
RSA_ROUNDS = 15
BURST_ROUNDS = 21

Rate = Callable[[], float]


def users(rig: Rig, source: str, count: int, seconds: float, *case: str) -> Rate:
    arguments = (source, "--load=users", f"--concurrency={count}", f"--duration={seconds}s", *case)
    return lambda: float(rig.row(*arguments)["items_per_second"])


def paired(ours: Rate, theirs: Rate, rounds: int) -> tuple[float, float, float]:
    """The medians of the pairs' ratios, of ours and of theirs, swapping who goes first."""
    pairs = [(ours(), theirs()) if index % 2 else (theirs(), ours())[::-1]
             for index in range(rounds)]
    mine, other = (median(side) for side in zip(*pairs))
    return median(first / second for first, second in pairs), mine, other


def compare(table: Table, measure: str, ours: Rate, theirs: Rate, rounds: int,
            target: float) -> None:
    ratio, mine, other = paired(ours, theirs, rounds)
    table.add(measure, f"{ratio:.3f} ({mine:,.0f}/s beside {other:,.0f}/s)",
              f"{target} or more", ratio >= target)


def number_in(pattern: str, text: str) -> float:
    found = re.search(pattern, text, re.MULTILINE)
    if found is None:
        sys.exit(f"nothing matches {pattern} in:\n{text}")
    return float(found[1])


def openssl_gcm(rig: Rig, table: Table) -> None:
    def bare() -> float:
        return float(rig.output(rig.bare_loop, str(SHORT_SECONDS)))

    def peak() -> float:
        # Such bursts are followed by a hold that is as long as the bare loop.
        results = rig.run("openssl?workers=1", "--concurrency=1,2",
                          f"--duration={SHORT_SECONDS / 5}s", *AES_GCM)
        return float(results["peaks"][0]["items_per_second"])

    compare(table, "OpenSSL AES-256-GCM, the peak of one thread, beside a bare loop", peak, bare,
            SHORT_ROUNDS, 0.97)
    compare(table, "The same for one user, with each request timed",
            users(rig, "openssl", 1, SHORT_SECONDS, *AES_GCM), bare, SHORT_ROUNDS, 0.9)
    speed = "openssl speed -mr -elapsed -seconds 1 -aead -bytes 64 -evp aes-256-gcm".split()
    compare(table, "The same beside `openssl speed -aead`", users(rig, "openssl", 1, 1, *AES_GCM),
            lambda: number_in(r"^\+F:.*:([\d.]+)$", rig.output(*speed)) / 64, LONG_ROUNDS, 1.5)


def openssl_rsa(rig: Rig, table: Table) -> None:
    for bits in (2048, 4096):
        for count in sorted({1, CORES}):
            speed = ["openssl", "speed", "-mr", "-elapsed", "-seconds", "1",
                     *(["-multi", str(count)] if count > 1 else []), f"rsa{bits}"]
            case = ("--algorithms=rsa-pkcs1", "--operations=decrypt", f"--key_bits={bits}")
            compare(table, f"OpenSSL RSA-{bits} decryption, {count} user(s), beside "
                    f"`openssl speed{' -multi' if count > 1 else ''}`",
                    users(rig, "openssl", count, 1, *case),
                    lambda: number_in(r"^\+F2:\d+:\d+:([\d.]+)", rig.output(*speed)),
                    RSA_ROUNDS, 0.97)


def softhsm_gcm(rig: Rig, table: Table) -> None:
    compare(table, "SoftHSM AES-GCM, one user, beside a bare loop",
            users(rig, rig.token(), 1, SHORT_SECONDS, *AES_GCM),
            lambda: float(rig.output(rig.bare_loop, str(SHORT_SECONDS), SOFTHSM, PIN)),
            SHORT_ROUNDS, 0.98)


def softhsm_rsa(rig: Rig, table: Table) -> None:
    if shutil.which("ods-hsmspeed") is None:
        table.add("SoftHSM RSA-2048 signing", "not measured: install libhsm-bin", "", False)
        return
    configuration = rig.folder / "conf.xml"
    configuration.write_text(
        f'<Configuration><RepositoryList><Repository name="bench"><Module>{SOFTHSM}</Module>'
        f"<TokenLabel>bench</TokenLabel><PIN>{PIN}</PIN></Repository></RepositoryList>"
        "</Configuration>")
    # ods-hsmspeed signs with a token object, so we do too.
    case = ("--algorithms=rsa-pkcs1-sign", "--operations=sign", "--key_bits=2048",
            "--key_storage=token")
    for count in sorted({1, CORES}):
        speed = f"ods-hsmspeed -c {configuration} -r bench -i 400 -s 2048 -t {count}".split()
        compare(table, f"SoftHSM RSA-2048 signing, {count} worker(s), beside `ods-hsmspeed`",
                users(rig, rig.token(), count, 0.5, *case),
                lambda: number_in(r"([\d.]+) sig/s", rig.output(*speed)), RSA_ROUNDS, 0.99)


def engine(rig: Rig, table: Table) -> None:
    floor = median(1e9 / users(rig, "null", 1, 0.2, *AES_GCM)() for _ in range(LONG_ROUNDS))
    table.add("`null`, one user", f"{floor:.1f} ns a request", "50 ns or less", floor <= 50)
    per_core = users(rig, "openssl", CORES, SHORT_SECONDS, *AES_GCM)
    bursts = ("openssl", "--concurrency=1000", f"--duration={SHORT_SECONDS}s", *AES_GCM)
    compare(table, "OpenSSL AES-GCM, bursts of 1000, beside one user per core",
            lambda: float(rig.row(*bursts)["items_per_second"]), per_core, SHORT_ROUNDS, 0.8)
    compare(table, "OpenSSL AES-GCM, 1000 users, beside one user per core",
            users(rig, "openssl", 1000, SHORT_SECONDS, *AES_GCM), per_core, SHORT_ROUNDS, 0.9)


def stolen_seconds() -> float:
    """How long a hypervisor has kept each core waiting, on average."""
    ticks = int(Path("/proc/stat").read_text().split()[8])
    return ticks / os.sysconf("SC_CLK_TCK") / os.sysconf("SC_NPROCESSORS_ONLN")


def blocking_burst(rig: Rig, table: Table) -> None:
    def ours() -> float:
        return float(rig.row("null", "--added_rtt=25ms", "--concurrency=1000", "--duration=500ms",
                             *AES_GCM)["real_time"]) / 1000

    def bare() -> float:
        return 1000 / float(rig.output(rig.bare_loop, "0.5", "burst", "1000", "25"))

    ratio, mine, other = paired(ours, bare, BURST_ROUNDS)
    table.add("`null` with 25 ms added, a burst of 1000, beside bare threads",
              f"{ratio:.3f} ({mine:.1f} ms beside {other:.1f} ms)", "1.05 or less", ratio <= 1.05)


def waking(rig: Rig, table: Table) -> None:
    for rate, limit in ((17_000, 250), (50_000, 1000)):
        start, stolen_before = time.monotonic(), stolen_seconds()
        rows = [rig.row("null", "--added_rtt=2ms", "--load=rate", f"--rate={rate}",
                        "--duration=1s", *AES_GCM) for _ in range(LONG_ROUNDS)]
        # Above 1%, it sets the p99.
        stolen = (stolen_seconds() - stolen_before) / (time.monotonic() - start)
        error = median(abs(row["items_per_second"] / rate - 1) for row in rows)
        lag = median(row["start_lag_p99_us"] for row in rows)
        table.add(f"`null` with 2 ms added, {rate:,}/s offered",
                  f"rate off by {error:.3%}, p99 start lag {lag:.0f} µs, "
                  f"{stolen:.1%} of the time stolen",
                  f"0.5%, {limit} µs", error <= 0.005 and lag < limit)


def memory(rig: Rig, table: Table) -> None:
    def peak(seconds: float, *load: str) -> float:
        _, runners = rig.watch("null", "--added_rtt=25ms", f"--duration={seconds}s",
                               "--warmup=200ms", *AES_GCM, *load, every=0.05)
        return max(look.peak_mb for look in runners)

    thousand = ("--load=users", "--concurrency=1000")
    for measure, used, limit in (
            ("1000 workers", peak(1, *thousand), 50),
            ("1000 workers under `rate`", peak(1, "--load=rate", "--rate=17000"), 50),
            ("1,000,000 users", peak(1, "--load=users", "--concurrency=1000000"), 100)):
        table.add(f"Runner memory, {measure}", f"{used:.1f} MB", f"{limit} MB", used <= limit)
    # Both are too brief for a timeline, which has its own cost.
    short, long = peak(0.4, *thousand), peak(4, *thousand)
    table.add("Runner memory, ten times the duration", f"{long:.1f} MB beside {short:.1f} MB",
              "flat", long <= 1.02 * short)


def short_bursts(rig: Rig, table: Table) -> None:
    rows = {row["name"]: row for row in rig.run(*AES_GCM)["benchmarks"]}
    for size, limit in ((1, 1), (1000, 500)):
        micros = rows[f"openssl/aes-gcm/encrypt/bits:256/bytes:64/burst:{size}"]["real_time"]
        table.add(f"An OpenSSL AES-256-GCM burst of {size}, in turns with SoftHSM",
                  f"{micros:.3g} µs", f"under {limit} µs", micros < limit)


def main() -> int:
    with rig_from_arguments() as rig:
        table = Table()
        for measure in (openssl_gcm, openssl_rsa, softhsm_gcm, softhsm_rsa, engine,
                        blocking_burst, waking, memory, short_bursts):
            if rig.wants(measure.__name__):
                measure(rig, table)
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
