import pytest
from hypothesis import given, strategies

from p11bench_report.inputs import InputError
from p11bench_report.references.reader import read_reference
from synthetic import MATRIX, matrix, row, saturation, users_row

HEADER = "series,users,throughput_per_s,latency_ms\n"
PLAIN = HEADER + "lab,5,160.425,38.2\nlab,1000,1185.5,270\n"
POINTS = [(5, 160.425, 38_200), (1000, 1185.5, 270_000)]


def read(folder, text, encoding="utf-8"):
    path = folder / "reference.csv"
    path.write_bytes(text.encode(encoding))
    return read_reference(path)


def test_thales_xks_by_the_strict_rule(run, published, read_csv, tmp_path):
    done = run("report", f"--reference={published / 'xks-p90.csv'}", "--slo", "P90: 250 ms",
               "--out", tmp_path)
    assert done.status == 0
    found = {row["series"]: row["items_per_second"] for row in read_csv(tmp_path / "capacity.csv")}
    assert len(found) == 13
    assert found["onprem-hsm-stc-16cpu"] == "876.075"
    assert found["onprem-hsm-ha-32cpu"] == "931.225"
    assert found["onprem-hsm-ha-16cpu"] == "836.7"
    assert found["onprem-software-4cpu"] == "284.85"


def test_thales_drive(study, published):
    found = study(references=[published / "drive.csv"], slo="p99:200ms").capacities
    assert [each.throughput for each in found] == [112.54, 198.03, 231.91, 459.62, 97.67]


def test_cosmian_bursts_stand_beside_ours(content, published):
    report = content(matrix(MATRIX[2:], workload="named"), references=[published / "burst.csv"])
    beside = [chart for chart in report.charts("Burst time") if len(chart.lines) == 3]
    assert len(beside) == 8
    wrap = next(chart for chart in beside if "rsa-aes-wrap wrap, 2048" in chart.subtitle)
    assert wrap.lines[2].points[0] == (1, 135.88)
    cautions = [cell.caution for title in report.sections for row in report.rows(title)
                if "Source" in row and row["Source"].text == "burst.csv" for cell in row.values()]
    assert cautions.count("measured elsewhere") >= 8


@pytest.mark.parametrize("baseline, headline", [
    (None, "In bursts against hsm, lab, as measured elsewhere, is about 2.0 times slower."),
    ("lab", "In bursts against lab, hsm is about 2.0 times faster.")])
def test_bursts_from_elsewhere_meet_our_bursts_and_not_our_peak(run, save, read_csv, tmp_path,
                                                                baseline, headline):
    (tmp_path / "lab.csv").write_text("series,algorithm,operation,key_bits,payload_bytes,requests,"
                                      "time_us\nlab,aes-gcm,encrypt,256,64,16,16000\n")
    done = run("report", save([row(rate=2000, concurrency=16), *saturation(peak=500)]),
               f"--reference={tmp_path / 'lab.csv'}", f"--out={tmp_path / 'out'}",
               *[f"--baseline={baseline}"] * bool(baseline))
    assert headline in done.err.splitlines()
    page = (tmp_path / "out" / "report.md").read_text("utf-8")
    assert "| 1,000/s in bursts" in page and "| 500/s (" in page and "the best bursts" in page
    assert [(each["series"], each["items_per_second"], each["ratio"])
            for each in read_csv(tmp_path / "out" / "peaks.csv")] == [("hsm", "500", "")]


def test_load_test_is_drawn_beside_ours(content, tmp_path):
    (tmp_path / "k6.csv").write_text(PLAIN)
    report = content([users_row("hsm", 2000, 8)], references=[tmp_path / "k6.csv"], slo="p90:250ms")
    chart = report.charts("p90 latency against throughput")[0]
    assert [line.label for line in chart.lines] == ["hsm", "lab"]
    assert chart.lines[1].ringed == (160.425, 38_200)


def test_another_percentile_is_not_judged(study, tmp_path):
    (tmp_path / "k6.csv").write_text("percentile," + HEADER + "p(50),lab,5,100,1\n")
    (found,) = study(references=[tmp_path / "k6.csv"], slo="p90:250ms").capacities
    assert (found.judged, found.throughput, found.note) == (
        False, None, "its latency is p50, which cannot settle p90; add a row with that percentile "
                     "for each load")


