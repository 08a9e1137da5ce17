"""probectl report: what the page says, and that any profile makes a sound one."""

import json
import math
import os
import pty
import re
import struct
import subprocess
from html.parser import HTMLParser

import pytest
from harness import CLOCK, FIGURES, PROBECTL, eventually, linux_only, output, run

COORDINATES = {"x", "y", "x1", "y1", "x2", "y2", "cx", "cy", "width", "height", "points"}
MACHINE = {
    **FIGURES,
    "cpu.fma.f32x8.latency": 4,
    "cpu.fma.f32x8.rthroughput": 0.5,
    "cpu.simd.f32.peak": 100,
    "cpu.simd.f64.peak": {"value": 99, "noisy": True},
    "cpu.l1d.read.bandwidth": 200,
    "cpu.l1d.size": 65536,
    "cpu.l1d.usable": 32768,
    "cpu.curve.4096.latency_ns": 1,
    "cpu.curve.32768.latency_ns": {"value": 10, "noisy": True},
    "cpu.curve.262144.latency_ns": 100,
    "cpu.curve.4096.bandwidth": 200,
    "cpu.intel_amx.bf16_f32.peak": 2000,
    "cpu:1.simd.f32.peak": 30,
    "mem.read.bandwidth": 10,
    "gpu.f32.peak": 5000,
    "gpu.read.bandwidth": 500,
    "gpu:1.f32.peak": 20,
    "gpu:1.read.bandwidth": 5,
    "gpu:1.popc.rate": 7,
    "advice.vector.bits": 256,
}


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def matches(self, tag, css):
        classes = self.attributes.get("class", "").split()
        return tag in (None, self.tag) and {*css.split()} <= {*classes}

    def all(self, tag=None, css=""):
        found = []
        for child in self.children:
            if isinstance(child, Element):
                if child.matches(tag, css):
                    found.append(child)
                found += child.all(tag, css)
        return found

    def text(self):
        return "".join(child if isinstance(child, str) else child.text() for child in self.children)

    def rows(self):
        return [[cell.text() for cell in row.children] for row in self.all("tr")]

    def __getitem__(self, name):
        return float(self.attributes[name])


class Parser(HTMLParser):
    """Insists that every element is closed, in order."""

    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(element := Element(tag, attributes))
        if tag != "meta":
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def parse(html):
    parser = Parser()
    parser.feed(html)
    (page,) = parser.open
    assert not re.search(r"url\(|@import|\x1b", html)
    for element in page.all():
        assert element.tag != "script" and not {"src", "href"} & element.attributes.keys()
        for name in COORDINATES & element.attributes.keys():
            numbers = element.attributes[name].replace(",", " ").split()
            assert all(0 <= float(number) <= 440 for number in numbers)
    for picture in page.all("svg"):
        assert not re.search(r"\b(nan|inf)\b", picture.text())
        assert len(picture.all("line", "grid")) < 30
    return page


def integrity(profile):
    """As docs/formats.md defines it, so that a test can be a contributor."""

    def encode(value):
        if isinstance(value, str):
            return value.encode() + b"\0"
        return struct.pack({bool: "?", int: "<Q", float: "<d"}[type(value)], value)

    parts = [profile["generation"], int(profile["fingerprint"], 16), profile["settled"]]
    parts.append(len(profile["values"]))
    for key, record in sorted(profile["values"].items()):
        parts += [key, *record.values()]
    parts.append(len(profile["unavailable"]))
    for key, gap in sorted(profile["unavailable"].items()):
        parts += [key, gap["code"], gap["message"]]
    for owner, notes in sorted({**profile["devices"], "machine": profile["machine"]}.items()):
        for name, text in sorted(notes.items()):
            parts += [f"{owner}.{name}", text]
    digest = 0xCBF29CE484222325
    for byte in b"".join(map(encode, parts)):
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return f"{digest:016x}"


def contribute(figures, unit="GB/s", **fields):
    values = {}
    for key, figure in figures.items():
        figure = figure if isinstance(figure, dict) else {"value": figure}
        values[key] = {
            "value": float(figure["value"]),
            "unit": "bytes" if key.endswith(("size", "usable")) else unit,
            "error": 0.01,
            "origin": "measured",
            "stable": False,
            "noisy": figure.get("noisy", False),
            "measured_at": 1e9,
            "thermal_state": "nominal",
        }
    profile = {"format": 1, "generation": 1, "fingerprint": "cbf29ce484222325", "settled": True}
    profile.update({"values": values, "unavailable": {}, "machine": {}, "devices": {}, **fields})
    return json.dumps({**profile, "integrity": integrity(profile)})


def report(figures, **fields):
    return parse(output(PROBECTL, "report", "--profile", "-", input=contribute(figures, **fields)))


def labels(card, css=""):
    return {label.text(): label for label in card.all("text", css)}


