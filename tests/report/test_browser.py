"""The page in headless Chromium: CHROMIUM names the browser, else it is looked for on PATH."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from program import p11bench
from synthetic import every_kind, matrix, mishaps, results, row, save

BROWSER = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")

# The page has no script and allows none, so its parent frame does the looking.
INSPECTOR = """<!DOCTYPE html><meta charset="utf-8">%s<script>
function spills(element) { return element.scrollWidth > element.clientWidth + 1; }
function chartFaults(image) {
  const holder = document.body.appendChild(document.createElement("div"));
  const bytes = Uint8Array.from(atob(image.src.split(",")[1]), char => char.charCodeAt(0));
  holder.innerHTML = new TextDecoder().decode(bytes);
  const edge = holder.querySelector("svg").getBoundingClientRect();
  const labels = [...holder.querySelectorAll("text")]
      .map(text => [text.textContent, text.getBoundingClientRect()]);
  const faults = labels.flatMap(([text, a], index) => [
    ...(a.left < edge.left - 1 || a.right > edge.right + 1 || a.top < edge.top - 1 ||
        a.bottom > edge.bottom + 1 ? [`${text} is cut off`] : []),
    ...labels.slice(0, index).filter(([, b]) =>
        Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
        Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3)
      .map(([other]) => `${text} overlaps ${other}`)]);
  holder.remove();
  return faults;
}
onload = () => {
  const found = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    all("details").forEach(each => { each.open = true; });
    return {
      page_scrolls_sideways: spills(page.documentElement),
      spilling: all("td, thead th, p, li, pre").filter(spills).map(each => each.textContent),
      images: page.images.length,
      broken_images: all("img").filter(image => !image.naturalWidth).length,
      chart_faults: all("img").flatMap(chartFaults),
    };
  });
  document.body.textContent = JSON.stringify(found);
};
</script>"""

READER = """<!DOCTYPE html><meta charset="utf-8">%s<script>
onload = () => {
  const page = document.querySelector("iframe").contentDocument;
  const all = selector => [...page.querySelectorAll(selector)];
  const shown = selector => all(selector).filter(each => each.offsetHeight)
      .map(each => each.textContent);
  const choose = name => { all("option").find(each => each.text == name).selected = true; };
  const found = {opening_ends: all("#opening")[0].getBoundingClientRect().bottom,
                 open: all(".section[open]").map(each => each.id), before: shown("samp")};
  all("#answer-chart .spot")[0].focus();
  found.after = shown("samp");
  choose("rsa-oaep");
  found.rsa_tables = shown("#summary h3");
  choose("hsm");
  found.hsm_rows = shown("#summary td:first-child");
  document.body.textContent = JSON.stringify(found);
};
</script>"""


@pytest.fixture(scope="module")
def page(tmp_path_factory, published):
    folder = tmp_path_factory.mktemp("page")
    long_name = [row("a_partition_with_a_very_long_name_" * 2, concurrency=size) for size in (1, 9)]
    inputs = [save(folder / "all.json", every_kind()),
              save(folder / "long.json", results(long_name)),
              save(folder / "mishaps.json", mishaps())]
    assert p11bench("report", *inputs, f"--reference={published / 'drive.csv'}",
                    f"--out={folder / 'out'}").status == 0
    return folder / "out" / "index.html"


def browse(path, profile, *flags):
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    return subprocess.run(
        [BROWSER, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         f"--user-data-dir={profile}", *as_root, *flags, path.as_uri()],
        check=True, capture_output=True, encoding="utf-8", timeout=120).stdout


def inspect(script, page, folder, widths):
    source = html.escape(page.read_text("utf-8"))
    inspector = folder / "inspector.html"
    inspector.write_text(script % "".join(
        f'<iframe width="{width}" height="800" srcdoc="{source}"></iframe>' for width in widths),
        "utf-8")
    dom = browse(inspector, folder / "profile", "--dump-dom")
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))


def test_a_reader_sees_the_answer_at_once_and_can_filter_and_read_values(tmp_path):
    rows = [each for each in matrix() if each["concurrency"] == 1]
    assert p11bench("report", save(tmp_path / "a.json", results(rows)),
                    f"--out={tmp_path / 'out'}").status == 0
    page = tmp_path / "out" / "index.html"
    assert "<script" not in page.read_text("utf-8")
    found = inspect(READER, page, tmp_path, [1280])
    assert 300 < found.pop("opening_ends") <= 800
    assert found == {
        "open": ["summary"], "before": [], "after": [
            "aes-gcm encrypt, 128-bit\nopenssl: 3.33M/s in bursts\nhsm: 104k/s in bursts"],
        "rsa_tables": ["rsa-oaep"], "hsm_rows": ["hsm"] * 4}


def test_nothing_overlaps_at_laptop_and_phone_width_and_it_prints(page, tmp_path):
    laptop, phone = inspect(INSPECTOR, page, tmp_path, (1280, 375))
    assert laptop == phone == {
        "page_scrolls_sideways": False, "spilling": [], "broken_images": 0, "chart_faults": [],
        "images": len(list(page.parent.glob("charts/*.svg")))}

    browse(page, tmp_path / "profile", f"--print-to-pdf={tmp_path / 'page.pdf'}")
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "page.pdf").read_bytes())) > 5
