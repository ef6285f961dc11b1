import pytest

from p11bench_report.references.claims import ClaimCheck, check_claims, claim_label, share_text
from p11bench_report.page.document import Table
from p11bench_report.inputs import InputError
from p11bench_report.results.model import Estimate
from p11bench_report.references.reader import read_reference
from p11bench_report.page.sections.claims import claims
from synthetic import (absence, capacity, in_turns, repeated, results, row, saturation, users_row,
                       warning)

HEADER = "algorithm,operation,key_bits,throughput_per_s\n"
AES = HEADER + "AES-GCM,Encrypt,256,1000\n"
SLOW = {"service_mean_us": 2000}


@pytest.fixture
def sheet(tmp_path):
    def write(text):
        (tmp_path / "sheet.csv").write_text(text)
        return tmp_path / "sheet.csv"
    return write


@pytest.fixture
def checks(study, sheet):
    return lambda rows, text=AES: check_claims(study(rows, references=[sheet(text)]).results)


def plateau(rate=620, source="hsm", extra=None, **fields):
    """A sweep, and peak runs whose last load adds nothing, so that the source was saturated."""
    return [row(source, rate / 4, load="users", extra=extra, **fields),
            *saturation(source, rate, most=10, extra=extra, **fields)]


def table_rows(section):
    return [dict(zip(table.headings, cells)) for table in section.blocks
            if isinstance(table, Table) for band in table.bands for cells in band.rows]


def test_share_of_the_claim_leaves_openssl_out(checks):
    (check,) = checks(plateau(900_000, "openssl") + plateau())
    assert (check.source.name, check.point.case.level, check.doubt) == ("hsm", 10, "")
    assert (claim_label(check.claim), share_text(check)) == ("aes-gcm encrypt, 256-bit",
                                                             "62% of the claim")


def test_openssl_stands_in_when_alone(checks):
    (check,) = checks(plateau(2500, "openssl", {"computes_on_client": True}))
    assert check.doubt == "the work was computed on the client, not by a device"
    assert share_text(check) == "250% of the claim"


def test_only_the_plain_case_counts(checks):
    others = [plateau(990, payload_bytes=1024), plateau(980, batch=10),
              plateau(970, added_rtt_us=100), plateau(960, key_storage="token"),
              plateau(950, key_bits=128), plateau(940, operation="decrypt")]
    (check,) = checks(plateau() + sum(others, []))
    assert check.share.value == 0.62


def test_a_named_payload_is_the_one_compared(checks):
    text = HEADER.replace("\n", ",payload_bytes\n") + 'aes-gcm,encrypt,256,1000,"1,024"\n'
    (check,) = checks(plateau() + plateau(300, payload_bytes=1024), text)
    assert share_text(check) == "30% of the claim"


@pytest.mark.parametrize("rows, doubt", [
    (plateau()[:1] + saturation(most=4), "no load was shown to fill the source"),
    ([row(rate=620, load="users")], "no load was shown to fill the source"),
    (plateau()[:1] + saturation(shared=2), "its library limits each process"),
    ([row(rate=620, load="rate", offered_rate=620)], "the load set the pace"),
    (plateau(extra=warning("client-saturated")), "the client was saturated"),
    # With a longer queue, even a busy client would keep the device full.
    (plateau()[:1] + saturation(most=6, extra=warning("client-busy")), "the client was busy"),
    (plateau(extra=warning("max-rate") | {"rate_limit": 620}), "--max_rate set the pace"),
    (plateau()[:1] + saturation(most=4, extra={"workers_limited_by": "option"}),
     "the client had fewer workers than requests"),
    (plateau(payload_bytes=10**6),
     "the sheet names no payload, and the smallest measured was 1 MB"),
])
def test_a_lower_bound_is_not_held_against_the_vendor(checks, rows, doubt):
    (check,) = checks(rows)
    assert (check.doubt, share_text(check)) == (doubt, "at least 62% of the claim")


