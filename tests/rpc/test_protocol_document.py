"""protocol.md, its JSON Schema and the server must agree."""

import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator, ValidationError

from costline.render.terminal import keys
from costline.rpc.methods import REQUESTS
from costline.rpc.topics import TOPICS
from tests.rpc.checks import by_file
from tests.support.homes import Pi, Usage
from tests.support.recordings import recordings
from tests.support.sidecar import PATIENCE, Sidecar, environment

NOTIFICATIONS = [f"costline/{name}" for name in TOPICS]
ROOT = Path(__file__).parents[2]
DOCUMENT = (ROOT / "protocol.md").read_text("utf-8")
SCHEMA = json.loads((ROOT / "docs/protocol.schema.json").read_text("utf-8"))
TYPES = re.sub(r"//.*", "", "".join(re.findall(r"```ts\n(.*?)```", DOCUMENT, re.DOTALL)))
# The published schema allows new members, but the server must send none that it does not describe.
CLOSED = {name: {**each, "additionalProperties": False} for name, each in SCHEMA["$defs"].items()}


def validate(value, schema):
    Draft202012Validator({**schema, "$defs": CLOSED}).validate(value)


def type_name(schema):
    return schema.get("type") or schema["$ref"].rpartition("/")[2]


def table(heading, column=0):
    """The names in one column of the table whose first heading is given."""
    rows = re.search(rf"^\| {heading} \|.*?\n\n", DOCUMENT, re.DOTALL | re.MULTILINE)[0].splitlines()[2:-1]
    return {name for row in rows for name in re.findall("`(.*?)`", row.split("|")[column + 1])}


def test_the_schema_and_the_type_blocks_are_what_the_structs_generate():
    command = [sys.executable, ROOT / "server/scripts/generate_schema.py", "--check"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=4 * PATIENCE)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    Draft202012Validator.check_schema(SCHEMA)


def test_document_schema_and_server_have_the_same_methods():
    requests = {name: rest for name, *rest in re.findall(r"^request (\S+)\((\w+)\): (\w+)", TYPES, re.MULTILINE)}
    notifications = dict(re.findall(r"^notification (\S+)\((\w+)\)", TYPES, re.MULTILINE))
    assert requests == {name: list(map(type_name, each.values())) for name, each in SCHEMA["requests"].items()}
    assert notifications == {name: type_name(each["params"]) for name, each in SCHEMA["notifications"].items()}
    assert (set(requests), set(notifications)) == (set(REQUESTS), set(NOTIFICATIONS))
    assert set(re.findall(r"costline/[a-zA-Z]+", DOCUMENT)) == set(REQUESTS) | set(NOTIFICATIONS)


def test_document_and_schema_have_the_same_types_and_fields():
    declared = {name: rest for name, *rest in re.findall(r"interface (\w+)(?: extends (\w+))? \{([^}]*)\}", TYPES)}

    def members(name):
        base, body = declared[name]
        return (members(base) if base else {}) | {key: not mark for key, mark in re.findall(r"(\w+)(\??):", body)}

    described = {
        name: {key: key in each["required"] for key in each["properties"]} for name, each in SCHEMA["$defs"].items()
    }
    assert {name: members(name) for name in declared} == described


def test_the_document_explains_every_label_style_and_key():
    assert table("Label") == set(CLOSED["Totals"]["properties"]["label"]["enum"])
    assert table("Style") == set(CLOSED["Span"]["properties"]["style"]["enum"])
    named = (keys.CLOSE, keys.FIRST, keys.LAST, keys.PAGES, keys.CALL_STEPS, keys.ROW_STEPS, ("[", "]", "enter"))
    assert table("View", 1) == {key for group in named for key in group}


def call_everything(server, files):
    """Returns the methods that were called."""
    called = set()

    def call(name, **params):
        called.add(method := f"costline/{name}")
        validate(params, SCHEMA["requests"][method]["params"])
        validate(result := server.request(method, params), SCHEMA["requests"][method]["result"])
        return result

    call("windows", agent="claude", windows=[{"minutes": 300, "percent": 62.5, "resetsAt": 4 * 10**12}])
    for target in [*({"file": str(file)} for file in files), {"cwd": "/nowhere"}]:
        named = call("subscribe", target=target, topics=list(TOPICS))
        call("budget", **named, cap="0.01", scope="chat" if "file" in target else "day")
        call("hint", **named, contextWindow=100_000, effort=None)
        for name in ("status", "cost", "trends", "page", "gate", "why"):
            call(name, **named)
        for view in ("trends", "cost", "widget", "overview"):
            call("render", target=target, view=view, width=60, height=20, key="left")
        call("unsubscribe", **named)
    for name in ("overview", "settings", "sessions", "export", "prices", "doctor", "why"):
        call(name)
    call("prices", model="claude-sonnet-4-6")
    call("report", by="daily")
    call("checkBudget", typed="week +5")
    return called


def test_real_replies_and_notifications_of_every_method_fit_the_schema(home):
    names = {"claude/nested-subagents", "claude/unknown-model", "claude/compact"}
    cases = (
        [each for each in recordings("claude") if each.name in names] + recordings("codex")[:2] + recordings("pi")[:2]
    )
    with Sidecar(home) as server:
        assert call_everything(server, [file for case in cases for file in case.lay_out(home)]) == set(REQUESTS)
    for message in server.notifications:
        validate(message["params"], SCHEMA["notifications"][message["method"]]["params"])
    assert {message["method"] for message in server.notifications} == set(NOTIFICATIONS)


@pytest.mark.parametrize("change", [{"extra": 1}, {"subagents": None}, {"level": "fine"}])
def test_the_schema_refuses_a_status_that_is_wrong(server, start, change):
    chat = start(Pi).add_call()
    with pytest.raises(ValidationError):
        validate(server.request("costline/status", by_file(chat)) | change, {"$ref": "#/$defs/Status"})


def holds(found, shown):
    """Whether a message has all that the document shows of it."""
    if isinstance(shown, dict):
        return all(key in found and holds(found[key], value) for key, value in shown.items())
    return found == shown


def test_the_documents_exchange_is_what_the_server_says(home):
    chat = Pi(home, "/work/shop").start().add_call(Usage(100_000))
    with Sidecar(home, initialize=False) as server:
        for line in re.search(r"```jsonl\n(.*?)```", DOCUMENT, re.DOTALL)[1].splitlines():
            message = json.loads(line[2:])
            if line.startswith(">"):
                server.send(message)
            elif "id" in message:
                assert holds(server.reply(message["id"]), message)
            else:
                if message["params"]["seq"] == 2:
                    chat.add_call(Usage(100_000))
                server.expect(lambda: server.notifications)
                assert holds(server.notifications.pop(0), message)
        assert server.process.wait(PATIENCE) == 0


def test_the_documents_client_prints_each_status(home):
    chat = Pi(home, home / "shop").start().add_call(Usage(100_000))  # $0.30.
    code = re.search(r"```python\n(.*?)```", DOCUMENT, re.DOTALL)[1]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = environment(home, {"PATH": path, "PYTHONUTF8": "1"})
    with subprocess.Popen([sys.executable, "-c", code, chat.cwd], env=env, stdout=subprocess.PIPE) as client:
        timer = threading.Timer(PATIENCE, client.kill)
        timer.start()
        try:
            assert client.stdout.readline().startswith(b"$0.30 ")
            chat.spawn().add_call(Usage(50_000))
            assert any(line.decode().startswith("$0.30 · incl $0.45 · 1 subagent") for line in client.stdout)
        finally:
            timer.cancel()
            client.kill()
