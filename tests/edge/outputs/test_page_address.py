import http.client
import socket
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from edge.core.config import Config, Web
from edge.outputs.page.content import PageContent
from edge.outputs.page.server import serve_page


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "::1"])
def test_each_loopback_name_is_served_at_the_address_given(host):
    if host == "::1":
        try:
            socket.create_server((host, 0), family=socket.AF_INET6).close()
        except OSError:
            pytest.skip("this computer has no IPv6")

    def status(**headers):
        with closing(http.client.HTTPConnection(urlsplit(address).netloc)) as connection:
            connection.request("GET", "/state.json", headers=headers)
            return connection.getresponse().status

    with serve_page(Web(host=host, port=0), PageContent(Config(stand="a", crop="corn"))) as address:
        assert (status(), status(Host="localhost.example:80")) == (200, 403)