@pytest.mark.parametrize("rows, remedy", [
    # A thread needs 100 ms for a request.
    (saturation(peak=2000, threads=200, most=32), "The claim would need at least 100 threads."),
    (saturation(peak=2000, threads=200, most=128), ""), (saturation(), ""),
    (saturation(shared=2),
     "Spread the load over more processes, or give the library more connections.")])
def test_what_it_would_take_to_reach_the_claim(content, sheet, rows, remedy):
    made = content([row(rate=10), *rows], references=[sheet(AES)])
    assert made.rows("Datasheet")[0]["Against the claim"].note == remedy
    assert made.details[0].endswith(remedy)


def test_a_burst_is_no_bound_and_yields_to_what_is_sustained(checks):
    (check,) = checks([row(rate=620, concurrency=10)])
    assert (share_text(check), check.doubt, check.is_lower_bound) == (
        "62% of the claim in bursts", "it was not shown to last", False)
    (check,) = checks([row(rate=1900, concurrency=10), row(rate=620, load="users", workload="w")])
    assert share_text(check) == "at least 62% of the claim"


def test_a_shortfall_is_not_the_device_s_until_the_library_is_ruled_out(checks):
    (check,) = checks([row(), *saturation(shared=None)])
    assert share_text(check) == "62% of the claim" and "may be the library's" in check.doubt


def test_a_lower_bound_is_neither_the_worst_nor_the_best(content, sheet):
    made = content([*plateau(900), row(rate=300, load="users", operation="decrypt")],
                   references=[sheet(AES + "aes-gcm,decrypt,256,1000\n")])
    assert made.headlines[0] == "hsm reaches at least 30% of one claim, and 90% of another."
    assert [dot.is_lower_bound for dot in made.chart.dots] == [False, True]


@pytest.mark.parametrize("limited_by, doubt", [
    ("latency", "the limit on latency held the capacity back"), ("throughput", "")])
def test_a_search_gives_its_confirmed_capacity(checks, limited_by, doubt):
    rows = [users_row("hsm", 4000, 64, extra={"search": "step"}),
            users_row("hsm", 8000, 48, extra={"search": "confirm"})]
    (check,) = checks(results(rows, capacities=[capacity(500, extra={"limited_by": limited_by})]))
    assert (check.share.value, check.doubt) == (0.5, doubt)


def test_intervals_come_from_repetitions_or_turns(checks):
    (check,) = checks(repeated([610, 620, 630], load="users", extra=SLOW))
    assert check.share.interval == pytest.approx((0.5950, 0.6460), abs=0.001)
    assert share_text(check) == "at least 59% of the claim"
    (check,) = checks([in_turns("hsm", [1990, 2010, 1995, 2005, 2000, 2000], extra=SLOW)])
    assert check.share.interval == pytest.approx((0.4975, 0.5025), abs=0.0005)


@pytest.mark.parametrize("share, text", [
    (Estimate(0.997), "99%"), (Estimate(1.0), "100%"), (Estimate(0.00432), "0.4%"),
    (Estimate(0), "0%"), (Estimate(123.45), "12,000%"), (Estimate(0.62, (0.61, 0.63)), "62%"),
    (Estimate(0.62, (0.553, 0.691)), "55% to 70%")])
def test_a_share_has_the_digits_that_it_earned(share, text):
    assert share_text(ClaimCheck(None, None, share, "")) == f"{text} of the claim"


@pytest.mark.parametrize("line, fields", [
    ("SHA-256,Digest,,1000", {"algorithm": "sha256", "operation": "digest", "key_bits": 0}),
    ("sha256,hash,0,1000", {"algorithm": "sha256", "operation": "digest", "key_bits": 0}),
    ("ECDSA,Sign,P-256,1000", {"algorithm": "ecdsa", "operation": "sign",
                               "parameter_set": "P-256"}),
    ("ecdsa,signing,256,1000", {"algorithm": "ecdsa", "operation": "sign",
                                "parameter_set": "P-256"}),
    ("ML-KEM,encapsulate,768,1000", {"algorithm": "ml-kem", "operation": "encapsulate",
                                     "key_bits": 0, "parameter_set": "ML-KEM-768"}),
    ('RSA PKCS1,sign,"2,048",1000', {"algorithm": "rsa-pkcs1-sign", "operation": "sign",
                                     "key_bits": 2048}),
    ("HMAC-SHA-256,sign,n/a,1000", {"algorithm": "hmac-sha256", "operation": "sign"}),
])
def test_names_as_people_type_them(checks, line, fields):
    (check,) = checks(plateau(**fields), HEADER + line)
    assert share_text(check) == "62% of the claim"