@pytest.mark.parametrize("text, encoding", [
    (PLAIN, "utf-8-sig"),
    (PLAIN.replace(",", "\t"), "utf-16"),
    (PLAIN.replace("\n", "\r\n"), "utf-8"),
    (PLAIN.replace("\n", "\r"), "utf-8"),
    ("sep=;\n" + PLAIN.replace(",", ";").replace(".", ","), "utf-8"),
    ("Lasttest für März,,,\n\n" + PLAIN.replace("\n", "\n,,,\n"), "cp1252"),
    (PLAIN.replace(HEADER, "Series, USERS ,Throughput per s,Latency (ms)\n"), "utf-8"),
    (HEADER + 'lab,"1,000","1,185.5",270\nLAB,5,160.425,38.2\n', "utf-8"),
    (HEADER.replace(",", ";") + "lab;5;160,425;38,2\nlab;1.000;1 185,5;270\n", "utf-8"),
    (PLAIN + PLAIN, "utf-8"),
    (PLAIN + "Total,1005,1345.925,308.2\n", "utf-8"),
    (PLAIN.replace("160.425", "１６０．４２５"), "utf-8"),
])
def test_as_spreadsheets_save_it(tmp_path, text, encoding):
    (test,) = read(tmp_path, text, encoding).load_tests
    assert test.source.name == "lab"
    assert [(each.users, each.throughput, each.latency_us(None)) for each in test.points] == POINTS


@pytest.mark.parametrize("text, message", [
    (HEADER.replace(",", ";") + "lab;5;1.234;38\n", "line 2: .*could be 1.234 or 1234"),
    (HEADER + 'lab,5,"1,234",38\n', "line 2: .*could be 1.234 or 1234"),
    (HEADER + 'lab,5,1.5,38\nlab,6,"1,5",38\n', "'1.5' on line 2 .* but '1,5' on line 3"),
    (HEADER + "lab,5,160,4,38,2\n", "line 2: more cells"),
    (HEADER + "\nlab,5,160\n", "line 3: latency_ms is empty"),
    (HEADER + "lab,5,nan,38\n", "line 2: throughput_per_s is 'nan'"),
    (HEADER + "lab,5,1e999,38\n", "line 2: throughput_per_s is '1e999'"),
    (HEADER + "lab,5,-1,38\n", "line 2: throughput_per_s is '-1'"),
    (HEADER + "lab,5.5,1,38\n", "line 2: users .* whole number"),
    (HEADER + "lab,5,1,38\nlab,5,2,38\n", "line 3: line 2 has other figures"),
    ("percentile," + HEADER + "0.9,lab,5,1,38\n", "line 2: percentile is '0.9'"),
    ("title\nseries,users,latency_ms\n", "line 2 lacks throughput_per_s"),
    ("users," + HEADER + "1,lab,2,3,4\n", "line 1: two columns are named users"),
    (HEADER, "no rows"), ("", "is empty"), ("PK\3\4\0", "not a text file"), ("a,b\n", "no header"),
])
def test_message_names_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@given(strategies.lists(strategies.integers(0, 10**9), min_size=1, max_size=4),
       strategies.sampled_from([".,", ",.", ", ", ".'"]), strategies.booleans(),
       strategies.integers(0, 4))
def test_a_number_is_read_right_or_refused(tmp_path_factory, numbers, marks, grouped, decimals):
    values = [number / 10 ** decimals for number in numbers]
    spelled = [format(value, f"{',' * grouped}.{decimals}f").translate(str.maketrans(".,", marks))
               for value in values]
    text = HEADER.replace(",", ";") + "".join(f"a;{index};{number};1\n"
                                              for index, number in enumerate(spelled))
    try:
        (test,) = read(tmp_path_factory.getbasetemp(), text).load_tests
    except InputError as error:
        assert "could be" in str(error)
    else:
        assert [point.throughput for point in test.points] == values
