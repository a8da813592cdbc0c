"""The page in real Chromium, at the size of a phone."""

import re
import socket
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pytest
import yaml
from playwright.sync_api import expect

from edge import demo
from edge.capture import live
from edge.capture.recordings import Recording
from edge.core import traits
from edge.core.site import Site
from edge.core.traits import Missing
from edge.outputs.messages.bodies import Message, history_messages
from edge.outputs.report.colours import COLOURS
from edge.store.keeper import PictureKeeper
from edge.wheat.detecting.detections import Detections
from edge.wheat.pipeline import EarsView
from edge.wheat.tracking.window import TrackedFrame
from tests.browser import MARKUP, assert_fits_phone_and_desktop, chromium, phone
from tests.pages import CORN_PLOTS, Stand, ago, corn_at, corn_stand
from tests.support import running, wait_for, write_config

WEB = {"enabled": True, "port": 0}
STALE = re.compile("stale")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with phone(browser) as page:
        yield page


@pytest.fixture
def stand(tmp_path):
    with corn_stand(tmp_path) as stand:
        yield stand


@contextmanager
def filming(stand, see):
    """A live camera, and the health reports that go with it."""
    stop = threading.Event()

    def film():
        while not stop.wait(0.1):
            see()
            stand.report()

    thread = threading.Thread(target=film)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def on_screen(page, x, y):
    """For a position in the camera's pixels."""
    sheet = page.locator("#view .sheet")
    sheet.scroll_into_view_if_needed()
    box = sheet.bounding_box()
    return box["x"] + x * box["width"] / 1920, box["y"] + y * box["width"] / 1920


def test_corn_shows_plots_numbered_plants_and_ranked_leaves(stand, page):
    measurement = stand.measure_corn()
    numbers = [identity.plant for _, identity in measurement.plants]
    with filming(stand, stand.see_corn):
        page.goto(stand.address)
        expect(page.locator("#header")).to_have_class("fine")
        expect(page.locator("#status")).to_have_text(re.compile(r"Next measurement in \d min"))
        expect(page.locator("#view .label.plot")).to_contain_text(["Süd 007", "(1)>"])
        expect(page.locator("#view .label.plant")).to_contain_text([f"#{n}" for n in numbers])
        expect(page.locator("#view .label.uncounted")).to_have_count(len(measurement.uncounted))
        expect(page.locator("#plots")).to_contain_text(f"B73{MARKUP}")
        expect(page.locator("#plants")).to_contain_text(re.compile(r"\d{4} ± \d+"))
        expect(page.locator("#plant-picture .label.leaf").first).to_be_visible()
        assert_fits_phone_and_desktop(page, "corn")

    page.select_option("#plant", str(numbers[-1]))
    leaves = len(measurement.plants[-1][0].plant.leaf_traits)
    expect(page.locator("#leaves tbody th")).to_have_text([str(n) for n in range(leaves, 0, -1)])
    stem, canvas = page.locator("#skeletons polyline").first, page.locator("#skeletons")
    before = stem.get_attribute("points")
    canvas.drag_to(canvas, source_position={"x": 50, "y": 50}, target_position={"x": 150, "y": 60})
    assert stem.get_attribute("points") != before


def test_a_picture_gets_its_numbers_once_it_has_been_measured(stand, page):
    measurement = stand.see_corn()
    page.goto(stand.address)
    expect(page.locator("#view .label.plant").first).to_contain_text("mm")
    expect(page.locator("#view .label.plant").first).not_to_contain_text("#")
    stand.content.measured(measurement)
    expect(page.locator("#view .label.plant").first).to_contain_text("#")


