"""The replay report and the comparison page in real browsers, worked by mouse, keys and touch."""

import json
import math
import re
import time
from functools import partial
from urllib.parse import parse_qsl, urlsplit

import browsers
import made_bags as made
import numpy as np
import pytest
from made_frames import CART, frame_at

from crowdnav_occ.cli import main
from crowdnav_occ.datatypes import Command, KeepOut
from crowdnav_occ.drawing.frames import COLOURS
from crowdnav_occ.evaluation import comparison
from crowdnav_occ.evaluation.episodes import Trial, run_episodes
from crowdnav_occ.evaluation.player.pages import write_page
from crowdnav_occ.evaluation.player.playback import Playback
from crowdnav_occ.evaluation.replay import session
from crowdnav_occ.perception.mapping.forecast import FORECAST_SHAPE
from crowdnav_occ.settings import NavigatorConfig
from crowdnav_occ.sim.scenario import Scenario

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys

HOSTILE = "<!--</script><img src=x onerror=document.title=1>"
COLOUR_AT = """const [left, top] = mapView.pixel(arguments[0]).map((part) => part * devicePixelRatio);
return [...mapView.context.getImageData(left, top, 1, 1).data.slice(0, 3)];"""


class Page:
    def __init__(self, browser, path, address=""):
        self.browser = browser
        browser.get("about:blank")
        browser.get(path.as_uri() + address)
        self.run("window.errors = []; onerror = (message) => errors.push(message)")

    def run(self, script, *arguments):
        """In the page's own scope, which Firefox's driver does not see into."""
        return self.browser.execute_script(
            "return new window.Function(arguments[0])(...arguments[1])", script, list(arguments)
        )

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self[selector].get_property("textContent")

    @property
    def time(self):
        return float(self["#time"].get_property("value"))

    @property
    def actions(self):
        return webdriver.ActionChains(self.browser, duration=0)

    def press(self, *keys):
        self.actions.send_keys(*keys).perform()

    def colour_at(self, x, y):
        colour = "#" + bytes(self.run(COLOUR_AT, [x, y])).hex()
        return next((name for name, value in COLOURS.items() if value == colour), colour)

    def address(self):
        """Once it has caught up with the view."""
        wait_for(lambda: self.run("return location.hash === address()"))
        return {name: float(value) for name, value in parse_qsl(urlsplit(self.browser.current_url).fragment)}


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module", params=browsers.PROGRAMS)
def browser(request):
    with browsers.start(request.param) as browser:
        browser.set_window_size(1366, 768)
        yield browser


@pytest.fixture
def visit(browser):
    yield partial(Page, browser)
    assert not browser.execute_script("return window.errors")


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """The truth stops at 4 s, and two scans are unusable."""
    entries = made.drive(6) + made.every(0.1, 4, "/ground_truth/people", made.truth)
    entries += made.every(0.05, 6, "/cmd_vel", lambda time: made.twist(made.SPEED, made.TURN_RATE))
    entries += [(0.95, "/goal_pose", made.goal(0.95, "odom", 4, 1))]
    entries += [(4.05, "/scan", made.scan(4.05, ranges=np.full(720, np.nan, np.float32)))]
    entries += [(4.55, "/scan", (made.scan(0)[0], b"damaged"))]
    return made.write_bag(tmp_path_factory.mktemp("pages") / "<img src=x>", entries)


def report_of(bag, name):
    assert main(["replay", str(bag), "--out", str(bag.with_name(name))]) == 0
    return bag.with_name(name) / "report.html"


@pytest.fixture(scope="module")
def report(bag):
    return report_of(bag, "whole")


