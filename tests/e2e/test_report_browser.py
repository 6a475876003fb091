"""The pages of real runs, in a real browser."""

import json
import re

import numpy as np
import pytest

from tests.browser import SETTLED, chromium, show
from tests.e2e.documents import failed, timed, write
from tests.e2e.harness import Nndyno, fake
from tests.e2e.test_sustained import SPRINTER, TEN_MINUTES, zone  # noqa: F401
from tests.models import coco, faults, llama, resnet, vision
from tests.models.vision import BLUE, GREEN, RED

pytestmark = pytest.mark.system

CHARTS = {
    "bench": [
        "Distribution of latency",
        "Latency over time",
        "Time against the baseline",
        "Time to the first answer",
        "Compiling with and without a cache",
    ],
    "generate": [
        "Decoding",
        "First token",
        "Decoding by depth",
        "First token by depth",
        "Gap at each position",
        "Distribution of latency",
    ],
    "compare": ["Change in latency", "Change in load time", "Change in peak memory"],
    "suite": ["Distribution of latency", "Time to the first answer"],
    "support": [],
    "eval": ["Accuracy against latency", "Distribution of latency"],
    "score": [
        "Accuracy",
        "Precision and recall at an overlap of 0.5",
        "Precision and recall at an overlap of 0.75",
        "By class, at 0.5: boxes",
    ],
    "stress": ["Memory over time", "Latency over time", "Temperature over time"],
    "diff": ["Error by layer", "Histogram of the error", "Where the error is"],
    "profile": ["Time by operator", "Time by type", "The slowest operators"],
}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """A folder with COMMAND.json and COMMAND.html for each of CHARTS."""
    folder = tmp_path_factory.mktemp("pages")
    nndyno = Nndyno(folder)

    def run(command, *arguments, status=0):
        nndyno(command, *arguments, "--json", f"{command}.json", "--html", f"{command}.html", status=status)

    for i in range(9):
        vision.plain(folder / f"images/{i % 3}/{i}.png", (RED, GREEN, BLUE)[i % 3], (400, 200))
    models = vision.by_colour(folder / "good.onnx"), vision.by_colour(folder / "poor.onnx", (0, 1, 0))
    run("eval", *models, "--task", "classify", "--images", "images")
    truth, boxes = coco.awkward_case(0)
    run("score", "--truth", coco.write(folder / "truth.json", truth), coco.write(folder / "boxes.json", boxes))

    speeds = ("--on", fake("spin=100us"), "--on", fake("spin=400us"))
    run("bench", models[0], *speeds, "--iterations", 50, "--compile-cache")
    llama.lay_out(nndyno)
    run("generate", "onnx", "--depth", "0,64", "--prompt-tokens", 8, "--new-tokens", 8, "--iterations", 3)
    run("compare", "bench.json", "bench.json", "--fail-if-slower", "3%")
    run("support", *models, "--on", fake(), "--on", fake("fault=abort", "in=load", "only=poor"), status=3)
    run("suite", *models, "--on", "onnxruntime", "--max-iterations", 20)

    run("stress", models[0], "--on", fake("leak=memory", "sleep=50us"), "--duration", "1s", status=1)
    stress = json.loads((folder / "stress.json").read_text())
    for i, reading in enumerate(stress["results"][0]["stress"]["timeline"]):
        reading["temperature_c"] = 40 + i  # a virtual machine has no sensor
    nndyno("report", coco.write(folder / "stress.json", stress), "-o", "stress.html")

    planter = faults.Planter(folder, resnet.small(), 32, ".tflite")
    run("diff", planter.float, planter.plant(0, False)[0], "--input", planter.input, status=1)
    run("profile", planter.float, "--iterations", 3)
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """Fails the test if the page reports an error, opens a dialog or asks for anything but itself."""
    page, trouble = browser.new_page(viewport={"width": 1200, "height": 800}, offline=True), []
    page.set_default_timeout(10_000)
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
    yield page
    page.close()
    assert not trouble


