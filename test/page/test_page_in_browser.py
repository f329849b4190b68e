"""The page in Firefox. No test may leave a complaint in the console, or a request at the proxy."""

from pathlib import Path

import pytest
from browser import BACKSPACE, ENTER, ESCAPE, start_browser
from pages import CONTROL_FLOW, as_shown, marked_up, markup_names, stack, tangle

from tools.models import cache, catalog
from tools.models.variants import Size

pytestmark = pytest.mark.full

DEMO = Path(__file__).parents[2] / "examples/demo/encoder.onnx"
SOURCES = '[data-section="Source nodes"]'


@pytest.fixture(scope="module")
def _firefox(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("browser")) as firefox:
        yield firefox


@pytest.fixture
def browser(_firefox):
    yield _firefox
    complaints = _firefox.take_complaints()
    requests, _firefox.recorder.requests = _firefox.recorder.requests, []
    assert (complaints, requests) == ([], [])


@pytest.fixture
def layers(browser, write_page, tmp_path):
    browser.open(write_page(stack(tmp_path / "m.onnx")))
    return browser


def test_a_request_and_an_error_would_be_noticed(browser, tmp_path):
    page = tmp_path / "noisy.html"
    page.write_text(f"<img src=http://{browser.recorder.address}/seen><script>absent()</script>")
    browser.call("/url", {"url": page.as_uri()})
    assert "absent" in str(browser.take_complaints())
    assert "/seen" in browser.recorder.requests.pop()


def test_a_repeat_opens_to_any_instance(layers):
    assert layers.texts(".box .head") == ["input", "block ×12", "output"]  # noqa: RUF001
    layers.click(".repeat .expand")
    assert "block.0 (1 of 12)" in layers.text(".bar")
    layers.click(".next")
    assert "block.1 (2 of 12)" in layers.text(".bar")
    layers.click('[data-section="Instances"] .link', "block.7")
    layers.press("]")
    assert "/body/block.8/norm" in layers.texts(".box text")
    layers.click(".box", "block.8/norm")
    assert "error" in layers.text('[data-section="Figures"]')
    layers.press("c")
    assert layers.texts(".frame") == []
    layers.click(".box.repeat", times=2)
    assert layers.texts(".frame")


def test_search_reaches_into_collapsed_layers(layers):
    layers.press("/SOFTMAX")
    assert len(layers.texts(".result")) == 12
    layers.press(f"{ESCAPE}/block.9/bias{ENTER}")
    assert "block.9 (10 of 12)" in layers.text(".bar")
    name = layers.text("#details h2 .faint")
    layers.press(f"{ESCAPE}/{name}{ENTER}")
    assert "block.9/up" in layers.text(".box.selected")


def test_source_nodes_lead_to_the_graph_before_and_back(layers):
    layers.press(f"/linear block.3/up{ENTER}{ESCAPE}")
    layers.click(f"{SOURCES} .link", "block.3/bias")
    assert layers.text('[aria-pressed="true"]') == "Before"
    assert layers.text(".box.selected .head") == "add"
    assert layers.texts(".box.marked .head")[:2] == ["matmul", "add"]
    layers.click('[data-section="Became"] .link', "linear")
    assert layers.text('[aria-pressed="true"]') == "After"
    assert "block.3/up" in layers.text(".box.selected")
    layers.press(BACKSPACE)
    assert layers.text(".box.selected .head") == "add"


def test_the_table_sorts(layers):
    def shares():
        return [float(it.rstrip("%")) for it in layers.texts("td:nth-child(5)") if it]

    layers.press("3")
    assert shares() == sorted(shares(), reverse=True)
    layers.click('[data-column="Time"]')
    assert shares() == sorted(shares())
    assert sum(shares()) == pytest.approx(100, abs=2)


def test_the_memory_plan_and_the_nodes_are_linked(layers):
    layers.press("4")
    layers.click(".block", "softmax")
    assert layers.text("#details h2").startswith("softmax")
    layers.click("#details .link", "Show it")
    assert layers.text(".box.selected .head") == "softmax"
    layers.click('[data-section="Memory"] .link')
    assert "softmax" in layers.texts(".block.selected")[0]


def test_pan_zoom_and_theme(layers):
    def view():
        return layers.run("""const {a, e, f} = document.getElementById("world").getCTM();
            return [a, e, f, getComputedStyle(document.body).backgroundColor]""")

    first = scale, x, y, ground = view()
    layers.drag((100, 200), (160, 230))
    assert view()[:3] == pytest.approx([scale, x + 60, y + 30])
    layers.press("+t")
    assert view()[0] > scale
    assert view()[3] != ground
    layers.press("ft")
    assert view() == first


def test_regions_and_bodies(browser, write_page, tmp_path):
    (tmp_path / "m.mxir").write_text(CONTROL_FLOW)
    browser.open(write_page(tmp_path / "m.mxir"))
    assert "sin" in browser.texts(".box .head")
    browser.press(f"/looped{ENTER}")
    assert browser.texts(".bar .head") == ["if", "for"]
    browser.open(write_page(DEMO, "--unused-padding"))
    assert browser.texts(".bar .head") == ["bind"]
    browser.press(f"/fused{ENTER}")
    browser.click('[data-section="Body"] .link')
    assert browser.texts(".frame .frame .box.selected")


def test_missing_parts_are_explained(browser, write_page, mxc, tmp_path):
    assert mxc("compile", stack(tmp_path / "m.onnx", layers=2)).returncode == 0
    browser.open(write_page(tmp_path / "m.mxc", "--measure=none"))
    assert browser.text('[data-note="time"]') == "No times: --measure left it out"
    browser.press("1")
    assert "an .mxc holds only" in browser.text("#absent")


def test_names_stay_text(browser, write_page, tmp_path):
    names = markup_names(browser.recorder.address)
    browser.open(write_page(marked_up(tmp_path / "<b>.onnx", names)))
    browser.press("1j")
    assert browser.text("#details h2") == f"input %{names[0]}"
    for name in names:
        browser.press("j")
        assert browser.text(f"{SOURCES} li") == as_shown(name)
    for tab in "234":
        browser.press(f"{tab}/__proto__")
        assert browser.texts(".result")
        browser.press(ESCAPE)
    assert browser.run("return document.querySelectorAll('script, img, link').length") == 2
    assert browser.run("return document.title") == "<b>.onnx · mxc"


def test_50000_nodes_without_repetition(browser, write_page, tmp_path):
    browser.open(write_page(tangle(tmp_path / "m.mxir", 50_000, 8), "-O0", "--measure=none"))
    browser.press(f"/%43210{ENTER}")
    assert "%43210" in browser.text(".box.selected")


def test_deberta_is_usable_within_three_seconds(browser, write_page):
    key = next(it for it in catalog.select(Size.FULL) if it.model == "deberta")
    assert browser.open(write_page(cache.fetch(key).model, "--measure=time")) < 3
    browser.press("1")
    assert "layer ×12" in browser.texts(".box .head")  # noqa: RUF001
