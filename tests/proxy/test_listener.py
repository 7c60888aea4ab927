import errno
import socket

import pytest

from inspector.model.errors import InspectorError
from inspector.proxy import listener
from inspector.proxy.interceptors.chain import Interceptor
from inspector.proxy.messages import Listening, Notice, SavedRequest
from tests.proxy.loopback import OK, read, read_head
from tests.support.running import eventually

GET = b"GET /v1/models HTTP/1.1\r\nHost: localhost\r\n\r\n"


def served(network, client):
    head = read_head(far := network.origin.accept())
    far.sendall(OK)
    assert read(client, len(OK)) == OK
    return head


def test_a_relay_leads_to_its_origin_and_closing_ends_every_connection(network):
    network.start(relayed=(network.origin.url,), token="t")
    assert list(network.listener.relays) == [network.origin.url]
    client = network.client(GET, network.listener.relays[network.origin.url])
    assert served(network, client) == GET.replace(b"localhost", network.origin.address.encode())
    [accepted] = network.server.sockets
    assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
    network.stop()
    assert read(client) == b""
    assert network.server._tasks == set()


def test_a_port_that_cannot_be_opened_is_named(network, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EACCES, "in the words of create_server")

    with pytest.raises(InspectorError, match=r"^port \d+ is busy; choose another with --port$"):
        network.start(port=network.origin.port)
    monkeypatch.setattr(socket, "create_server", refuse)
    with pytest.raises(InspectorError, match=r"^cannot listen on 127.0.0.1:0: Permission denied$"):
        network.start()


@pytest.mark.parametrize(
    ("soft", "hard", "allowed", "expected"),
    [(256, 4096, 4096, 4096), (256, -1, 10_240, 10_240), (300, 300, 300, 300), (-1, -1, 0, 65_536)],
)
def test_the_limit_on_open_files_is_raised_as_far_as_it_may(
    monkeypatch, soft, hard, allowed, expected
):
    limits = [(soft, hard)]

    def set_limits(_kind, wanted):
        if wanted[0] > allowed:
            raise ValueError
        limits.append(wanted)

    monkeypatch.setattr("resource.getrlimit", lambda _: limits[-1])
    monkeypatch.setattr("resource.setrlimit", set_limits)
    assert listener._most_open_files() == expected
    assert limits[-1] == (expected if soft > 0 else soft, hard)


def test_with_an_interceptor_an_idle_connection_makes_room(network, monkeypatch):
    monkeypatch.setattr(listener, "_most_open_files", lambda: 66)
    network.start(upstream=network.origin.url)
    network.server.chain = (Interceptor(),)
    served(network, first := network.client(GET))
    served(network, network.client(GET))
    assert read(first) == b""
    assert network.texts() == ["only 1 connections fit at once; raise `ulimit -n`"]


def test_without_one_a_further_process_takes_the_port_and_reports_here(network, monkeypatch):
    saved, notice, log = SavedRequest(1, 0, "GET", "", (), b""), Notice("warning", "w"), []

    class Overflow:
        def __init__(self, settings, take):
            for report in (saved, notice, Listening(1, {})):
                take(report)
            log.append((settings.session, list(settings.inherited)))

        def stop(self):
            log.append("stopped")

    monkeypatch.setattr(listener, "_most_open_files", lambda: 66)
    monkeypatch.setattr(listener, "Recorder", Overflow)
    network.start(upstream=network.origin.url, session="s")
    served(network, network.client(GET))
    eventually(lambda: log)
    network.stop()
    assert (network.saved, network.reports) == ([saved], [notice])
    assert log == [(None, [""]), "stopped"]


def test_an_overflow_process_accepts_from_the_port_that_it_inherits(network):
    inherited = {"": network.proxy.socket.dup().detach()}
    network.start(upstream=network.origin.url, inherited=inherited)
    assert network.server.settings.port == network.proxy.port
    served(network, network.client(GET))
