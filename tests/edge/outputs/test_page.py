"""The page in real Chromium. CROPSTAND_SCREENSHOTS names a folder for pictures of it."""

import http.client
import os
import socket
from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from edge import demo
from edge.capture import live
from edge.capture.frame import Frame
from edge.outputs.page import aiming, content
from edge.wheat.detecting.detections import Detections
from tests.seasons import fill_season
from tests.support import program, running, wait_for, write_config

WEB = {"enabled": True, "port": 0}
CORN = {"source": demo.CORN_PICTURE, "calibration": demo.CORN_CALIBRATION, "loop": True}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=90_000)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        page, problems = browser.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "request", lambda request: "127.0.0.1" in request.url or problems.append(request.url)
        )
        yield page
        browser.close()
    assert problems == []


def assert_fits_phone_and_desktop(page, name):
    for width in (375, 1300):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_timeout(1200)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("CROPSTAND_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)


def test_corn_shows_a_season_and_a_skeleton_that_turns(broker, tmp_path, page):
    name = "<img src=x onerror=alert(1)>"
    fill_season(tmp_path / "data", days=120, per_day=2, plot=name)
    with running(
        write_config(
            tmp_path,
            broker.port,
            crop="corn",
            camera=CORN,
            interval_s=600,
            web=WEB,
            plots=[{"name": name}],
        )
    ) as address:
        page.goto(address)
        expect(page.locator("#latest th").first).to_have_text(f"{name}, plant 1")
        expect(page.locator("#season polyline")).to_have_count(3)
        expect(page.locator("#advice")).to_have_text("The aim looks good.")
        assert page.locator("img").count() == 1
        assert_fits_phone_and_desktop(page, "corn")

        stem, canvas = page.locator("#skeletons polyline").first, page.locator("#skeletons")
        before = stem.get_attribute("points")
        canvas.drag_to(
            canvas, source_position={"x": 50, "y": 50}, target_position={"x": 150, "y": 60}
        )
        assert stem.get_attribute("points") != before
        page.select_option("#trait", "leaf_count")
        expect(page.locator("#definition")).to_contain_text("Leaves seen")
    expect(page.locator("#status")).to_have_text("The stand does not answer")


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
        expect(page.locator("#spectra polyline")).to_have_count(1)
        first = page.locator("#view").screenshot()
        wait_for(lambda: page.locator("#view").screenshot() != first)
        expect(page.locator("#reasons")).to_contain_text("no stereo calibration")
        assert_fits_phone_and_desktop(page, "wheat")


def get(address, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        response.read()
        return response


def test_a_token_guards_everything(broker, tmp_path, page, caplog):
    (tmp_path / "token").write_text("a-long-enough-secret\n")
    with running(
        write_config(
            tmp_path,
            broker.port,
            crop="corn",
            camera=CORN,
            interval_s=600,
            web=WEB | {"token_file": "token"},
        )
    ) as address:
        for path in ("/", "/view.jpg", "/state.json", "/season.json", "/?token=wrong", "/?token="):
            assert get(address, path, Cookie="cropstand=é").status == 403
        page.goto(f"{address}?token=a-long-enough-secret")
        expect(page.locator("#stand")).to_have_text("north-1")
        assert page.url == address
    assert "secret" not in caplog.text


def test_a_viewer_wakes_the_camera_without_recording_and_other_sites_are_refused(
    broker, tmp_path, zed, monkeypatch
):
    monkeypatch.setattr(live, "SETTLING_S", 0)
    monkeypatch.setattr(content, "WATCHED_S", 3)
    subscriber, calls = broker.subscribe(), zed("SUCCESS SUCCESS")
    with running(
        write_config(tmp_path, broker.port, crop="corn", corn={"burst_frames": 1}, web=WEB)
    ) as address:
        wait_for(
            lambda: any(health["camera"] == "resting" for health in subscriber.messages("health"))
        )
        assert get(address, "/view.jpg", Host="elsewhere.example").status == 403
        assert get(address, "/../config.py").status == 404
        wait_for(
            lambda: (
                get(address, "/view.jpg")
                and calls().count("EXPOSURE 30")
                and calls().count("open") == 2
            )
        )
    assert len(subscriber.messages("corn/traits")) == 3


def test_advice_names_tilt_and_distance():
    level = Frame("a", np.zeros((720, 1280, 3), np.uint8), up=np.array([0, -1.0, 0]))
    near, far = (
        Detections.from_boxes(np.array([[0, 0, side, side]], float), np.ones(1))
        for side in (40, 12)
    )
    assert aiming.for_wheat(level, near) == []
    assert aiming.for_wheat(level, far)[0].startswith("Too far")
    assert aiming.for_wheat(replace(level, up=np.array([0.17, -0.98, 0])), near) == [
        "Tilted by 10°: lower the camera's right side."
    ]
    assert aiming.for_corn(level, [])[0].startswith("No plant")
