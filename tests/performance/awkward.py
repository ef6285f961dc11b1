"""p11bench against simulated devices that are awkward or lie. See docs/performance.md."""

import subprocess
import sys
import time

from accuracy import on_device
from rig import Rig, Table, rig_from_arguments

_SPOILT = (("aes-gcm", "encrypt", "C_Encrypt"), ("hmac-sha256", "sign", "C_Sign"),
           ("ecdsa", "sign", "C_Sign"), ("rsa-pkcs1-sign", "sign", "C_Sign"),
           ("rsa-pss", "sign", "C_Sign"), ("aes-kw", "wrap", "C_WrapKey"))


def late_answers(rig: Rig, table: Table) -> None:
    start = time.monotonic()
    # Without a state, a second process would get four engines of its own.
    device = f"engines=4;delay=C_Encrypt:10ms;late=7/300ms;state={rig.folder}"
    found = [on_device(rig, device, "--load=rate", "--slo=p90:100ms", "--search")["capacity"][0]
             for _ in range(10)]
    rates = sorted(each["max_rate"] for each in found)
    firm = sum(each.get("certainty") == "firm" for each in found)
    table.add("4 engines of 10 ms, 7% of answers 300 ms late: 10 searches at p90 of 100 ms",
              f"{', '.join(f'{rate:g}' for rate in rates)}; {firm} firm; "
              f"{(time.monotonic() - start) / 10:.0f} s each",
              "9 within 15% of 380/s", sum(abs(rate / 380 - 1) <= 0.15 for rate in rates) >= 9)


def spoilt_outputs(rig: Rig, table: Table) -> None:
    for algorithm, operation, call in _SPOILT:
        caught = 0
        for run in range(20):
            # The offset moves the bad outputs, and keeps them clear of the checks before timing.
            rig.environment["FAKE_HSM"] = f"fault={call}:corrupt:every=1000:after={run * 7}"
            subprocess.run(rig.command(
                rig.token(rig.fake_hsm), f"--algorithms={algorithm}", f"--operations={operation}",
                "--key_bits=256,2048", "--concurrency=50", "--warmup=0",
                f"--benchmark_min_time={105 if run % 4 else 400}x"),
                env=rig.environment, capture_output=True, check=False)
            results = rig.results()
            caught += not results["benchmarks"] and "wrong bytes" in results["failed"][0]["reason"]
        table.add(f"1 {algorithm} output in 1000 is wrong: runs with no figure", f"{caught} of 20",
                  "19 of 20", caught >= 19)


def unwrapping(rig: Rig, table: Table) -> None:
    rig.environment["FAKE_HSM"] = ("engines=4;delay=C_WrapKey:2ms;delay=C_UnwrapKey:2ms;"
                                   "delay=C_Encrypt:2ms")
    wrap, unwrap = rig.run(rig.token(rig.fake_hsm), "--algorithms=aes-kw", "--key_bits=256",
                           "--load=users", "--concurrency=32")["benchmarks"]
    ratio = unwrap["items_per_second"] / wrap["items_per_second"]
    table.add("As slow to unwrap as to wrap, 32 users: unwraps for each wrap", f"{ratio:.3f}",
              "1 within 10%", abs(ratio - 1) <= 0.1)


def main() -> int:
    with rig_from_arguments() as rig:
        table = Table()
        for measure in (late_answers, spoilt_outputs, unwrapping):
            if rig.wants(measure.__name__):
                measure(rig, table)
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
