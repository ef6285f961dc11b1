"""Invented results in the documented format. No figure here is a measurement."""

import json
import math
from collections import Counter
from datetime import datetime, timedelta
from itertools import product

MATRIX = [("aes-gcm", ("encrypt", "decrypt"), (128, 256), 64),
          ("rsa-oaep", ("encrypt", "decrypt"), (2048, 4096), 32),
          ("rsa-pkcs1", ("encrypt", "decrypt"), (2048, 4096), 32),
          ("rsa-aes-wrap", ("wrap", "unwrap"), (2048, 4096), 32)]
PEAK_RUNS = ("peak-step", "peak", "two-processes", "beside")
PERCENTILES = {"p50": 500, "p90": 900, "p95": 950, "p99": 990, "p999": 999}


def histogram(samples):
    counts = Counter()
    for sample, count in Counter(samples).items():
        width = 2.0 ** (math.floor(math.log2(sample)) - 6)
        low = sample // width * width
        counts[low, low + width] += count
    return [[low, high, count] for (low, high), count in sorted(counts.items())]


def identity(source="hsm", **fields):
    case = {"source": source, "algorithm": "aes-gcm", "operation": "encrypt", "key_bits": 256,
            "payload_bytes": 64, "load": "burst", "concurrency": 1}
    if source != "openssl":
        case |= {"key_storage": "session", "key_lookup": "once"}
    case |= fields
    chosen_hash = case.pop("hash", None)
    name = "/".join(str(value) for _, value in sorted(case.items()))
    return {"name": name + (f"/hash:{chosen_hash}" if chosen_hash else ""), **case}


