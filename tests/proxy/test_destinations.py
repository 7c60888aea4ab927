"""Recording changes nothing: each client sends the same bytes and keys to the same place."""

import os
import shutil
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
import trustme

from inspector import api
from tests.support.provider import Provider
from tests.support.running import inspector
from tests.support.traffic import ROOT, loop, save

PYTHON = (sys.executable, str(ROOT / "tests/support/clients.py"))
NODE = ("node", str(ROOT / "tests/support/clients.cjs"))
BODY = '{"model":"m","messages":[{"role":"user","content":"Hi"}]}'
CURL = (
    *("sh", "-c"),
    "[ ! -f .env ] || . ./.env; base=${1#curl}; base=${base#=}; "
    "curl -fsS -o /dev/null ${base:-${OPENAI_BASE_URL:-https://api.openai.com/v1}}/chat/completions"
    f" -H \"Authorization: Bearer $OPENAI_API_KEY\" -d '{BODY}'",
    "sh",
)
KEYS = {f"{name}_API_KEY": f"key-for-{name}-123" for name in ("OPENAI", "ANTHROPIC", "GEMINI")}
needs_node = pytest.mark.skipif(not os.environ.get("NODE_PATH"), reason="needs the Node SDKs")
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
FAMILIES = [
    pytest.param(PYTHON, {"openai": "/v1", "anthropic": "", "gemini": ""}, id="python"),
    pytest.param(
        NODE,
        {"openai": "/v1", "ai-openai": "/v1", "ai-anthropic": "/v1"},
        id="node",
        marks=needs_node,
    ),
    pytest.param(CURL, {"curl": "/v1"}, id="curl", marks=needs_curl),
]


@pytest.fixture(autouse=True)
def project(isolated, tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    return folder


def taken(*mocks):
    seen = [[(each.method, each.path, each.head, each.body) for each in m.seen] for m in mocks]
    for mock in mocks:
        mock.seen.clear()
    return seen


def compare(command, *mocks, options=()):
    """Run it without and with the recorder. Returns the hosts that were asked, and the run."""
    plain = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert plain.returncode == 0, plain.stderr
    hosts = [each.headers["host"] for mock in mocks for each in mock.seen]
    unrecorded = taken(*mocks)
    run = inspector("record", "-o", "run.session", *options, "--", *command)
    assert (run.returncode, run.stdout) == (0, plain.stdout), run.stderr
    assert taken(*mocks) == unrecorded
    return hosts, run


@pytest.mark.parametrize("where", ["https://gateway.test:8443/team", "local"])
@pytest.mark.parametrize("source", ["environment", ".env", "code"])
@pytest.mark.parametrize(("program", "clients"), FAMILIES)
def test_a_base_url_leads_where_it_would_unrecorded(
    internet, provider, project, monkeypatch, program, clients, source, where
):
    base = provider.url if where == "local" else where
    version = clients.get("anthropic", "/v1")
    variables = {
        "OPENAI_BASE_URL": base + "/v1",
        "ANTHROPIC_BASE_URL": base + version,
        "GOOGLE_GEMINI_BASE_URL": base,
    }
    if source == "environment":
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
    elif source == ".env":
        for name in KEYS:
            monkeypatch.delenv(name)
        lines = (f"{name}={value}\n" for name, value in (variables | KEYS).items())
        (project / ".env").write_text("".join(lines))
    names = [f"{name}={base}{path}" if source == "code" else name for name, path in clients.items()]
    hosts, run = compare((*program, *names), internet, provider)
    assert hosts == [base.split("/")[2]] * len(clients)
    if source == "code" and where != "local":
        assert "--decrypt gateway.test:8443 records it" in run.stderr
        run = compare((*program, *names), internet, options=("--decrypt", "gateway.test:8443"))[1]
    assert f"{len(clients)} turn" in run.stderr


@pytest.mark.parametrize(("program", "clients"), FAMILIES)
def test_with_no_base_url_each_client_reaches_its_vendor(internet, program, clients):
    hosts, run = compare((*program, *clients), internet)
    assert hosts[0] == "api.openai.com" and len(hosts) == len(clients)
    assert f"{len(clients)} turn" in run.stderr
    assert not [key for key in KEYS.values() if key in api.export("run.session")]


@pytest.mark.parametrize("via", ["auto", "proxy", "both"])
def test_a_host_in_code_is_not_sent_to_the_exported_base_url(internet, monkeypatch, via):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://other.test/v1")
    command = (*PYTHON, "openai", "openai=https://api.openai.com/v1")
    hosts, run = compare(command, internet, options=("--via", via))
    assert hosts == ["other.test", "api.openai.com"] and "2 turns" in run.stderr


def test_a_base_url_that_is_asked_for_does_not_overrule_a_dotenv(internet, project):
    (project / ".env").write_text("OPENAI_BASE_URL=https://other.test/v1\n")
    hosts, run = compare((*PYTHON, "openai"), internet, options=("--via", "base-url"))
    assert hosts == ["other.test"] and "OPENAI_BASE_URL is left to your .env" in run.stderr


def test_vertex_by_its_switch_keeps_its_host_and_path(internet, provider, monkeypatch):
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "1")
    hosts, run = compare((*PYTHON, "vertex"), internet)
    assert hosts == ["us-east5-aiplatform.googleapis.com"] and "1 turn" in run.stderr
    inspector("record", "--upstream", provider.url, "--", *PYTHON, "vertex")
    assert "/projects/p-1/locations/us-east5/" in provider.seen[0].path