@pytest.mark.parametrize("text, rates", [
    (HEADER + 'a,sign,1,"20,000"\nb,sign,1,"1,234"\n', [20_000, 1234]),
    (HEADER + "a,sign,1,20,000\nb,sign,1,1,234,567\nc,sign,1,0.5\n", [20_000, 1_234_567, 0.5]),
    (HEADER.replace("\n", ",payload_bytes\n") + "a,sign,1,20,000\nb,sign,1,20,256\n", [20_000, 20]),
    (HEADER.replace(",", ";") + "a;sign;1;20.000\nb;sign;1;1.234\n", [20_000, 1234]),
    (HEADER.replace(",", ";") + "a;sign;1;20,000\n", [20_000]),
    (HEADER.replace(",", ";") + "a;sign;1;20.000\nb;sign;1;2,5\n", [20_000, 2.5]),
])
def test_thousands(sheet, text, rates):
    assert [claim.throughput for claim in read_reference(sheet(text)).claims] == rates


@pytest.mark.parametrize("text, message", [
    (HEADER + "a,sign,1,0\n", "line 2: throughput_per_s must be above zero"),
    (HEADER + "a,sign,1,20k\n", "line 2: throughput_per_s is '20k'"),
    (HEADER + "a,sign,big,5\n", "line 2: key_bits is 'big'"),
    (HEADER + "a,sign,1,5\nA,Sign,1,6\n", "line 3: line 2 has other figures"),
    (HEADER.replace(",", ";") + "a;sign;1;1,234\n", "line 2: .*could be 1.234 or 1234"),
    ("algorithm,operation,throughput_per_s\n", "line 1 lacks key_bits"),
])
def test_bad_sheets(sheet, text, message):
    with pytest.raises(InputError, match=message):
        read_reference(sheet(text))


def test_no_line_is_dropped_and_each_absence_is_explained(study, sheet):
    measured = results(plateau() + plateau(algorithm="aes-cbc") + plateau(algorithm="aes-ctr",
                                                                          batch=10),
                       skipped=[absence("CKR_MECHANISM_INVALID", algorithm="aes-ecb")],
                       failed=[absence("wrong bytes: x", algorithm="aes-cbc", key_bits=128)])
    text = AES + "".join(f"{line},5\n" for line in (
        "aes-gcm,encrypt,128", "RSA,sign,2048", "aes-ecb,encrypt,256", "aes-cbc,encrypt,256",
        "aes-ctr,encrypt,256"))
    rows = table_rows(claims(study(measured, references=[sheet(text)])))
    assert [(each["Measured"].text, each["Measured"].note) for each in rows] == [
        ("620/s", "10 users, 64 B, session keys"),
        ("not measured", "measured instead: aes-gcm encrypt, 256-bit, 64 B"),
        ("not measured", "measured instead: aes-gcm"),
        ("not measured", "skipped: CKR_MECHANISM_INVALID"),
        ("not measured", "it gave wrong bytes for this algorithm"),
        ("not measured", "it ran only in a mix, in batches, with a simulated delay or as search "
                         "steps")]
    assert rows[0]["Against the claim"].text == "62% of the claim"


def test_a_sheet_alone_is_only_listed(study, sheet):
    section = claims(study(references=[sheet(AES)]))
    assert section.blocks[0].text.startswith("No results file was given")
    assert [list(each) for each in table_rows(section)] == [["Claim", "Claimed"]]
