import ast
import json
import re
import shutil
import subprocess

import pytest

from animat.report import write_report
from animat.text import escape_text
from tests.report.synthetic_runs import FIXTURES, INJECTION_NAMES, write_logs, write_run

CHROMIUM = shutil.which("chromium")
pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH."),
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def open_report(browser, tmp_path, monkeypatch):
    """A function that opens a report. The page must make no other request and log no error."""
    monkeypatch.chdir(tmp_path)
    page, requests, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def load_page(*directories):
        page.goto(write_report(directories).resolve().as_uri())
        page.wait_for_selector("body[data-drawn]")
        assert page.locator(".plot").count() == page.locator(".plot.js-plotly-plot").count()
        return page

    yield load_page
    page.close()
    assert (len(requests), errors) == (1, [])


def read_commands(page):
    python = page.text_content("#python").split("\n", 3)[-1]
    return page.text_content("#shell"), re.sub(r"\n *", "", python)


def click_point(page, point_index):
    box = page.locator("#front .trace").first.locator(".point").nth(point_index).bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)


def test_sliders_select_a_policy(open_report, tmp_path):
    write_logs(
        write_run(tmp_path / "my run", points=[(0, 10), (4, 4.56789), (10, 0)], standard_error=0)
    )
    page = open_report("my run")
    assert read_commands(page)[0] == "animat eval 'my run' --maximize food"
    food, water = page.get_by_role("slider").all()
    water.fill("2")
    assert read_commands(page) == (
        "animat eval 'my run' --maximize food --at-least water=4.567",
        "policy = agent.policy(maximize='food', at_least={'water': 4.567})",
    )
    assert page.locator(".returns dd").all_inner_texts() == ["4", "4.56789"]
    assert page.inner_text("#feasible-count") == "Policies that meet the limits: 2 of 3."
    assert page.inner_text(".distributions p") == "5th percentile 2.2, median 4, of 200 episodes"
    assert page.evaluate("document.querySelector('.distributions .plot').data[1].x") == [2.2]
    page.select_option("select", "water")
    assert page.inner_text(".returns dd") == "0"
    food.fill("3")
    assert page.inner_text("#feasible-count") == "No known policy meets these limits."
    assert not page.is_visible("#shell")


@pytest.mark.parametrize(
    ("point_index", "options", "call"),
    [
        (2, "--maximize food --at-least water=4", "policy(maximize='food', at_least={'water': 4})"),
        (1, "--point 1", "front()[1].policy()"),
    ],
    ids=["by its limits", "on the discounted front only"],
)
def test_a_click_selects_a_policy(open_report, tmp_path, point_index, options, call):
    write_run(tmp_path / "run", points=[(0, 10), (2, 2), (4, 4), (10, 0)], standard_error=0)
    click_point(page := open_report("run"), point_index)
    assert read_commands(page) == (f"animat eval run {options}", f"policy = agent.{call}")


def test_four_objectives_are_plotted_as_parallel_coordinates(open_report, tmp_path):
    write_run(tmp_path / "run", [*"abcd"], [(0, 1, 2, 3), (3, 2, 2, 0), (1, 0, 2, 4)])
    page = open_report("run")
    page.get_by_role("slider").nth(3).fill("2")
    assert page.locator("#front .xtick").all_text_contents() == [*"abcd"]
    normalized_scores = page.evaluate("front.data.at(-1).y.filter((y) => y !== null)")
    assert normalized_scores == pytest.approx([1 / 3, 0, 0.5, 1])


def test_a_caution_is_an_objective_with_a_limit_slider(open_report, tmp_path):
    manifest_path = (
        write_run(tmp_path / "run", ["pay"], [[6], [8]], standard_error=0) / "agent.json"
    )
    manifest = json.loads(manifest_path.read_text())
    manifest["agent"]["details"]["motives"].append({"name": "caution"})
    for point, percentile in zip(manifest["agent"]["front"]["points"], (6, -8), strict=True):
        point["cautions"] = {"caution": percentile}
    manifest_path.write_text(json.dumps(manifest))
    (page := open_report("run")).get_by_role("slider").nth(1).fill("2")
    assert read_commands(page)[0] == "animat eval run --maximize pay --at-least caution=6"