def chart(page, title):
    return page.get_by_role("img", name=title, exact=True)


def column(table, number=1):
    return table.locator(f"tbody tr:visible td:nth-child({number})").all_text_contents()


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => { each.open = true })")
    page.evaluate(SETTLED)


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2


CLIPPED_TEXT = """[...document.querySelectorAll("svg text")].filter((text) => {
  const [inner, outer] = [text, text.ownerSVGElement].map((each) => each.getBoundingClientRect());
  return inner.left < outer.left - 1 || inner.right > outer.right + 1;
}).map((text) => text.textContent)"""


@pytest.mark.parametrize("command", CHARTS)
def test_each_page_leads_with_its_answer_and_draws_its_charts_on_a_desk_and_a_phone(page, pages, command):
    show(page, pages / f"{command}.html")
    assert page.locator(".answer p").first.bounding_box()["y"] < 150
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate(SETTLED)
        assert [each.get_attribute("aria-label") for each in page.locator("svg[role=img]").all()] == CHARTS[command]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(CLIPPED_TEXT) == []
    assert not re.search("NaN|undefined|Infinity", page.locator(".charts").first.inner_html())
    for title in page.locator("svg .axis").all_text_contents():
        assert re.search(r"\(.+\)|^elements$|in the order|less reference", title), "it has no unit"


@pytest.mark.parametrize(
    ("flags", "titles"),
    [
        ("--sweep concurrency=1,2", ["Throughput by concurrency", "Throughput", "Throughput against latency"]),
        ("--sweep rate=500,1e6", ["Latency by rate", "Throughput", "Throughput against latency"]),
        ("--sweep shape=1x4,2x4 --sweep threads=1,2", ["Latency by threads", "Latency at each point"]),
        ("--cycle shape=1x4,2x4", ["Changing shape"]),
    ],
)
def test_sweeps_and_cycles_lead_with_their_own_charts(page, nndyno, any_model, tmp_path, flags, titles):
    work = ("--iterations", 24, "--processes", 3, "--warmup", 0)
    nndyno("bench", any_model, "--on", fake("replan=1ms", "spin=100us"), *flags.split(), *work, "--html", "r.html")
    page.set_viewport_size({"width": 360, "height": 800})
    show(page, tmp_path / "r.html")
    drawn = [each.get_attribute("aria-label") for each in page.locator("svg[role=img]").all()]
    assert drawn[: len(titles) + 1] == [*titles, "Distribution of latency"]
    assert page.evaluate(CLIPPED_TEXT) == []
    assert not re.search("NaN|undefined|Infinity", page.locator(".charts").first.inner_html())


def test_long_numbers_at_the_ends_of_an_axis_are_whole(page, nndyno, tmp_path):
    ratio = {"ratio": 1, "low": 0.99991, "high": 1.00009, "verdict": "same", "baseline": 0}
    results = [timed("a"), timed("b", comparison=ratio)]
    nndyno("report", write(tmp_path / "r.json", *results), "-o", "r.html")
    show(page, tmp_path / "r.html")
    for width in range(320, 420, 20):
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate(SETTLED)
        assert page.evaluate(CLIPPED_TEXT) == []


def test_a_mark_stands_where_the_axis_says(page, nndyno, tmp_path):
    ratio = {"ratio": 2, "low": 1.5, "high": 3, "verdict": "slower", "baseline": 0}
    nndyno("report", write(tmp_path / "r.json", timed("a"), timed("b", 2, comparison=ratio)), "-o", "r.html")
    show(page, tmp_path / "r.html")
    for title, mark in [
        ("Time against the baseline", "path.solid"),
        ("Distribution of latency", "path.solid >> nth=1"),
    ]:
        drawn = chart(page, title)
        assert middle(drawn.locator(mark)) == pytest.approx(middle(drawn.get_by_text("2", exact=True)), abs=1)
    assert chart(page, "Distribution of latency").locator(".axis").text_content() == "latency (ms)"