@pytest.fixture(scope="module")
def thinned(bag):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(session, "Playback", partial(Playback, max_bytes=20_000))
        return report_of(bag, "thinned")


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """A cart with two lidars for 20 minutes. Person 9 is there for one scan, and person 1 is hidden for a second."""
    playback, keep_out = Playback(CART, max_bytes=200_000), KeepOut(np.ones((10, 10)), 0.1, (-2, -2, 0))
    scenery = {"keep_out": keep_out, "walls": np.array([[-3.0, 3, 3, 3]]), "posts": np.zeros((0, 3))}
    scenery["hidden"] = np.zeros(FORECAST_SHAPE)
    scenery["hidden"][1, 17, 14] = 0.3  # 2.2 m ahead and 1 m to the left
    playback.add(frame_at(0, pose=(0, 0, math.pi / 2), lidars=(0, math.pi), **scenery))
    for index in range(1, 6000):
        people, more = [{"y": 3, "x": index / 1000, "vx": 0.5, "hidden": 1000 <= index <= 1005}], {}
        if index == 5555:
            people.append({"id": 9, "x": 1.2, "probability": 0.8})
            more = {"status": f"guard: {HOSTILE}", "wanted": Command(1.0), "cause": (1.0, 0.0)}
        playback.add(frame_at(index / 5, *people, lidars=(0, None), goal=(3, 0), **more))
    path = tmp_path_factory.mktemp("pages") / "long.html"
    trip = comparison.Trip(HOSTILE, 0, {HOSTILE: "timeout"}, 1200, 0.05, "timeout", playback)
    values = {"figures": {HOSTILE: {}}, "outcomes": {HOSTILE: {"timeout": 1}}, "options": {"site": HOSTILE}}
    write_page(path, "comparison.html", [playback], values | {"episodes": 1, "differences": [], "trips": [trip]})
    return path


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    scenario, path = Scenario(), tmp_path_factory.mktemp("pages") / "drivers.html"
    results = {driver: run_episodes(scenario, driver, range(2)) for driver in ("orca", "social_force")}
    comparison.write_comparison(path, results, lambda name, seed: Trial(scenario, name, [seed], NavigatorConfig()), {})
    return path, results


def test_a_page_needs_no_other_file(report):
    code = re.sub(r'<script class="run".*?</script>', "", report.read_text(encoding="utf-8"))
    assert not re.search(r"https?:|<script src|url\(|<link(?! rel=.icon. href=.data:)", code)


def test_the_top_says_what_happened_and_the_controls_are_in_view(visit, report):
    page = visit(report)
    assert page.text("h1") == "Replay of <img src=x>" and page.run("return document.images.length") == 0
    assert "Not reached (4.0, 1.0), from /goal_pose at 1.0 s." in page.text("#headlines")
    assert page.run("return element('timeline').getBoundingClientRect().top + 60 < innerHeight")
    closest = json.loads(report.with_name("summary.json").read_text())["closest_approaches"][0]
    page["#headlines [data-person]"].click()
    assert page.address() == {"t": pytest.approx(closest["time"]), "person": closest["id"]}
    assert f"gap {closest['gap']:.2f} m" in page.text("#person-now")


def test_the_map_and_the_readout_show_the_moment_in_the_address(visit, report):
    page, (x, y) = visit(report, "#t=3&span=16"), made.people_at(3.0)[0]
    assert (page.text("#scan"), page.text("#recorded")) == ("3.00 s", "0.30 m/s, 0.20 rad/s")
    assert [page.colour_at(*at) for at in ((-2, -2), (7, -7), (x + 0.1, y + 0.03), (x + 0.4, y + 1.5))] == [
        "free",
        "unseen",
        "pale person",
        "unseen",
    ]
    assert visit(report, "#t=x&span=-3&run=7&person=999&event=1e9&speed=3&x=2&kind=55").address() == {"t": 0, "span": 2}


