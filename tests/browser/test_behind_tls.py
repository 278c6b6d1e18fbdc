"""A whole chat and the console through Caddy, with the Caddyfile of deploy/ and Caddy's own authority."""

import json
from pathlib import Path

from playwright.sync_api import expect

from crowdchat.studies.links import token_for
from tests.support.pages import PHONE, button, enter, get_ready, heading, history, pick, say
from tests.support.processes import Server, environment, free_port, installed, program, run, run_json
from tests.support.world import eventually

CADDYFILE = Path(__file__).parents[2] / "deploy/Caddyfile"
ON_LOOPBACK_ALONE = """{
    admin off
    local_certs
    skip_install_trust
    auto_https disable_redirects
    default_bind 127.0.0.1
"""


def test_through_a_real_proxy(make_study, window, tmp_path):
    study, port = make_study(chat__turns=2), free_port()
    site = f"https://localhost:{port}"
    (tmp_path / "Caddyfile").write_text(CADDYFILE.read_text().replace("{\n", ON_LOOPBACK_ALONE, 1))
    caddy = [installed("caddy"), "run", "--config", tmp_path / "Caddyfile"]
    with (
        Server("serve", "--public-url", site, log=tmp_path / "log") as server,
        (tmp_path / "proxy").open("w") as log,
    ):
        places = {"XDG_DATA_HOME": tmp_path, "XDG_CONFIG_HOME": tmp_path}
        variables = environment(DOMAIN=f"localhost:{port}", UPSTREAM=f"127.0.0.1:{server.port}", **places)
        with program(*caddy, port=port, env=variables, stderr=log):
            eventually(lambda: "certificate obtained successfully" in (tmp_path / "proxy").read_text())
            both = [window(f"{site}/join/{study.name}/", PHONE, ignore_https_errors=True) for _ in range(2)]
            sockets = []
            for page in both:
                page.on("websocket", lambda socket: sockets.append(socket.url))
                enter(page)
            opener, responder = get_ready(*both)
            pick(opener)
            say(opener, "Over the wire")
            say(responder, "Is it private?")
            opener.get_by_label("Very good").check()
            assert history(opener) == ["Over the wire", "Is it private?"]
            assert {url.partition("/ws/")[0] for url in sockets} == {f"wss://localhost:{port}"}

            answer = opener.goto(f"{site}/console/")
            assert "max-age=" in answer.headers["strict-transport-security"]
            opener.locator("[name=username]").fill("pat")
            opener.locator("[name=password]").fill(run_json("account", "add", "pat")["password"])
            button(opener, "Sign in").click()
            expect(heading(opener, "Studies")).to_be_visible()
            assert {cookie["secure"] for cookie in opener.context.cookies()} == {True}
            assert opener.goto(f"{site}/metrics").status == 401

            authority = tmp_path / "caddy/pki/authorities/local/root.crt"
            doctor = run("doctor", "--json", CROWDCHAT_PUBLIC_URL=site, SSL_CERT_FILE=authority)
            assert json.loads(doctor.stdout)["findings"][-1]["text"] == f"{site} serves pages and sockets."
    logs = server.output + (tmp_path / "proxy").read_text()
    private = ["Over the wire", "Traceback", *map(token_for, study.participations.all())]
    assert [text for text in private if text in logs] == []