def test_the_matrix_has_failures_first_and_sorts(page, pages):
    matrix = show(page, pages / "support.html").locator("table").first
    assert (column(matrix), column(matrix, 3)) == (["poor", "good"], ["crashed", "full"])
    matrix.get_by_role("button", name="model").click()
    assert column(matrix) == ["good", "poor"]


def test_many_results_sort_by_their_units_and_are_filtered_and_paged(page, nndyno, tmp_path):
    results = [timed(f"m{i}", 0.09 * 1.6**i) for i in range(25)]
    nndyno(
        "report",
        write(tmp_path / "r.json", *results, failed("dead", target="litert:xnnpack"), command="suite"),
        "-o",
        "r.html",
    )
    matrix = show(page, tmp_path / "r.html").locator("table").first
    for order in (1, -1):
        matrix.get_by_role("button", name="litert:xnnpack").click()
        assert column(matrix) == ["dead", *(f"m{i}" for i in range(25))][::order]
    page.get_by_role("searchbox").first.fill("CRASH")
    assert column(matrix) == ["dead"]
    page.get_by_role("button", name="Next").first.click()
    assert chart(page, "Distribution of latency").locator(".label title").first.text_content() == "m12"


@pytest.mark.parametrize("how", ["scroll", "filter"])
def test_the_last_rows_of_a_long_table_can_be_reached(page, nndyno, tmp_path, how):
    nndyno("report", write(tmp_path / "r.json", *(timed(f"m{i}") for i in range(150)), command="suite"), "-o", "r.html")
    frame = show(page, tmp_path / "r.html").locator(".table").first
    if how == "scroll":
        frame.press("PageDown")
    else:
        page.get_by_role("searchbox").first.fill("m149")
    frame.get_by_text("m149").wait_for(state="visible")


def test_the_images_that_flipped_are_in_the_page(page, pages):
    show(page, pages / "eval.html").get_by_text("The samples that flipped").click()
    page.evaluate(SETTLED)
    images = page.locator(".gallery img")
    sizes = images.evaluate_all("all => all.map(each => [each.naturalWidth, each.naturalHeight])")
    assert sizes == [[160, 80]] * 6, "three flipped, and the same three are the worst"
    pixel = """image => {
      const canvas = new OffscreenCanvas(1, 1).getContext("2d");
      canvas.drawImage(image, 0, 0);
      return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    }"""
    assert images.first.evaluate(pixel) == pytest.approx(BLUE, abs=4)
    assert page.get_by_text("1. good, on the front").is_visible()


def test_a_finding_is_marked_on_each_timeline(page, pages):
    show(page, pages / "stress.html")
    assert page.locator("svg .flag").all_text_contents() == ["✕ leaked"] * 3


def test_the_culprit_is_marked_and_chosen_and_a_click_chooses_another(page, pages):
    result = json.loads((pages / "diff.json").read_text())["results"][1]
    nodes = [layer["node"] for layer in result["diff"]["layers"]]
    layers = chart(show(page, pages / "diff.html"), "Error by layer")
    assert layers.get_by_text(f"culprit: {result['culprit']['node']}").is_visible()
    chosen = page.get_by_role("combobox")
    assert nodes[chosen.evaluate("list => list.selectedIndex")] == result["culprit"]["node"]
    layers.locator(".target").last.click()
    page.evaluate(SETTLED)
    assert chosen.evaluate("list => list.selectedIndex") == len(nodes) - 1
    assert chart(page, "Where the error is").locator("rect").count() == 1 + len(
        result["diff"]["layers"][-1]["picture"]["heat"]
    )