def test_uncertain_points_meet_limits_by_their_intervals_and_are_selected_by_index(
    open_report, tmp_path
):
    write_run(tmp_path / "run")
    page = open_report("run")
    assert read_commands(page)[0] == "animat eval run --maximize food"
    page.get_by_role("slider").nth(1).fill("2")
    assert page.locator("output").nth(1).inner_text() == "at least 3.802"
    assert page.locator(".returns dd").all_inner_texts() == ["4 [3.803, 4.197]"] * 2
    assert page.inner_text("#episodes") == "From 200 episodes."
    assert read_commands(page)[0] == "animat eval run --point 1"


def test_an_open_loop_point_is_labelled_and_never_feasible(open_report, tmp_path):
    shutil.copytree(FIXTURES.with_name("format-3") / "open-loop", tmp_path / "run")
    page = open_report("run")
    assert page.inner_text("#feasible-count") == "Policies that meet the limits: 1 of 6."
    assert page.locator("td", has_text="open-loop").count() == 5


def test_the_controller_has_one_policy(open_report, tmp_path):
    shutil.copytree(FIXTURES / "controller", tmp_path / "run")
    assert read_commands(open_report("run")) == ("animat eval run", "policy = agent.policy()")


def test_names_are_escaped_in_html_shell_and_python(open_report, tmp_path):
    directory_name = "it's <b>$HOME"
    run = write_run(
        tmp_path / directory_name,
        INJECTION_NAMES,
        [(0, 1, 2), (2, 1, 0)],
        standard_error=0,
        env_id=INJECTION_NAMES[0],
    )
    write_logs(run, INJECTION_NAMES)
    page = open_report(directory_name)
    for slider in page.get_by_role("slider").all():
        slider.fill("1")
    assert page.evaluate("window.hacked") is None and not page.locator("a").count()
    assert page.inner_text("h1") == INJECTION_NAMES[0]
    escaped_names = [*map(escape_text, INJECTION_NAMES)]
    assert page.locator("#front :is(.xtitle, .ytitle)").all_text_contents() == escaped_names[:2]
    assert page.locator("#episode .legendtext").all_text_contents() == [*escaped_names, "curiosity"]

    shell, python = read_commands(page)
    limits = dict(zip(INJECTION_NAMES, (0, 1, 0), strict=True))
    script = f'animat() {{ printf "%s\\n" "$@"; }}; {shell}'
    arguments = subprocess.check_output(["bash", "-c", script], text=True).splitlines()
    assert shell.isprintable() and arguments[:4] == [
        "eval",
        directory_name,
        "--maximize",
        INJECTION_NAMES[0],
    ]
    assert arguments[5::2] == [f"{name}={limit}" for name, limit in limits.items()]
    keywords = ast.parse(python).body[0].value.keywords
    assert [ast.literal_eval(keyword.value) for keyword in keywords] == [INJECTION_NAMES[0], limits]


def test_names_are_escaped_in_a_comparison(open_report, tmp_path):
    for directory_name in ("<img src=x>/seed-0", "<img src=x>/seed-1", "b/seed-0"):
        run = write_run(
            tmp_path / "sweep" / directory_name, INJECTION_NAMES, [(0, 1, 2), (2, 1, 0)]
        )
        write_logs(run, INJECTION_NAMES)
    page = open_report("sweep")
    assert page.locator("tbody th").all_inner_texts() == ["<img src=x>", "b"]
    assert page.locator("#fronts .xtick").all_text_contents() == [
        *map(escape_text, INJECTION_NAMES)
    ]