def test_a_live_socket_gets_through_tls(internet, provider):
    run = inspector("record", "--", *PYTHON, "live")
    assert internet.seen[0].path.endswith("BidiGenerateContent")
    assert "Gemini Live went unchecked" in run.stderr and "0 errors" not in run.stderr
    inspector("record", "--upstream", provider.url, "--", *PYTHON, "live")
    assert provider.seen[0].path.endswith("BidiGenerateContent")


@needs_node
@pytest.mark.parametrize("via", ["auto", "base-url"])
def test_the_vercel_sdk_reaches_v1_at_an_upstream(internet, provider, via):
    inspector("record", "--via", via, "--upstream", provider.url, "--", *NODE, "ai-anthropic")
    assert [seen.path for seen in provider.seen] == ["/v1/messages"]


@needs_node
def test_a_node_sdk_with_an_agent_of_its_own_is_recorded(internet, provider):
    run = inspector("record", "--", *NODE, "agent", f"agent={provider.url}/v1")
    assert (len(internet.seen), len(provider.seen), "2 turns" in run.stderr) == (1, 1, True)


def httpx_script(*lines):
    return sys.executable, "-c", "\n".join(("import httpx, os", *lines))


def test_an_exported_local_server_is_recorded_for_a_client_that_uses_no_proxy(
    provider, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url + "/odd/")
    post = f"httpx.post(os.environ['OPENAI_BASE_URL'] + 'chat/completions', content={BODY!r}"
    run = compare(httpx_script(post + ", trust_env=False)"), provider)[1]
    assert "1 turn" in run.stderr