def row(source="hsm", rate=1000.0, latencies=None, time_us=None, extra=None, **fields):
    """`fields` are identity fields; `extra` sets any other."""
    case = identity(source, **fields)
    samples = sorted(latencies or [case["concurrency"] / rate * 1e6] * 100)
    mean = sum(samples) / len(samples)
    made = {
        **case, "run_name": case["name"], "run_type": "iteration", "repetitions": 1,
        "repetition_index": 0, "iterations": len(samples), "time_unit": "us",
        "real_time": time_us or mean, "cpu_time": 1.0, "variant": {}, "ranks": 1,
        "requests": len(samples), "window_us": len(samples) / rate * 1e6, "items_per_second": rate,
        "bytes_per_second": rate * case["payload_bytes"], "errors": 0, "window_errors": 0,
        "workers": case["concurrency"], "peak_in_flight": case["concurrency"],
        "latency_min_us": samples[0], "latency_mean_us": mean, "latency_max_us": samples[-1],
        "service_mean_us": mean,
        "latency_histogram": histogram(samples), "verified": "openssl", "warnings": [],
    }
    for name, per_mille in PERCENTILES.items():
        if len(samples) * (1000 - per_mille) >= 1000:
            made[f"latency_{name}_us"] = samples[-(-len(samples) * per_mille // 1000) - 1]
    made |= extra or {}
    if made.get("search") not in (None, "confirm"):
        made["name"] += f"/{made['search']}" + (f":{made['beside']}" if "beside" in made else "")
    return made


def repeated(rates, **fields):
    return [row(rate=rate, **fields) | {"repetition_index": index, "repetitions": len(rates)}
            for index, rate in enumerate(rates)]


def in_turns(source, times_us, turn_set=1, extra=None, **fields):
    """Bursts of one, in a batch of 20 for each mean time in `times_us`."""
    batches = [[time * (0.81 + index / 50) for index in range(20)] for time in times_us]
    made = row(source, 1e6 * len(times_us) / sum(times_us), sum(batches, []), extra=extra, **fields)
    limits = [made.get(f"latency_{name}_us", math.inf) for name in PERCENTILES]
    return made | {"turns": len(times_us), "turn_set": turn_set, "turn_batches": [
        [20, 20 * mean, mean, *(sum(time > limit for time in batch) for limit in limits)]
        for mean, batch in zip(times_us, batches)]}


def warning(code):
    return {"warnings": [{"code": code, "message": f"An invented {code} warning, and its remedy."}]}


def absence(reason, source="hsm", **fields):
    return {**identity(source, **fields), "reason": reason}


def capacity(rate, source="hsm", slo="p90:250ms", extra=None, **fields):
    entry = identity(source, **{"load": "users"} | fields)
    del entry["concurrency"]
    entry |= {"slo": slo, "met": rate is not None, "searched": True, "limited_by": "latency"}
    if rate is not None:
        entry |= {"items_per_second": rate, "max_concurrency": 48}
    return entry | (extra or {})


def moment(seconds):
    """The fields that place an event so long after the window's opening."""
    time = datetime(2000, 1, 1, 9, 43, 25, 123456) + timedelta(seconds=seconds)
    return {"started_at": f"{time:%Y-%m-%dT%H:%M:%S.%f}Z", "at_us": seconds * 1e6}


def outage(at_s=10, length_s=3, **fields):
    return moment(at_s) | {"length_us": length_s * 1e6, "delayed_requests": round(500 * length_s),
                           "failed_requests": 0} | fields


def level_change(at_s=20, figure="items_per_second", before=500, after=300):
    return moment(at_s) | {"figure": figure, "before": before, "after": after}


def timeline(seconds=30, outages=(), errors=0):
    """500 requests a second. In each second of an outage `errors` fail, and the rest wait."""
    steps, waiting = [], 0
    for second in range(seconds):
        step = {"at_us": second * 1e6, "length_us": 1e6, "requests": 0, "errors": 0}
        if any(0 <= step["at_us"] - each["at_us"] < each["length_us"] for each in outages):
            step["errors"] = errors
            waiting += 500 - errors
        else:
            step |= {"requests": 500 + waiting, "latency_p50_us": 900 + 700 * waiting,
                     "latency_p99_us": 1500 + 1900 * waiting + 90 * (second % 3),
                     "latency_max_us": 2500 + 2000 * waiting + 400 * (second % 5)}
            waiting = 0
        steps.append(step)
    return {"started_at": moment(0)["started_at"], "window_us": seconds * 1e6, "timeline": steps,
            "outages": list(outages)}


STEADY_RATE = {"load": "rate", "offered_rate": 500, "arrivals": "uniform", "concurrency": 1000}


def timed_row(source="hsm", seconds=30, outages=(), errors=0, extra=None, **fields):
    return row(source, 500, spread(900), extra=timeline(seconds, outages, errors) | (extra or {}),
               **STEADY_RATE | fields)


def partial(reason, source="hsm", seconds=9, outages=(), errors=0, **fields):
    made = timeline(seconds, outages, errors)
    requests, failed = (sum(step[count] for step in made["timeline"])
                        for count in ("requests", "errors"))
    return identity(source, **STEADY_RATE | fields) | made | {
        "reason": reason, "repetition_index": 0, "variant": {}, "verified": "openssl",
        "requests": requests, "items_per_second": requests / seconds, "window_errors": failed,
        "errors_by_code": {"C_Encrypt: CKR_DEVICE_ERROR": failed} if failed else {}}


def results(rows, skipped=(), failed=(), capacities=(), partials=(), **context):
    names = dict.fromkeys(entry["source"]
                          for entry in (*rows, *skipped, *failed, *capacities, *partials))
    sources = [{"name": name, "kind": "openssl", "spec": name, "library": "Synthetic libcrypto"}
               if name == "openssl" else
               {"name": name, "kind": "pkcs11", "spec": "pkcs11:token=synthetic", "token": name,
                "firmware": "0.0", "transport": "ntls", "hardware": False} for name in names]
    return {
        "context": {"date": "2000-01-01T00:00:00+00:00", "host_name": "synthetic", "num_cpus": 2,
                    "cpu_model": "Synthetic test data, not a measurement", "usable_cores": 2,
                    "p11bench_version": "0", "p11bench_schema": 1, "complete": True,
                    "command": "p11bench --synthetic", "sources": sources, **context},
        "benchmarks": [each for each in rows if each.get("search") not in PEAK_RUNS],
        "skipped": list(skipped), "failed": list(failed), "capacity": list(capacities),
    } | {key: list(entries) for key, entries in (("partial", partials), ("peak_runs", [
        each for each in rows if each.get("search") in PEAK_RUNS])) if entries}


def save(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def spread(mean_us, count=1000):
    """Latencies with a tail."""
    return [mean_us * (0.8 - 0.2 * math.log((index + 0.5) / count)) for index in range(count)]


def burst_row(source, call_us, size, **fields):
    time_us = call_us * (1 + (size - 1) / 1.9)
    return row(source, size / time_us * 1e6, spread(time_us / 2), time_us, concurrency=size,
               **fields)


def users_row(source, call_us, users, engines=4, **fields):
    latency_us = call_us * max(1, users / engines)
    return row(source, users / (latency_us + fields.get("think_us", 0)) * 1e6, spread(latency_us),
               load="users", concurrency=users, **fields)


def peak_run(source, role, users, rate, extra=None, **fields):
    latency_us = users / rate * 1e6
    return row(source, rate, [latency_us] * 1000, load="users", concurrency=users, **fields,
               extra={"search": role, "service_mean_us": latency_us} | (extra or {}))


def saturation(source="hsm", peak=620, threads=4, most=16, shared=1, extra=None, **fields):
    """The peak runs of a source that so many `threads` fill, of which `most` were allowed.

    If it levels off, two processes get `shared` times as much, unless that is None.
    """
    def run(role, users, factor=1):
        return peak_run(source, role, users, factor * peak * min(1, users / threads), extra,
                        **fields)

    return [*(run("peak-step", users) for users in sorted({1, min(threads, most), most})),
            run("peak", most),
            *([run("two-processes", most, shared)] if shared and most > threads else [])]


def matrix(algorithms=MATRIX, **fields):
    """The shape of the default run."""
    rows = []
    for algorithm, operations, sizes, payload in algorithms:
        for bits, operation, size, source in product(sizes, operations, (1, 10, 50, 100, 500, 1000),
                                                     ("openssl", "hsm")):
            call_us = 0.3 if bits < 1024 else bits / 100 * (1 + 20 * (operation == operations[1]))
            is_hsm = source == "hsm"
            extra = warning("client-saturated") if is_hsm and size >= 500 else {}
            if algorithm == "rsa-aes-wrap":
                extra["variant"] = {"wrap": "composed" if is_hsm else "native", "oaep_hash": "sha1"}
            rows.append(burst_row(source, call_us * 2 + 9 if is_hsm else call_us, size, extra=extra,
                                  algorithm=algorithm, operation=operation, key_bits=bits,
                                  payload_bytes=payload, **fields))
    return rows


def every_kind():
    """A little of each suite, load and mishap."""
    pair = {"openssl": 1, "hsm": 7}
    rows = matrix(MATRIX[3:])[:24]
    for source, cost in pair.items():
        rows += [burst_row(source, cost + size / 900, 1, algorithm="aes-cbc", payload_bytes=size)
                 for size in (16, 1024, 16384, 10**6)]
        rows += [burst_row(source, 40 * cost, 1, algorithm="ecdsa", operation=operation,
                           parameter_set=curve, key_bits=int(curve[2:]), payload_bytes=32)
                 for curve in ("P-256", "P-384") for operation in ("sign", "verify")]
        rows.append(burst_row(source, 9e4 * cost, 1, algorithm="rsa-keygen", operation="generate",
                              key_bits=2048, payload_bytes=0))
        rows += repeated([rate / cost for rate in (1180, 1200, 1190)], source=source,
                         algorithm="envelope", documents=10, fields=10, payload_bytes=10)
        rows += [row(source, min(rate, 7000 / cost), spread(900 * cost + rate * cost ** 3),
                     load="rate", algorithm="hmac-sha256", operation="sign", concurrency=1000,
                     offered_rate=rate, arrivals="poisson",
                     extra={"unfinished": 90 * (rate > 7000 / cost)}) for rate in (100, 2000)]
    rows += [burst_row("openssl", 30, 1, algorithm="ml-kem", operation="encapsulate", key_bits=0,
                       payload_bytes=0, parameter_set="ML-KEM-768")]
    rows += [users_row("hsm", 900 * cost, users, algorithm="key-lifecycle", operation=operation,
                       payload_bytes=0, population=1000)
             for users in (10, 30) for operation, cost in
             {"all": 3, "list": 9, "create": 2, "get": 1, "rename": 1, "delete": 2}.items()]
    rows += [users_row("hsm", 2000 + delay, users, 16, **{"added_rtt_us": delay} if delay else {})
             for delay in (0, 5000, 25000) for users in (1, 10, 50)]
    xks = {"workload": "xks", "payload_bytes": 12, "aad_bytes": 33}
    rows += [users_row("hsm", 16000, users, extra={"search": "step"}, **xks)
             for users in (1, 8, 64, 56)]
    rows += [users_row("hsm", 16000, 48, extra={"search": "confirm"}, **xks)]
    rows[-6] |= {"errors": 3, "errors_by_code": {"C_Encrypt: CKR_DEVICE_ERROR": 3}}
    return results(
        rows, complete=False,
        skipped=[absence("CKR_MECHANISM_INVALID", algorithm="ml-kem", operation="encapsulate",
                         key_bits=0, payload_bytes=0, parameter_set="ML-KEM-768")],
        failed=[absence("wrong bytes", algorithm="rsa-aes-wrap", operation="wrap", key_bits=4096,
                        payload_bytes=32)],
        capacities=[capacity(250.0, **xks, extra={
            "required_rate": 1800, "required_rate_met": False, "per_person_rate": 0.1,
            "people_supported": 2500})])


def mishaps():
    """A failover with throttling after it, and a case that hung before any request succeeded."""
    lost = outage(10, 3, failed_requests=24, recovery_us=3.4e6, reconnects=1, setup_us=41000,
                  cause="C_Encrypt: CKR_DEVICE_REMOVED")
    return results(
        [timed_row(outages=[lost], errors=8, extra=warning("outage") | {
            "level_changes": [level_change()], "reconnects": 1, "lost_requests": 24,
            "recovery_us": 3.4e6})],
        partials=[partial("no answer", outages=[outage(0, 9, ongoing=True)], key_bits=128)])


def on_ranks(rank_rates):
    count = len(rank_rates)
    extra = {"ranks": count} | ({"rank_items_per_second": rank_rates} if count > 1 else {})
    return results([row(rate=sum(rank_rates), load="users", concurrency=25 * count, extra=extra)],
                   ranks=count, hosts=[f"client-{rank}" for rank in range(count)])