def luminance(colour):
    values = np.array(re.findall(r"\d+", colour)[:3], float) / 255
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4) @ (0.2126, 0.7152, 0.0722)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_light_and_dark_have_wcags_contrast_and_no_meaning_rests_on_colour(page, pages, scheme):
    page.emulate_media(color_scheme=scheme)
    show(page, pages / "bench.html")

    def contrast(name):
        resolve = "name => (document.body.style.color = `var(--${name})`, getComputedStyle(document.body).color)"
        darker, lighter = sorted(luminance(page.evaluate(resolve, each)) for each in (name, "card"))
        return (lighter + 0.05) / (darker + 0.05)

    assert (luminance(page.evaluate("getComputedStyle(document.body).backgroundColor")) < 0.5) == (scheme == "dark")
    assert min(map(contrast, ["ink", "faint", "good", "warning", "bad"])) >= 4.5
    assert min(contrast(f"series-{i}") for i in range(6)) >= 3
    shapes = page.locator("figure", has_text="Latency over time").locator(".legend path").all()
    assert len({shape.get_attribute("d") for shape in shapes}) == 2
    assert "△" in page.locator(".answer .warning").first.evaluate("p => getComputedStyle(p, '::before').content")


def test_hostile_names_stay_text_in_every_chart(page, pages, nndyno, tmp_path):
    hostile = "</script><img src=x onerror=alert(1)><script>alert(2)</script>\"'"
    keys = {"name", "target", "node", "type", "image", "answer", "message", "cpu", "started", "ran_on"}
    keys |= {"model", "sample", "text"}

    def spoil(entries):
        return {
            key: hostile + value if key in keys and isinstance(value, str) else value for key, value in entries.items()
        }

    for command in CHARTS:
        coco.write(tmp_path / f"{command}.json", json.loads((pages / f"{command}.json").read_text(), object_hook=spoil))
    nndyno("report", tmp_path, "-o", "all.html")
    unfold(show(page, tmp_path / "all.html"))
    assert page.locator("svg[role=img]").count() == sum(map(len, CHARTS.values()))
    assert (page.locator("script").count(), page.locator("img").count()) == (len(CHARTS) + 1, 6)
    assert page.locator("h1").text_content().startswith("</script><img")


def test_a_report_of_several_runs_is_one_screen_and_a_link_opens_a_run_inside_a_frame(page, pages, nndyno):
    runs = [pages / f"{command}.json" for command in ("eval", "bench", "profile", "diff")]
    page.set_content("<iframe width=1180 height=780></iframe>")
    page.locator("iframe").evaluate(
        "(frame, text) => { frame.srcdoc = text }", nndyno("report", *runs, "-o", "-").stdout
    )
    frame = page.frame_locator("iframe")
    assert frame.locator("table").first.bounding_box()["y"] < 600
    assert frame.locator("html").evaluate("all => all.scrollHeight") < 1600
    assert not frame.get_by_role("img", name="Time by type").is_visible()
    frame.get_by_role("link", name="3. profile").click()
    frame.get_by_role("img", name="Time by type").wait_for(state="visible")


def test_each_layers_effect_is_drawn_in_proportion(page, nndyno, tmp_path):
    layers = [{"node": name, "exclude": [name], "effect": effect} for name, effect in [("a", 0.08), ("b", 0.02)]]
    diff = {"layers": [{"node": "a"}], "ranking": [0], "effects": {"samples": 2, "error": 0.1, "layers": layers}}
    nndyno("report", write(tmp_path / "r.json", timed(), timed("int8", diff=diff), command="diff"), "-o", "r.html")
    bars = chart(show(page, tmp_path / "r.html"), "Effect on the outputs").locator("rect").all()
    assert bars[0].bounding_box()["width"] == pytest.approx(4 * bars[1].bounding_box()["width"], abs=1)


def test_a_long_run_is_drawn_against_time_and_temperature(page, nndyno, any_model, zone, tmp_path):  # noqa: F811
    nndyno("bench", any_model, "--on", SPRINTER, *TEN_MINUTES, "--warmup", 0, "--html", "r.html")
    unfold(show(page, tmp_path / "r.html"))
    for title in ("Sustained latency", "Temperature over time", "Latency against temperature"):
        assert chart(page, title).is_visible()
    assert chart(page, "Sustained latency").locator(".flag").count() == 1
    assert page.evaluate(CLIPPED_TEXT) == []
