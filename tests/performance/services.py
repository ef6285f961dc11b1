"""Services on loopback: accuracy on one of known speed, our cost beside wrk, and many connections.

It needs wrk, and P11BENCH_VAULT to name Vault's program.
"""

import base64
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig import AES_GCM, Json, Rig, Table, rig_from_arguments

SHARED_CORES = "--allow_busy_client"


@contextmanager
def server(rig: Rig, kind: str, *speed: str) -> Iterator[Json]:
    folder = rig.folder / f"{kind}-{time.monotonic_ns()}"
    with subprocess.Popen([sys.executable, "-B", "-m", "servers", kind, folder, *speed], text=True,
                          cwd=Path(__file__).parents[1] / "e2e", stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdout
        facts: Json = json.loads(process.stdout.readline())
        rig.environment |= facts["environment"]
        yield facts


def known_speed(rig: Rig, table: Table) -> None:
    for kind in ("xks", "kacls"):
        with server(rig, kind, "4", "20") as facts:
            rows = [rig.row(*AES_GCM, "--payload=32", "--load=users", "--concurrency=50",
                            "--duration=10s", SHARED_CORES, facts["source"]) for _ in range(3)]
        for what, field, truth, unit in (("Throughput", "items_per_second", 200, 1),
                                         ("Mean latency in ms", "latency_mean_us", 250, 1000)):
            found = [row[field] / unit for row in rows]
            table.add(f"{what} of 50 users on {kind}, 4 engines of 20 ms",
                      f"{min(found):.1f} to {max(found):.1f}", f"{truth} within 2%",
                      all(abs(each / truth - 1) <= 0.02 for each in found))


def wrk_command(rig: Rig, facts: Json) -> list[str]:
    """The request that p11bench sends. Vault's time grows with the length of the key's name."""
    origin = f"https://127.0.0.1:{facts['port']}/v1/transit"
    name = "p11bench-000000-00000-0000-0x1"
    headers = [f"-HX-Vault-Token: {facts['environment']['VAULT_TOKEN']}",
               "-HContent-Type: application/json", "-HUser-Agent: p11bench"]
    rig.output("curl", "--fail", "--noproxy", "*", "--cacert", facts["source"].partition("ca=")[2],
               *headers, "-d", "{}", f"{origin}/keys/{name}")
    body = json.dumps({"plaintext": base64.b64encode(os.urandom(64)).decode(),
                       "type": "never-create"}, separators=(",", ":"))
    script = rig.folder / "post.lua"
    script.write_text(f"wrk.method = 'POST'\nwrk.body = '{body}'\n")
    return ["wrk", "-t1", "-d3s", "-s", str(script), *headers, f"{origin}/encrypt/{name}"]


def pairs_with_wrk(rig: Rig, table: Table, facts: Json, where: str) -> None:
    """In short pairs, since the machine's speed wanders."""
    wrk = wrk_command(rig, facts)
    for users in (1, 10, 100):
        rates, rows = [], []
        for _ in range(9):
            text = rig.output(*wrk, f"-c{users}")
            if "Non-2xx" in text or not (rate := re.search(r"Requests/sec: *(\S+)", text)):
                sys.exit(text)
            rates.append(float(rate[1]))
            rows.append(rig.row(*AES_GCM, "--load=users", f"--concurrency={users}",
                                "--duration=3s", "--warmup=0", SHARED_CORES, facts["source"]))
        ratios = [row["items_per_second"] / rate for row, rate in zip(rows, rates)]
        ratio = statistics.median(ratios)
        table.add(f"Vault {where}, {users} connection(s), beside wrk at "
                  f"{statistics.median(rates):.0f}/s",
                  f"{ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f}), "
                  f"{statistics.median(row['cpu_time'] for row in rows):.0f} us of CPU a request",
                  "0.9 or more, every reply checked",
                  ratio >= 0.9 and all(row["checked_outputs"] == row["requests"] for row in rows))


def beside_wrk(rig: Rig, table: Table) -> None:
    """A client that shares Vault's cores takes its CPU time from Vault, so both ways are run."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    with server(rig, "transit") as facts:
        os.sched_setaffinity(0, {max(cores)})
        pairs_with_wrk(rig, table, facts, "on a core of its own")
    os.sched_setaffinity(0, cores)
    with server(rig, "transit") as facts:
        pairs_with_wrk(rig, table, facts, "on the client's cores")


def batches(rig: Rig, table: Table) -> None:
    """The client's CPU time, checks included, bounds how much of a latency is its own."""
    with server(rig, "transit") as facts:
        for items in (1, 100, 1000):
            row = rig.row(*AES_GCM, "--load=users", "--concurrency=1", f"--batch={items}",
                          "--duration=5s", SHARED_CORES, facts["source"])
            table.add(f"A batch of {items} on Vault", f"{row['latency_mean_us']:.0f} us, with "
                      f"{row['cpu_time']:.0f} us of the client's CPU", "Under half",
                      row["cpu_time"] < row["latency_mean_us"] / 2)


def many_connections(rig: Rig, table: Table) -> None:
    """All of the run but its one burst counts as getting ready, and so does cleaning up."""
    for kind in ("transit", "xks", "kmip"):
        with server(rig, kind) as facts:
            start = time.monotonic()
            _, runner = rig.watch(*AES_GCM, "--concurrency=1000", "--benchmark_min_time=1x",
                                  "--warmup=0", SHARED_CORES, facts["source"], every=0.05)
            (row,) = rig.results()["benchmarks"]
            ready = time.monotonic() - start - row["window_us"] / 1e6
        peak = max(look.peak_mb for look in runner)
        table.add(f"1000 connections to {kind}", f"{ready:.1f} s, {peak:.0f} MB",
                  "10 s, 200 MB", ready <= 10 and peak < 200 and row["reconnections"] == 0)


def main() -> int:
    table = Table()
    with rig_from_arguments() as rig:
        for measure in (known_speed, beside_wrk, batches, many_connections):
            if rig.wants(measure.__name__):
                measure(rig, table)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