def test_only_the_model_api_of_a_shared_host_is_read(internet, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://corp.test/v1")
    command = httpx_script(
        f"httpx.post('https://corp.test/v1/chat/completions', content={BODY!r})",
        "httpx.get('https://corp.test/v1/models')",
        "httpx.get('https://corp.test/payroll.csv')",
        "httpx.post('https://corp.test/wiki', json={'messages': []})",
        "httpx.get('https://corp.test:8443/v1/models')",
        f"httpx.post('{provider.url}/survey/responses', json={{'age': 3}})",
    )
    run = compare(command, internet, provider)[1]
    assert [exchange.url for exchange in api.load("run.session").exchanges] == [
        "https://corp.test/v1/chat/completions",
        "https://corp.test/v1/models",
    ]
    assert "went by unread: corp.test:8443." in run.stderr


def test_a_certificate_that_only_the_client_trusts_is_passed_to_it(monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with Provider(context) as private:
        monkeypatch.setenv("OPENAI_BASE_URL", private.url + "/v1")
        post = f"httpx.post('{private.url}/v1/chat/completions', content={BODY!r}, verify=False)"
        run = compare(httpx_script(post), private)[1]
    assert "Name its CA in SSL_CERT_FILE" in run.stderr


@pytest.mark.parametrize("path", ["health", "v1/models"])
def test_a_closed_local_port_is_an_error_and_not_a_reply(path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/{path}"
        compare(httpx_script(f"try: httpx.get('{url}')", "except httpx.TransportError: print(1)"))


def test_the_users_exemptions_from_their_proxy_still_hold(internet, monkeypatch):
    from inspector.proxy.origins import split_url
    from inspector.proxy.proxy_variables import proxy_for

    monkeypatch.setenv("NO_PROXY", ".corp.test, 10.0.0.0/8,*.lab.test,one.test:8443")
    exempt = "https://a.corp.test", "http://10.1.2.3", "https://a.lab.test", "https://one.test:8443"
    proxied = "https://corp.test.example", "http://11.1.2.3", "https://one.test"
    found = [proxy_for.__wrapped__(split_url(url)[0], 0) is None for url in (*exempt, *proxied)]
    assert found == [True] * 4 + [False] * 3


def _pipe(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def _socks5(listener, internet):
    """Whatever it is asked for, it opens a tunnel to the mock."""
    with suppress(OSError):
        while True:
            caller = listener.accept()[0]
            caller.recv(99)
            caller.sendall(b"\5\0")
            host = caller.recv(999)[5:-2]
            far = socket.create_connection(internet.server_address)
            far.sendall(b"CONNECT %s:443 HTTP/1.1\r\n\r\n" % host)
            far.recv(999)
            caller.sendall(b"\5\0\0\1\0\0\0\0\0\0")
            for ends in ((caller, far), (far, caller)):
                threading.Thread(target=_pipe, args=ends, daemon=True).start()


def test_a_socks_proxy_carries_read_and_unread_traffic(internet, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=_socks5, args=(listener, internet), daemon=True).start()
        monkeypatch.delenv("HTTPS_PROXY")
        monkeypatch.delenv("HTTP_PROXY")
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        command = httpx_script(
            f"httpx.post('https://api.openai.com/v1/chat/completions', content={BODY!r})",
            "httpx.get('https://files.test/a')",
        )
        hosts, run = compare(command, internet)
    assert hosts == ["api.openai.com", "files.test"] and "1 turn" in run.stderr


def test_a_proxy_that_speaks_tls_carries_traffic(internet, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    internet.authority.issue_cert("127.0.0.1").configure_cert(context)

    def unwrap(listener):
        caller = context.wrap_socket(listener.accept()[0], server_side=True)
        far = socket.create_connection(internet.server_address)
        with caller, far, suppress(OSError):
            for _ in range(2000):
                for source, target in ((caller, far), (far, caller)):
                    source.settimeout(0.005)
                    with suppress(TimeoutError):
                        target.sendall(source.recv(65536))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=unwrap, args=(listener,), daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"https://127.0.0.1:{listener.getsockname()[1]}")
        post = f"httpx.post('https://api.openai.com/v1/chat/completions', content={BODY!r})"
        assert "1 turn" in inspector("record", "--", *httpx_script(post)).stderr
    assert internet.tunnels == ["api.openai.com:443"]


@pytest.mark.parametrize("location", ["{origin}/v2/chat/completions", "/v2/chat/completions"])
@pytest.mark.parametrize("via", ["auto", "base-url", "proxy"])
def test_a_redirect_keeps_its_key_and_is_no_error(provider, monkeypatch, via, location):
    def redirect(handler):
        if handler.path.startswith("/base/"):
            handler.answer(b"", 307, location=location.format(origin=provider.url))
        else:
            handler.follow_script()

    provider.behave = redirect
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url + "/base/v1")
    run = compare((*PYTHON, "openai"), provider, options=("--via", via))[1]
    assert "2 turns" in run.stderr
    assert [finding.turn for finding in api.check("run.session")] == [2]
    assert inspector("replay", "run.session", "--", *PYTHON, "openai").returncode == 0


def test_an_offline_replay_lets_tools_out_and_no_model_request(internet, provider, project):
    recorded = save(loop("anthropic")[:1], project / "s")
    command = httpx_script(
        "print(httpx.get('https://weather.test/oslo').status_code)",
        f"for url in ('https://other.test/v1/chat/completions', 'https://other.test/ask', "
        f"'{provider.url}/api/chat', 'http://other.test/v1/embeddings'):",
        f"    print(httpx.post(url, content={BODY!r}).status_code)",
        "print(httpx.post('https://other.test/models/a/b', json={'inputs': 'hi'}).status_code)",
    )
    run = inspector("replay", recorded, "--", *command)
    assert (run.returncode, run.stdout.split()) == (1, ["200", "400", "400", "400", "404", "404"])
    assert ([seen.path for seen in internet.seen], provider.seen) == (["/oslo"], [])
    assert (internet.tunnels, "weather.test went out for real" in run.stderr) == (
        ["weather.test:443"],
        True,
    )


def test_a_proxy_that_the_command_chooses_is_kept(internet, project):
    with Provider(authority=internet.authority) as other:
        chosen = ("env", f"HTTPS_PROXY={other.url}", *PYTHON, "openai")
        assert compare(chosen, other, internet)[0] == ["api.openai.com"]
    assert internet.tunnels == []


def test_a_proxy_in_a_dotenv_is_left_to_the_client(internet, project, monkeypatch):
    monkeypatch.delenv("HTTPS_PROXY")
    (project / ".env").write_text(f"HTTPS_PROXY={internet.url}\n")
    assert "a .env sets HTTPS_PROXY" in compare((*PYTHON, "openai"), internet)[1].stderr


@pytest.mark.parametrize("path", ["config/.env", "prod.env"])
def test_a_dotenv_that_the_script_names_is_heeded(internet, project, monkeypatch, path):
    monkeypatch.delenv("HTTPS_PROXY")
    (project / "config").mkdir()
    (project / path).write_text(f"HTTPS_PROXY={internet.url}\n")
    command = httpx_script(
        f"import dotenv; dotenv.load_dotenv({path!r})",
        "import os; print(os.environ['HTTPS_PROXY'])",
    )
    assert inspector("record", "--", *command).stdout.split() == [internet.url]


def test_an_upstream_takes_the_base_url_of_its_route_from_a_dotenv(internet, provider, project):
    (project / ".env").write_text("OPENAI_BASE_URL=https://other.test/api/v1\n")
    options = "--via", "proxy", "--upstream", f"openai={provider.url}"
    inspector("record", *options, "--", *PYTHON, "openai")
    assert ([seen.path for seen in provider.seen], internet.seen) == (["/v1/chat/completions"], [])


def test_a_server_that_wants_the_clients_certificate_gets_it(internet, project, monkeypatch):
    authority, context = internet.authority, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.issue_cert("client.test").private_key_and_cert_chain_pem.write_to_path("client.pem")
    with Provider(context) as guarded:
        monkeypatch.setenv("OPENAI_BASE_URL", guarded.url + "/v1")
        command = httpx_script(
            "import ssl; context = ssl.create_default_context()",
            "context.load_cert_chain('client.pem')",
            f"httpx.post('{guarded.url}/v1/chat/completions', content={BODY!r}, verify=context)",
        )
        assert "want a client's certificate" in compare(command, guarded)[1].stderr


@needs_node
def test_a_node_agent_keeps_its_limits(provider):
    script = f"""
        const http = require("http"), agent = new http.Agent({{ maxSockets: 1, timeout: 200 }});
        const ask = (path) =>
            http.get("{provider.url}" + path, {{ agent, timeout: 300 }}, (r) => r.resume());
        ask("/a"); ask("/b");
        console.log(Object.values(agent.requests).flat().length);
        ask("/slow").on("timeout", () => {{ console.log("timeout"); process.exit(); }});
    """
    provider.behave = lambda h: h.rfile.read(1) if h.path == "/slow" else h.answer(b"{}")
    assert compare(("node", "-e", script), provider)[1].stdout == "1\ntimeout\n"


def test_a_tools_own_requests_pass_in_a_replay_of_their_run(provider):
    upload = {"batch": [{"model": "m", "messages": [{"role": "user"}]}]}
    command = httpx_script(
        f"httpx.post('{provider.url}/v1/chat/completions', content={BODY!r})",
        f"httpx.post('{provider.url}/tools/search', json={upload}).raise_for_status()",
        f"httpx.get('{provider.url}/cars/list').raise_for_status()",
    )
    compare(command, provider)
    assert inspector("replay", "run.session", "--", *command).returncode == 0
    assert [seen.path for seen in provider.seen] == ["/tools/search", "/cars/list"]