@pytest.mark.parametrize("name", ["report", "thinned"])
def test_each_event_leads_to_its_moment(visit, request, name):
    page = visit(request.getfixturevalue(name))
    assert ("one scan in 8" in page.text("#thinned")) == (name == "thinned")
    events = page.run("return run.events")
    assert {"goal", "close", "disagreement", "miss", "fault"} <= {event["kind"] for event in events}
    page["#events button"].click()
    for event in events:
        now, scan, told = page.run(
            "return [state.t, element('scan').textContent, document.querySelector('#events .current').textContent]"
        )
        assert now == event["time"] and event["text"] in told
        assert event["kind"] == "fault" or scan.startswith(f"{now:.2f} s")
        page.press("n")
    page[f".mark[data-event='{[event['kind'] for event in events].index('fault')}']"].click()
    assert page.time == 4.05
    assert page[".unscored"].get_property("title") == "No truth from 4.0 s to 5.9 s"
    page.press(Keys.RIGHT)
    assert page.text("#scan").endswith("unscored")


def test_keys_work_wherever_the_focus_is(visit, report):
    page = visit(report)
    page["#forward"].click()
    page.press(Keys.RIGHT, Keys.RIGHT, Keys.LEFT)
    assert page.time == 0.2
    for selector in ("#speed", "#slider", "#approaches .jump", "#follow"):
        page.run("arguments[0].focus()", page[selector])
        page.press(Keys.RIGHT)
    assert page.address() == {"t": 0.6}
    page.run("arguments[0].focus()", page["#approaches .jump"])
    page.press(" ")
    wait_for(lambda: page.time > 0.7)
    page["#time"].click()
    assert page.text("#play") == "Play" and "person" not in page.address()
    for typed, expected in (("0:02,5", 2.5), ("soon", 2.5), ("99 s", 5.9)):
        page.run("element('time').select()")
        page["#time"].send_keys(typed, Keys.ENTER)
        assert page.time == expected


def test_the_view_survives_reload_and_back(visit, report):
    page, person = visit(report, "#t=3"), made.people_at(3.0)[0]
    left, top, width, height = page.run(
        "return [...mapView.pixel(arguments[0]), mapView.width, mapView.height]", person
    )
    page.actions.move_to_element_with_offset(page["#map"], left - width / 2, top - height / 2).click().perform()
    assert "Never hidden" in page.text("#person-story")
    page.press("f", *[Keys.RIGHT] * 10)
    assert math.dist(page.run("return mapView.centre"), made.people_at(4.0)[0]) < 0.25
    x, y, scale = page.run("return [...mapView.centre, mapView.scale]")
    page.actions.move_to_element(page["#map"]).click_and_hold().move_by_offset(60, 30).release().perform()
    assert page.run("return mapView.centre") == pytest.approx([x - 60 / scale, y + 30 / scale])
    origin = webdriver.common.actions.wheel_input.ScrollOrigin.from_element(page["#map"])
    page.actions.scroll_from_origin(origin, 0, -100).perform()
    wait_for(lambda: page.address().get("span", 12) < 12)
    view = page.address()
    assert view.keys() == {"t", "span", "x", "y", "person"}
    page.browser.refresh()
    assert page.address() == view and page.time == 4
    page["#next"].click()
    assert page.time > 4
    page.browser.back()
    wait_for(lambda: page.time == 4)
    assert page.address() == view


def test_playing_waits_while_the_slider_is_held(visit, report):
    page = visit(report, "#speed=0.25")
    page["#play"].click()
    page.actions.click_and_hold(page["#slider"]).perform()
    held = page.time
    time.sleep(0.3)
    assert page.time == held == pytest.approx(2.95, abs=0.1)
    page.actions.release().perform()
    wait_for(lambda: page.time > held)


def test_only_a_left_click_on_a_chart_moves_the_time(visit, report):
    page = visit(report)
    chart = page["#charts canvas"]
    page.run("arguments[0].scrollIntoView({block: 'center'}); oncontextmenu = () => false", chart)
    page.actions.context_click(chart).perform()
    assert page.time == 0
    page.actions.click(chart).perform()
    assert page.time == pytest.approx(2.9, abs=0.11)


