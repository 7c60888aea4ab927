import os
import re
import socket
import ssl
import threading
from contextlib import suppress
from pathlib import Path

import certifi
import httpx
import pytest
import trustme

from inspector.model.jsontext import encode
from inspector.proxy.tls import server_context, trust_variables, upstream_context
from inspector.storage.folders import data_folder
from tests.support.provider import Provider
from tests.support.running import eventually, recording
from tests.support.traffic import loop, rules

BODY = encode(loop("anthropic")[0].request)
ANTHROPIC = "https://api.anthropic.com/v1/messages"
"""Asked of the recorder as a proxy, which sends it to the loopback upstream."""


@pytest.fixture
def own_ca(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return authority, str(tmp_path / "ca.pem")


@pytest.fixture
def secure(own_ca):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    own_ca[0].issue_cert("127.0.0.1", "mock.test").configure_cert(context)
    with Provider(context) as provider:
        yield provider


def client(recorder, ca_file=None):
    context = ssl.create_default_context(
        cafile=ca_file or recorder.variables("proxy")["SSL_CERT_FILE"]
    )
    return httpx.Client(proxy=recorder.url, verify=context, trust_env=False)


def test_a_provider_host_is_decrypted_and_its_upstream_verified_by_the_users_ca(
    secure, own_ca, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", own_ca[1])
    with recording(secure.url) as recorder, client(recorder) as proxied:
        assert [proxied.post(ANTHROPIC, content=BODY).status_code for _ in range(2)] == [200, 200]
        assert [bytes(turn.exchange.request) for turn in recorder.session().turns] == [BODY, BODY]


def test_an_untrusted_upstream_gets_nothing(secure):
    with recording(secure.url) as recorder, client(recorder) as proxied:
        response = proxied.post(ANTHROPIC, content=BODY)
        assert rules(recorder.session()) == ["transport-failure"]
    assert (response.status_code, secure.seen) == (502, [])
    assert "TLS with" in response.json()["error"]["message"]


def test_another_host_is_tunnelled_unread_unless_it_is_named(secure, own_ca, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", own_ca[1])
    with recording(secure.url) as recorder, client(recorder, own_ca[1]) as proxied:
        assert proxied.post(secure.url + "/v1/messages", content=BODY).status_code == 200
        with pytest.raises(Exception, match="holds no exchange"):
            recorder.session()
    with recording(secure.url, decrypt=("127.0.0.*",)) as recorder, client(recorder) as proxied:
        assert proxied.post(secure.url + "/v1/messages", content=BODY).status_code == 200
        assert len(recorder.session().turns) == 1


def test_a_client_that_refuses_the_certificate_is_reported(provider):
    with recording(provider.url) as recorder, client(recorder, certifi.where()) as proxied:
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            proxied.post(ANTHROPIC, content=BODY)
        assert (
            "refused the recorder's certificate for api.anthropic.com"
            in eventually(recorder.texts)[0]
        )


def test_the_bundle_keeps_the_normal_roots_and_the_key_stays_private(provider, own_ca, monkeypatch):
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", own_ca[1])
    with recording(provider.url) as recorder:
        bundle = Path(recorder.variables("proxy")["SSL_CERT_FILE"]).read_text()
    assert own_ca[0].cert_pem.bytes().decode() in bundle and certifi.contents()[-2000:] in bundle
    assert "PRIVATE KEY" not in bundle
    assert (
        os.name != "posix" or (data_folder() / "ca" / "authority.pem").stat().st_mode & 0o077 == 0
    )


def _pipe(source, target):
    with suppress(OSError), source:
        while data := source.recv(65536):
            target.sendall(data)


def test_the_users_own_proxy_keeps_working(secure, own_ca, monkeypatch):
    heads = []

    def corporate_proxy(listener):
        """Whatever it is asked for, it connects to the mock."""
        caller = listener.accept()[0]
        heads.append(caller.recv(65536))
        caller.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        upstream = socket.create_connection(secure.server_address)
        threading.Thread(target=_pipe, args=(upstream, caller), daemon=True).start()
        _pipe(caller, upstream)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=corporate_proxy, args=(listener,), daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"http://ann:pw@127.0.0.1:{listener.getsockname()[1]}")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", own_ca[1])
        with recording("https://mock.test") as recorder:
            assert (
                httpx.post(recorder.url + "/v1/messages", content=BODY, trust_env=False).status_code
                == 200
            )
    assert heads[0].startswith(b"CONNECT mock.test:443 ") and b"Basic YW5uOnB3" in heads[0]


def test_the_bundle_has_each_root_that_the_client_would_have_trusted(tmp_path):
    for name in ("exported", "dotenv", "hash.0", "notes.txt"):
        (tmp_path / name).write_text(f"<{name}>")

    usual = trust_variables({}, {})

    def trusted(environment):
        variables = trust_variables(environment, {"CURL_CA_BUNDLE": str(tmp_path / "dotenv")})
        [bundle] = set(variables.values())
        return re.findall(r"<([\w.]+)>", Path(bundle).read_text()), list(variables)[len(usual) :]

    folder, file = {"SSL_CERT_DIR": str(tmp_path)}, str(tmp_path / "exported")
    assert trusted(folder) == (["dotenv", "hash.0"], [])
    assert trusted(folder | {"SSL_CERT_FILE": file}) == (["exported", "dotenv"], [])
    assert trusted({"PIP_CERT": file}) == (["exported", "dotenv"], ["PIP_CERT"])


def test_the_authority_is_made_once_and_leaves_no_draft():
    variables = trust_variables({}, {})
    bundle = Path(variables["SSL_CERT_FILE"])
    assert trust_variables({}, {}) == variables
    assert sorted(path.name for path in bundle.parent.iterdir()) == ["authority.pem", bundle.name]


def test_both_sides_settle_on_http1(network):
    client = ssl.create_default_context(cafile=trust_variables({}, {})["SSL_CERT_FILE"])
    client.set_alpn_protocols(["h2", "http/1.1"])
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.set_alpn_protocols(["h2", "http/1.1"])
    network.authority.issue_cert("mock.test").configure_cert(server)
    for near, far in ((client, server_context("mock.test")), (upstream_context(), server)):
        connection = network.client(port=network.origin.port)
        accepted = network.in_background(far.wrap_socket, network.origin.accept(), True)
        with (
            near.wrap_socket(connection, server_hostname="mock.test") as secured,
            accepted.result(),
        ):
            assert secured.selected_alpn_protocol() == "http/1.1"
