import json
import socket
import threading
import time
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from costline.model.errors import UserError
from costline.pricing import generated
from costline.pricing import update as updating
from costline.pricing.update import update
from costline.settings.paths import updated_prices_file
from tests.pricing.samples import MILLION, load, usd
from tests.rpc.checks import pushed
from tests.support.homes import Claude, Usage
from tests.support.sidecar import Sidecar, run_costline

BUNDLED = Path(generated.BUNDLED_FILE).read_bytes()


def day(days_later):
    return str(date.fromisoformat(json.loads(BUNDLED)["date"]) + timedelta(days=days_later))


def table(days_later=1, output=16.5, **changes):
    """The bundled table with another date, in which Sonnet 4.6's output costs `output` in place of $15."""
    document = json.loads(BUNDLED)
    (sonnet,) = (model for model in document["model"] if "claude-sonnet-4-6" in model["ids"])
    for price in sonnet["price"]:
        price["output"] = output
    return json.dumps(document | {"date": day(days_later)} | changes).encode()


def saved(home, content):
    (home / "offered.json").write_bytes(content)
    return str(home / "offered.json")


def sonnet_rate(home, user_file=None):
    return usd(load(home, user_file), "claude-sonnet-4-6", output=MILLION)


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/not-http":
            self.wfile.write(b"\x1b[2Jhello\r\n")
            return
        self.send_response({"/moved": 302, "/missing": 404}.get(self.path, 200))
        self.send_header("Location", "/prices.json")
        self.end_headers()
        try:
            while self.path == "/endless":
                self.wfile.write(b" " * 65_536)
            while self.path == "/slow":
                self.wfile.write(b" ")
                time.sleep(0.01)
            self.wfile.write({"/prices.json": table(), "/cut": table()[:5000]}.get(self.path, b"<html>"))
        except OSError:
            pass  # The client has hung up, as it should.

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_newer_table_is_used_and_changes_the_fingerprint(home):
    before = load(home).fingerprint
    assert update(saved(home, b"\xef\xbb\xbf" + table() + b"\r\n")).has_changed
    assert (sonnet_rate(home), load(home).date) == (16.5, day(1))
    assert load(home).fingerprint != before
    assert not update(saved(home, table())).has_changed


def test_a_table_is_downloaded_through_a_redirect(home, site):
    done = run_costline(home, "prices", "--update", f"{site}/moved", env={"no_proxy": "*"})
    assert (done.returncode, day(1) in done.stdout, sonnet_rate(home)) == (0, True, 16.5)
    assert f"Updated prices, as of {day(1)}" in run_costline(home, "prices").stdout


def test_the_users_entries_stay_on_top_and_same_as_follows_the_update(home):
    update(saved(home, table()))
    assert sonnet_rate(home, '[[model]]\nids = ["claude-sonnet-4-6"]\nsame_as = "claude-sonnet-4-6"\nfactor = 2') == 33


def test_an_update_takes_no_price_away(home):
    update(saved(home, table(model=json.loads(BUNDLED)["model"][:1], aliases={})))
    assert usd(load(home), "claude-sonnet-4.6", output=MILLION) == 15


def test_an_update_gives_way_to_a_release_that_is_as_new(home, monkeypatch):
    update(saved(home, table()))
    monkeypatch.setattr(generated, "BUNDLED_FILE", saved(home, table(output=20)))
    assert sonnet_rate(home) == 20


def test_a_table_that_is_no_newer_changes_nothing(home):
    assert not update(saved(home, table(days_later=0))).has_changed
    assert sonnet_rate(home) == 15
    update(saved(home, table(days_later=5)))
    with pytest.raises(UserError, match=f"those in use are newer, of {day(5)}"):
        update(saved(home, table(days_later=4, output=1)))
    assert sonnet_rate(home) == 16.5


@pytest.mark.parametrize(
    "damage", [lambda text: b"", lambda text: text[:-9], lambda text: text.replace(b"16.5", b"{}")]
)
def test_a_damaged_stored_table_gives_way_to_the_bundled_one(home, damage):
    update(saved(home, table()))
    stored = Path(updated_prices_file())
    stored.write_bytes(damage(stored.read_bytes()))
    assert sonnet_rate(home) == 15


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (table(2, output=-1), r"claude-sonnet-4-6.*model\.price\.output: expected USD per million tokens"),
        (table(2, output="1"), "model.price.output: expected USD"),
        (table(2, output=1e-9), "model.price.output: expected USD"),
        (table(date="tomorrow"), "date: expected a day"),
        (table(2, format=2), "format: expected 1"),
        (table(2, model=[]), "model: expected one or more"),
        (table(2, aliases={"a": "\x1b[2J"}), "aliases: expected a table of ids"),
        (b"[]", "expected a table"),
        (b"[" * 100_000, "expected a generated price table"),
        (b"[[model]]", "expected a generated price table"),
        (b" " * (2**20 + 1), "at most 1 MiB"),
    ],
    ids=range(11),
)
def test_a_bad_table_is_refused_and_the_last_one_stays(home, content, problem):
    update(saved(home, table()))
    with pytest.raises(UserError, match=problem) as refusal:
        update(saved(home, content))
    assert (str(refusal.value).isprintable(), sonnet_rate(home)) == (True, 16.5)


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("/missing", "status 404"),
        ("/page", "expected a generated price table"),
        ("/cut", "expected a generated price table"),
        ("/endless", "at most 1 MiB"),
        ("/not-http", "the server's answer is broken"),
        ("/a b", "not a valid URL"),
    ],
)
def test_a_failed_download_says_why_and_stores_nothing(home, site, path, problem):
    with pytest.raises(UserError, match=problem):
        update(site + path)
    assert not Path(updated_prices_file()).exists()


def test_a_download_that_never_ends_is_given_up(site, monkeypatch):
    monkeypatch.setattr(updating, "_DOWNLOAD_SECONDS", 0.2)
    with pytest.raises(UserError, match="timed out"):
        update(f"{site}/slow")


def test_a_missing_file_or_a_closed_port_gets_a_plain_error(home):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for source in ("missing.json", f"http://127.0.0.1:{closed.getsockname()[1]}/"):
            done = run_costline(home, "prices", "--update", source, env={"no_proxy": "*"})
            assert (done.returncode, done.stderr.startswith(f"costline: {source}: cannot be ")) == (1, True)


def test_a_running_server_reprices_its_chats(home):
    chat = Claude(home).start().add_call(Usage(input=0, output=100_000))  # $1.50, and $2 at the new rate.
    with Sidecar(home) as server:
        subscription = server.subscribe(chat.path)
        pushed(server, subscription, lambda status: status["direct"]["usd"] == 1.5)
        update(saved(home, table(output=20)))
        pushed(server, subscription, lambda status: status["direct"]["usd"] == 2)