def test_every_device_gets_its_figures():
    page = report(MACHINE, devices={"gpu:1": {"name": "llvmpipe", "kind": "software"}})
    assert [card.all("h2")[0].text() for card in page.all("section", "roofline")] == [
        "Roofline, one core cpu",
        "Roofline, one core cpu:1",
        "GPU roofline gpu",
        "GPU roofline gpu:1 · llvmpipe software: runs on the CPU",
    ]
    assert ["fma", "4 / 0.5"] in page.all("section", "instructions")[0].rows()
    assert page.all("section", "matrix")[0].rows()[1][:2] == ["bf16_f32", "2000 GB/s"]
    assert ["popc", "7 GB/s"] in page.all("section", "gpu")[1].rows()
    assert "vector.bits 256" in page.all("section", "advice")[0].text()
    assert "A saved profile has no history" in page.text()


def test_the_roofline_is_to_scale_and_close_labels_part():
    card = report(MACHINE).all("section", "roofline")[0]
    ticks = {text: label["x"] for text, label in labels(card, "middle").items() if text.isdigit()}
    rates = {text: label["y"] for text, label in labels(card, "end").items()}
    (memory,), (cache,) = card.all("line", "mem"), card.all("line", "l1d")
    assert (memory["x2"], memory["y2"]) == (ticks["10"], rates["100"])
    decade = ticks["10"] - ticks["1"]
    assert cache["x2"] == pytest.approx(ticks["1"] + math.log10(0.5) * decade, abs=0.2)
    assert labels(card)["f64 ~99"]["y"] - labels(card)["f32 100"]["y"] >= 13


def test_the_curve_shows_both_sizes_and_marks_noise():
    (card,) = report(MACHINE).all("section", "curve")
    assert "L1d 32 KiB of 64 KiB" in card.text()
    (noisy,) = card.all("circle", "hollow")
    band = card.all("rect", "l1d")[0]
    assert band["x"] + band["width"] == pytest.approx(noisy["cx"], abs=0.2)
    assert card.all("line", "dashed l1d")[0]["x1"] > noisy["cx"]


@pytest.mark.parametrize("values", [[0], [-1], [1], [1e308], [5e-324], [1e-9, 1e15], [1e15, 0]])
def test_any_numbers_make_a_sound_page(values):
    keys = [*MACHINE, "cpu.curve.99999999999999999999999.latency_ns"]
    page = report({key: values[i % len(values)] for i, key in enumerate(keys)})
    assert len(page.all("details")[0].rows()) == len(keys) + 1


@pytest.mark.parametrize("figures", [{}, {CLOCK: 2}, {"cpu.curve.4096.latency_ns": 1}])
def test_a_nearly_empty_profile(figures):
    page = report(figures, unavailable={"gpu": {"code": "disabled", "message": "asleep"}})
    assert "gpu disabled: asleep" in page.all("section", "unavailable")[0].text()
    assert not page.all("section", "roofline")


def test_outside_text_stays_text():
    def page_with(text):
        return report(
            MACHINE,
            unit=text[:15],
            machine={"cpu_name": text, "os": text},
            devices={"cpu": {"core_type": text}, "gpu": {"name": text, "driver": text}},
            unavailable={"cpu.sme": {"code": "failed", "message": text}},
        )

    text = "\"'><b>&amp;%s%n</title></svg><script>é</script>"
    page = page_with(text)
    assert page.all("h1")[0].text() == text
    assert [each.tag for each in page.all()] == [each.tag for each in page_with("plain").all()]


@linux_only("makes up a sysfs")
def test_history_is_by_thermal_state(daemon):
    zone = "sys/class/thermal/thermal_zone0"
    daemon.put(f"{zone}/temp", 40000)
    daemon.put(f"{zone}/type", "x86_pkg_temp")
    daemon.start("--poll-interval", "0.01", "--min-interval", "0")
    daemon.script(cpu={"done": {**FIGURES, CLOCK: 2.7}})
    daemon.call("measure")
    daemon.script(cpu={"done": {**FIGURES, CLOCK: 1.5}})
    daemon.put(f"{zone}/temp", 88000)
    eventually(lambda: len(daemon.call("history", {"key": CLOCK})) == 3)
    (card,) = parse(daemon.ctl("report").stdout).all("section", "history")
    assert card.rows()[1:] == [
        ["nominal", "2", "0", "2.5", "2.6", "2.7"],
        ["hot", "1", "0", "1.5", "1.5", "1.5"],
    ]
    assert [dot.attributes["class"] for dot in card.all("circle")] == ["nominal", "nominal", "hot"]


def test_where_the_page_goes(tmp_path):
    source, target = tmp_path / "profile.json", tmp_path / "page.html"
    source.write_text(contribute(MACHINE))
    command = [PROBECTL, "report", "--profile", source]
    html = output(*command)
    assert output(*command, "-") == html

    target.write_text("old")
    with open(target) as reader:
        assert output(*command, target) == ""
        assert (reader.read(), target.read_text()) == ("old", html)
    result = run(*command, tmp_path / "absent/page.html")
    assert result.returncode == 1 and "absent" in result.stderr

    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run(command, stdout=terminal, cwd=tmp_path, env=environment, check=True)
    assert b"probed-report.html" in os.read(screen, 100)
    assert (tmp_path / "probed-report.html").read_text() == html
    os.close(screen)
    os.close(terminal)
