import http.client
import socket
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.pages import Stand

DATA = (
    "/view.jpg", "/view.json", "/state.json", "/setup.json", "/latest.json", "/season.json",
    "/kept.json", "/alerts.json", "/distances.json",
)  # fmt: skip


def status(stand, path, method="GET", **headers):
    with closing(http.client.HTTPConnection(urlsplit(stand.address).netloc)) as connection:
        connection.request(method, path, headers=headers)
        return connection.getresponse().status


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "::1"])
def test_each_loopback_name_is_served_at_the_address_given(host, tmp_path):
    if host == "::1":
        try:
            socket.create_server((host, 0), family=socket.AF_INET6).close()
        except OSError:
            pytest.skip("this computer has no IPv6")
    with Stand(tmp_path, web={"host": host}) as stand:
        assert status(stand, "/state.json") == 200
        assert status(stand, "/state.json", Host="localhost.example:80") == 403


def test_a_token_guards_all_that_tells_of_the_stand(tmp_path):
    (tmp_path / "token").write_text("a-long-enough-secret\n")
    with Stand(tmp_path, web={"token_file": tmp_path / "token"}) as stand:
        for path in ("/", "/?token=wrong", "/?token=", *DATA):
            assert status(stand, path, Cookie="cropstand=é") == 403
        assert not stand.content.is_watched


def test_the_page_is_read_only_and_refuses_bad_questions(tmp_path):
    with Stand(tmp_path) as stand:
        assert status(stand, "/setup.json", "POST") == 501
        assert status(stand, "/../config.py") == 404
        for query in ("px=wide", "time=nan", "time=1e99", "utc_offset_min=9999"):
            assert status(stand, f"/kept.json?{query}") == 400
        assert status(stand, "/season.json?trait=plot/colour") == 400


def test_only_asking_for_the_view_keeps_the_camera_awake(tmp_path):
    with Stand(tmp_path) as stand:
        assert (status(stand, "/state.json"), stand.content.is_watched) == (200, False)
        assert (status(stand, "/view.json"), stand.content.is_watched) == (204, True)
