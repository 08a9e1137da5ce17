"""The report in a real browser, with a recorded chip's instruction table."""

import shutil

import chips
import pytest
from harness import PROBECTL, ROOT, eventually, need, output
from test_report import MACHINE, contribute

webdriver = pytest.importorskip("selenium.webdriver", reason="needs Selenium")

LARGE = {
    **MACHINE,
    **{f"cpu.{name}.i64.ratio": ratio for name, ratio in dict(add=100, mul=300, shl=100).items()},
    "cpu.cores.count": 8,
    "cpu:1.cores.count": 16,
    "mem.node.size": 1 << 34,
    "mem:1.node.size": 1 << 34,
    "mem:1.read.bandwidth": 6,
}
IDENTITY = {"arch": "x86_64", "cpu_name": "A chip", "cpu_id": "GenuineIntel:6:106:6"}


class Page:
    def __init__(self, browser):
        self.browser = browser

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def script(self, code):
        return self.browser.execute_script(code)

    def column(self, index=0):
        rows = "[...forms.tBodies[0].rows]"
        return self.script(f"return {rows}.map(row => row.cells[{index}].innerText)")

    def search(self, text):
        self.find("#form-search").clear()
        self.find("#form-search").send_keys(text)
        return self.column()


@pytest.fixture(scope="module")
def browser():
    need("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    for argument in "--headless=new", "--no-sandbox", "--disable-features=BackForwardCache":
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("report")
    for name, figures in ("large", LARGE), ("small", {"cpu.clock.current": 2}):
        gaps = {} if name == "large" else {"gpu": {"code": "disabled", "message": "asleep"}}
        text = contribute(figures, machine=IDENTITY, unavailable=gaps, settled=name == "large")
        (path / name).write_text(text)
    chips.unpack(ROOT / "tests/fixtures/chips/icelake", "table", path)
    (path / "table").rename(path / "large.instructions")
    for name in "large", "small":
        output(PROBECTL, "report", "--profile", path / name, path / f"{name}.html")
    return path


@pytest.fixture
def page(browser, folder):
    browser.set_window_size(1200, 900)
    browser.get("about:blank")
    browser.get((folder / "large.html").as_uri())
    yield Page(browser)
    assert browser.get_log("browser") == []


def test_the_top_has_the_ratios_the_state_and_the_model(page):
    text = page.find("header").text
    assert "100 : 300 : 100" in text and ", settled" in text and "family 6, model 106" in text


@pytest.mark.parametrize("width", [1200, 360])
def test_a_gpu_a_matrix_unit_two_kinds_of_core_and_two_nodes_fit(page, width):
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    text = page.find("body").text
    for part in "GPU roofline", "Matrix unit: ", "one core cpu:1", "in the first node":
        assert part in text
    assert page.script("return document.documentElement.scrollWidth <= innerWidth")

    name = "return forms.tBodies[0].rows[0].cells[0].getBoundingClientRect().left"
    before = page.script(name)
    page.script("forms.parentElement.scrollLeft = 999")
    assert page.script(name) == before
    assert width > 400 or page.script("return forms.parentElement.scrollLeft") > 0
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_every_form_that_is_found_can_be_shown(page):
    assert len(page.search("avx2")) == 200
    total = int(page.find("#form-count").text.split()[-2])
    while page.find("#form-more").is_displayed():
        page.find("#form-more").click()
    assert len(set(page.column())) == total > 200


def test_searching(page):
    assert page.search("add r64, r64")[0] == "add r64, r64"
    assert page.search("or r64") and not any("xor" in name for name in page.column())
    assert {name.split()[0] for name in page.search("vp?ddq")} == {"vpaddq"}
    assert "imul r64, r64" in page.search("*mul r64, r*")
    assert page.search("(") == []
    for name in "cpuid", "hlt":
        assert page.search(name) == [name] and len(page.column(5)[0]) > len("no cost: ")


def test_sorting_starts_at_the_top(page):
    page.script("forms.parentElement.scrollTop = 999")
    for _ in range(2):
        page.find("#forms th:nth-child(4) button").click()
    costs = [float(text.lstrip("~")) for text in page.column(3)]
    assert costs == sorted(costs, reverse=True)
    assert page.script("return forms.parentElement.scrollTop") == 0


def test_after_back_the_table_agrees_with_the_search_box(page, folder):
    found = page.search("popcnt")
    page.browser.get((folder / "small.html").as_uri())
    page.browser.back()
    eventually(lambda: page.find("#form-search").get_property("value") == "popcnt")
    eventually(lambda: page.column() == found)


def test_what_is_missing_has_a_note(page, folder):
    page.browser.get((folder / "small.html").as_uri())
    text = page.find("body").text
    assert "not settled" in text and "There is no instruction table" in text
    assert "Memory curve\nNot shown" in text and "asleep" in text.split("GPU rates")[1][:80]