def test_a_plot_drawn_on_a_phone_holds_the_plant_inside_it(stand, page):
    plant = stand.measure_corn().uncounted[-1]
    (x, y), distance_mm = plant.outline.stem.px[0], plant.traits["distance_mm"]
    page.goto(stand.address)
    page.tap("#draw")
    page.touchscreen.tap(*on_screen(page, 100, 100))  # must not spoil a configured plot
    page.tap("#new-plot")
    expect(page.locator("#plot-problems")).to_contain_text("at least three corners")
    expect(page.locator("#copy")).to_be_disabled()
    corners = [(x - 150, y - 300), (x + 150, y - 300), (x + 150, y + 40), (x - 150, y + 40)]
    for corner in [*corners, (100, 100)]:
        page.touchscreen.tap(*on_screen(page, *corner))
    page.tap("#undo-corner")
    page.get_by_role("button", name="Finish corners").tap()
    page.touchscreen.tap(*on_screen(page, 100, 100))  # now only for its distance
    page.mouse.move(*on_screen(page, *corners[0]))
    page.mouse.down()
    corners[0] = (x - 100, y - 500)
    page.mouse.move(*on_screen(page, *corners[0]))
    page.mouse.up()
    expect(page.locator("#plot-holds")).to_contain_text(re.compile("It holds [1-9]"))

    page.fill("#plot-name", "Süd 007")
    expect(page.locator("#plot-problems")).to_have_text("Two plots are named Süd 007.")
    page.fill("#plot-name", 'NO: "1", #2 \\ \x85')
    page.fill("#plot-genotype", "010")
    page.fill("#plot-furthest", "1000")
    expect(page.locator("#plot-holds")).to_contain_text("It holds 0 of the")
    page.fill("#plot-furthest", "5000")
    page.context.grant_permissions(["clipboard-read"])
    page.tap("#copy")
    site = Site(**yaml.safe_load(page.evaluate("navigator.clipboard.readText()")))
    assert site.plots[:2] == stand.config.plots
    drawn = site.plot_of(plant.outline.stem.px[0], distance_mm)
    assert (drawn.name, drawn.genotype) == ('NO: "1", #2 \\ \x85', "010")
    assert np.abs(np.subtract(drawn.polygon, corners)).max() < 8
    assert_fits_phone_and_desktop(page, "drawing")

    page.tap("#close-editor")
    expect(page.locator("#view polygon.plot")).to_have_count(len(CORN_PLOTS))
    page.touchscreen.tap(*on_screen(page, *plant.outline.stem.px[len(plant.outline.stem.px) // 3]))
    expect(page.locator("#pointer")).to_contain_text("mm away")
    shown_mm = int(re.search(r"(\d+) mm away", page.inner_text("#pointer"))[1])
    assert shown_mm == pytest.approx(distance_mm, rel=0.15)


def test_an_old_picture_and_old_values_show_their_age(stand, page):
    stand.measure_corn(ago(minutes=7))
    page.goto(stand.address)
    expect(page.locator("#view-age")).to_have_text("Not live: this picture is 7 min old")
    expect(page.locator("#view-section")).to_have_class(STALE)
    expect(page.locator("#header")).to_have_class("warning")
    expect(page.locator("#advice")).to_be_empty()
    expect(page.locator("#latest-age")).to_be_hidden()

    stand.measure_corn(ago(hours=5))
    stand.due = time.monotonic() - 3600
    stand.report(ago(minutes=10))
    expect(page.locator("#latest-age")).to_have_text("These values are 5 h old")
    expect(page.locator("#health-age")).to_have_text("This report is 10 min old")
    expect(page.locator("#notices")).to_contain_text("A measurement is late. It was due 60 min ago")
    expect(page.locator("#header")).to_have_class("fault")


def test_an_unusable_picture_is_never_green(stand, page):
    frame = stand.measure_corn().frame
    page.goto(stand.address)
    for fault, level in (("fogged", "fault"), ("dark", "warning")):
        stand.content.rejected(replace(frame, captured=ago()), fault)
        expect(page.locator("#status")).to_contain_text(f"The picture is {fault}")
        expect(page.locator("#header")).to_have_class(level)


def test_a_stopped_daemon_turns_everything_stale_wherever_the_page_is_scrolled(stand, page):
    stand.measure_corn()
    page.goto(stand.address)
    expect(page.locator("#leaves")).to_be_visible()
    page.locator("#health").scroll_into_view_if_needed()
    stand.close()
    expect(page.locator("#status")).to_contain_text("The stand has not answered for")
    expect(page.locator("#status")).to_be_in_viewport()
    for part in ("view", "latest", "plant", "skeleton", "health"):
        expect(page.locator(f"#{part}-section")).to_have_class(STALE)
    expect(page.locator("#seen")).not_to_have_text("live")
    assert_fits_phone_and_desktop(page, "stopped")


def test_a_restart_with_no_camera_shows_the_store_and_every_fault(stand, page):
    for hours in range(120, 47, -3):
        stand.record(history_messages(corn_at(ago(hours=hours, minutes=1))))
    stand.report(
        camera="lost",
        camera_fault="no ZED is on USB",
        broker_fault="localhost:1883: [Errno 111] Connection refused",
        backlog=12,
    )
    page.goto(stand.address)
    expect(page.locator("#status")).to_contain_text("The camera is lost, and")
    expect(page.locator("#notices .fault")).to_contain_text(
        ["No ZED is on USB", "The broker is unreachable. localhost:1883: Connection refused."]
    )
    expect(page.locator("#notices")).to_contain_text("Measurements are kept on the stand")
    expect(page.locator("#latest-age")).to_have_text("These values are 2 days old")
    expect(page.locator("#plots")).to_contain_text(f"B73{MARKUP}")
    expect(page.locator("#season .curve").first).to_be_attached()
    days = re.findall(
        r"\d+ [A-Z][a-z]{2}", " ".join(page.locator("#season text").all_text_contents())
    )
    assert len(set(days)) >= 3
    assert "Nothing has been measured" not in page.inner_text("body")
    page.select_option("#trait", "plant/growth_mm_day")
    expect(page.locator("#season-reasons")).to_contain_text("Empty in 100% of the measurements")
    assert_fits_phone_and_desktop(page, "restarted")


def test_a_point_of_the_season_shows_its_kept_picture_or_the_nearest(stand, page):
    keeper = PictureKeeper(stand.config.storage.directory, 1e9, None, live=False)
    for hours, is_kept in ((200, False), (72, True), (60, False), (30, True)):
        measurement = corn_at(ago(hours=hours))
        stand.record(history_messages(measurement))
        if is_kept:
            keeper.keep(measurement.frame, [])
    page.goto(stand.address)
    expect(page.locator("#view-age")).to_have_text("Not live: this picture is 30 h old")
    expect(page.locator("#season .curve").first).to_be_attached()
    page.locator("#season .chart").tap(position={"x": 50, "y": 40})
    expect(page.locator("#point")).to_contain_text("No picture was kept.")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#kept .label.plant")).to_have_count(len(measurement.plants))
    expect(page.locator("#kept .label.plot")).to_have_count(2)
    expect(page.locator("#point")).not_to_contain_text("nearest")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#point")).to_contain_text("this is the nearest, from 12 h earlier")
    assert_fits_phone_and_desktop(page, "kept")


def test_finding_nothing_is_not_the_same_as_measuring_nothing(stand, page):
    page.goto(stand.address)
    expect(page.locator("#no-latest")).to_have_text("Nothing has been measured yet.")
    expect(page.locator("#header")).to_have_class("warning")
    bare = traits.all_missing(traits.CORN_PLOT, Missing("no plants were seen")) | {"plants": 0}
    plots = tuple((plot, bare) for plot in stand.config.plots)
    stand.content.measured(replace(corn_at(ago()), plants=(), plots=plots))
    expect(page.locator("#no-latest")).to_have_text("The last measurement found no plants.")
    expect(page.locator("#notices")).to_contain_text("2 plots are empty")
    expect(page.locator("#plots .reasons")).to_contain_text("no plants were seen")


def test_a_camera_unplugged_between_measurements_is_noticed_and_its_return_too(
    broker, tmp_path, zed, page, monkeypatch
):
    monkeypatch.setattr(live, "SETTLING_S", 0)
    subscriber, _ = broker.subscribe(), zed("SUCCESS SUCCESS")
    config = write_config(tmp_path, broker.port, crop="corn", corn={"burst_frames": 1}, web=WEB)
    with running(config) as address:
        wait_for(
            lambda: "resting" in [health["camera"] for health in subscriber.messages("health")]
        )
        zed("CAMERA_NOT_DETECTED")
        page.goto(address)
        expect(page.locator("#status")).to_contain_text("The camera is lost")
        expect(page.locator("#view-age")).to_contain_text("Not live")
        zed("SUCCESS SUCCESS")
        expect(page.locator("#seen")).to_have_text("live")
        expect(page.locator("#status")).not_to_contain_text("lost")
    assert len(subscriber.messages("corn/canopy")) == 1  # looking records nothing


def test_a_missing_or_changed_token_gets_a_field(tmp_path, page, caplog):
    token, web = tmp_path / "token", {"token_file": tmp_path / "token"}
    token.write_text("a-long-enough-secret\n")
    with Stand(tmp_path, web=web) as stand:
        assert page.goto(f"{stand.address}?token=wrong").status == 403
        expect(page.locator("#token-help")).to_contain_text("not this stand's")
        assert_fits_phone_and_desktop(page, "token")
        page.goto(f"{stand.address}?token=a-long-enough-secret")
        expect(page.locator("#stand")).to_have_text("north-1")
        assert page.url == stand.address
    token.write_text("another-long-secret\n")
    with Stand(tmp_path, web=web | {"port": urlsplit(stand.address).port}):
        expect(page.locator("#status")).to_contain_text("A token is needed")
        expect(page.locator("#main")).to_be_hidden()
        for typed, help_text in (
            ("a-long-enough-secret", "That is not"),
            ("another-long-secret ", ""),
        ):
            page.fill("#token", typed)
            page.press("#token", "Enter")
            expect(page.locator("#token-help")).to_contain_text(help_text)
        expect(page.locator("#main")).to_be_visible()
        expect(page.locator("#token-form")).to_be_hidden()
    assert "secret" not in caplog.text


def _canopy(index, plot, time, day):
    values = traits.all_missing(traits.CANOPY, Missing("no wind readings"))
    values |= {"ears": 0, "canopy_height_mm": 600 + 4 * day + 6 * index}
    if index:  # the first plot is empty, and so absent from one chart
        values |= {"ears": 5 + index, "median_frequency_hz": 1.2 + index / 124 - day / 3000}
    body = {"plot": plot["name"], "genotype": plot["genotype"]}
    return Message("wheat/traits", time, body | traits.as_fields(traits.CANOPY, values))


def test_32_plots_are_all_shown_in_steady_colours_within_100_kb_a_second(tmp_path, page):
    frame = next(iter(Recording(demo.WHEAT_720P_VIDEO).frames()))
    cell = np.array([(4, 4), (156, 4), (156, 156), (4, 156)])
    plots = [
        {"name": f"p-{n + 101}", "genotype": f"Line {n % 8}", "polygon": polygon.tolist()}
        for n in range(32)
        for polygon in [cell + 160 * np.array([n % 8, n // 8])]
    ]
    random = np.random.default_rng(0)
    boxes = np.c_[random.uniform((0, 0), (1250, 690), (300, 2)), np.full((300, 2), 30)]
    ears = Detections.from_boxes(boxes, np.ones(300))
    recent = tuple(TrackedFrame(n, n / 30, ears, np.arange(300)) for n in range(6))
    with Stand(tmp_path, "wheat", plots=plots) as stand:
        for day in [*range(20), *range(28, 60)]:
            moment = ago(days=59 - day)
            stand.record([_canopy(index, plot, moment, day) for index, plot in enumerate(plots)])

        def see():
            stand.content.saw(EarsView(replace(frame, captured=ago()), recent))

        with filming(stand, see):
            received = []
            page.on("response", lambda r: received.append(int(r.headers.get("content-length", 0))))
            started = time.monotonic()
            page.goto(stand.address)
            expect(page.locator("#season .curve")).to_have_count(31)
            wait_for(lambda: page.wait_for_timeout(100) or sum(received) > 400_000)
            # The newest answer is paid for by the pause that follows it.
            assert sum(received) - max(received) < 100_000 * (time.monotonic() - started)
        expect(page.locator("#view .label.plot")).to_have_count(32)
        expect(page.locator("#notices")).to_contain_text("no ears in p-101")
        assert_fits_phone_and_desktop(page, "32-plots")

        def styles():
            return page.eval_on_selector_all(
                "#season .legend line",
                "(keys) => keys.map((key) => key.outerHTML.match(/stroke.*/)[0])",
            )

        by_frequency, ticks = styles(), page.locator("#season .axes").text_content()
        assert ("1.20" in ticks, "0.0" in ticks) == (True, False)
        assert page.locator("#season .curve path").first.get_attribute("d").count("M") == 2
        page.select_option("#trait", "plot/canopy_height_mm")
        expect(page.locator("#season .curve")).to_have_count(32)
        assert (styles()[1:], len(set(styles()))) == (by_frequency, 32)
        assert page.locator("#view polygon.plot").nth(9).get_attribute("stroke") == COLOURS[1]
        page.get_by_role("button", name="p-132").tap()
        expect(page.locator("#season .curve:not(.faded)")).to_have_count(1)

        name = page.locator("#plots tbody th").last
        page.locator("#plots tbody td").last.scroll_into_view_if_needed()
        assert page.locator("#plots .scroll").evaluate("(table) => table.scrollLeft") > 0
        expect(name).to_contain_text("p-132Line 7")
        expect(name).to_be_in_viewport(ratio=0.9)


def test_wheat_moves_and_shows_its_spectrum_despite_stuck_viewers(broker, tmp_path, page):
    settings = {"camera": {"source": demo.WHEAT_VIDEO, "loop": True}, "wheat": {"window_s": 5}}
    with (
        running(write_config(tmp_path, broker.port, crop="wheat", web=WEB, **settings)) as address,
        ExitStack() as stuck,
    ):
        for request in (b"GET /view.jpg HTTP/1.1\r\nHost: localhost\r\n\r\n", b"GET /sta") * 4:
            stuck.enter_context(
                socket.create_connection(("127.0.0.1", urlsplit(address).port))
            ).sendall(request)
        page.goto(address)
        expect(page.locator("#spectra .curve")).to_have_count(1)
        first = page.get_attribute("#view img", "src")
        expect(page.locator("#view img")).not_to_have_attribute("src", first)
        expect(page.locator("#plots .reasons")).to_contain_text("no stereo calibration")
        assert_fits_phone_and_desktop(page, "wheat")