def test_on_a_phone_a_swipe_over_a_chart_scrolls_and_a_pinch_zooms(visit, browser, report):
    if browser.name != "chrome":
        pytest.skip("only Chromium emulates a phone")

    def touch(selector, *moves):
        """Each move is every finger's offset from the element's middle."""
        box = page.run(
            "arguments[0].scrollIntoView({block: 'center'}); return arguments[0].getBoundingClientRect()",
            page[selector],
        )
        for kind, fingers in zip(["Start", *["Move"] * (len(moves) - 1), "End"], [*moves, []], strict=True):
            points = [{"x": box["x"] + box["width"] / 2 + x, "y": box["y"] + box["height"] / 2 + y} for x, y in fingers]
            browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    phone = {"width": 390, "height": 780, "deviceScaleFactor": 2, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        page = visit(report)
        assert page.run("return document.documentElement.scrollWidth") == 390
        touch("#map", *[[(-reach, 0), (reach, 0)] for reach in (40, 60, 80)])
        assert page.address() == {"t": 0, "span": pytest.approx(6)}
        touch("#charts canvas", [(0, 0)])
        wait_for(lambda: page.time > 0)
        tapped = page.time
        touch("#charts canvas", *[[(-60, down)] for down in range(0, 200, 40)])
        assert page.run("return element('charts').getBoundingClientRect().top") > 420
        assert page.time == tapped
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_a_long_run_is_charted_whole_with_its_one_scan_values(visit, long_run):
    page = visit(long_run)
    assert page.text("#range") == "0.0 s to 1199.8 s"
    lowest = page.run("""const canvas = document.querySelector("#charts canvas");
        const row = canvas.getContext("2d").getImageData(0, canvas.height - 5, canvas.width, 1).data;
        return row.findIndex((value, place) => place % 4 === 0 && value > 220) / row.length""")
    assert lowest == pytest.approx(5555 / 6000, abs=0.01)
    page[".mark"].click()
    assert (page.time, page.text("#wanted")) == (1111, "1.00 m/s, 0.00 rad/s")
    assert "gap 0.05 m; 80% likely a person" in page.text("#person-now")
    assert "no reading from 1 of 2 lidars" in page.text("#scan")
    assert page.text("#status") == f"guard: {HOSTILE}" and page.run("return document.images.length") == 0
    page["#person [value='1']"].click()
    assert "Hidden once: 200.0 to 201.0 s." in page.text("#person-story")
    page["#window [value='60']"].click()
    assert page.text("#range") == "1080.0 s to 1140.0 s, a part of the run, which ends at 1199.8 s"


def test_the_map_has_the_footprint_every_lidar_and_the_keep_outs(visit, long_run):
    page = visit(long_run)
    expected = {(0.2, 0.8): "robot", (0.5, 0.3): "free", (1, -3): "free", (1, -4.4): "unseen", (-1.5, -1.5): "keep out"}
    expected[-1.0, 2.2] = "may come"
    assert {place: page.colour_at(*place) for place in expected} == expected


def test_the_comparison_plays_each_drivers_worst_trips(visit, compared):
    path, results = compared
    page = visit(path)
    assert page.text("h1") == "2 drivers on the same 2 episodes"
    assert "ended otherwise" not in page.text("#trips")
    worst = results["social_force"][comparison.worst_first(results["social_force"])[0]]
    page["#trips [data-run='2']"].click()
    assert page.text("#run :checked").startswith(f"social_force, seed {worst['seed']}:")
    page["#speed [value='64']"].click()
    page["#play"].click()
    wait_for(lambda: page.text("#play") == "Play")
    assert page.time == pytest.approx(worst["time"], abs=0.01)
    assert page.text("#run :checked").endswith(page.text("#status"))
    page.browser.back()
    wait_for(lambda: page.text("#run :checked").startswith("orca"))
