"""Framing, and the error that each wrong message gets."""

import io
import json
import random

import pytest

from costline.rpc.transport import FramingError, read_messages
from tests.rpc.checks import launch
from tests.support.homes import Pi
from tests.support.sidecar import PATIENCE, Sidecar, frame

PARSE, REQUEST, METHOD, PARAMS, INTERNAL = -32700, -32600, -32601, -32602, -32603
PING = b'{"jsonrpc":"2.0","id":"ping","method":"costline/settings"}'
HERE = {"cwd": "/nowhere"}


def answers(server):
    """Every reply so far but that to a last request, which shows that the server still works."""
    # Its id is no number, so it is never that of the message under test.
    server.send({"id": "last", "method": "costline/settings"})
    assert "pi" in server.reply("last")["result"]
    replies, server.replies = server.replies, {}
    return {key: reply.get("error", {}).get("code") for key, reply in replies.items()}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"", {None: PARSE}),
        (b"{", {None: PARSE}),
        (b'{"jsonrpc":"2.0","id":7,"method":"\xff"}', {None: PARSE}),
        (b'{"jsonrpc":"2.0","id":NaN,"method":"x"}', {None: PARSE}),
        pytest.param(b"[" * 100_000, {None: PARSE}, id="deep"),
        (b"[]", {None: REQUEST}),
        (b"[%b]" % PING, {None: REQUEST}),
        (b"null", {None: REQUEST}),
        (b"{}", {None: REQUEST}),
        (b'{"id":7,"method":"shutdown"}', {7: REQUEST}),
        (b'{"jsonrpc":"1.0","id":7,"method":"shutdown"}', {7: REQUEST}),
        (b'{"jsonrpc":"2.0","id":7}', {7: REQUEST}),
        (b'{"jsonrpc":"2.0","method":1}', {None: REQUEST}),
        (b'{"jsonrpc":"2.0","id":null,"method":"shutdown"}', {None: REQUEST}),
        (b'{"jsonrpc":"2.0","id":true,"method":"shutdown"}', {None: REQUEST}),
        (b'{"jsonrpc":"2.0","id":1.5,"method":"shutdown"}', {None: REQUEST}),
        (b'{"jsonrpc":"2.0","id":[7],"method":"shutdown"}', {None: REQUEST}),
        (b'{"jsonrpc":"2.0","id":7,"method":"shutdown","params":"x"}', {7: REQUEST}),
        (b'{"jsonrpc":"2.0","id":7,"method":"initialize","params":{"capabilities":{}}}', {7: REQUEST}),
        (b'{"jsonrpc":"2.0","id":0,"method":"costline/nothing"}', {0: METHOD}),
        (b'{"jsonrpc":"2.0","id":"","method":"textDocument/hover","params":{}}', {"": METHOD}),
        (b'{"jsonrpc":"2.0","id":7,"method":"$/cancelRequest","params":{"id":1}}', {7: METHOD}),
        (b'{"jsonrpc":"2.0","id":7,"method":"exit"}', {7: METHOD}),
        (b'{"jsonrpc":"2.0","id":7,"method":"half \\ud83d"}', {7: METHOD}),
        (b'{"jsonrpc":"2.0","id":7,"method":"costline/cost","params":[1]}', {7: PARAMS}),
        (b'{"jsonrpc":"2.0","id":%d,"method":"costline/cost"}' % 2**70, {2**70: PARAMS}),
        (b'{"jsonrpc":"2.0","id":7,"method":"costline/settings","params":[]}', {7: None}),
        (b'{"jsonrpc":"2.0","id":7,"method":"costline/settings","params":null}', {7: None}),
        (b'{"jsonrpc":"2.0","id":7,"method":"costline/settings","params":{"new":{"jsonrpc":1}}}', {7: None}),
        (b'{"jsonrpc":"2.0","method":"costline/cost"}', {}),
        (b'{"jsonrpc":"2.0","method":"shutdown"}', {}),
        (b'{"jsonrpc":"2.0","method":"textDocument/didOpen","params":{}}', {}),
        (b'{"jsonrpc":"2.0","method":"$/cancelRequest","params":{"id":[]}}', {}),
        (b'{"jsonrpc":"2.0","method":"$/cancelRequest","params":{"id":"unknown"}}', {}),
        (b'{"jsonrpc":"2.0","method":"window/workDoneProgress/cancel"}', {}),
        (b'{"jsonrpc":"2.0","id":7,"result":null}', {}),
        (b'{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":""}}', {}),
    ],
)
def test_a_message_gets_the_answer_that_json_rpc_names_and_no_popup(server, body, expected):
    server.write(frame(body))
    assert answers(server) == expected
    assert server.notifications == []


@pytest.mark.parametrize(
    ("method", "params", "named"),
    [
        ("subscribe", {"topics": ["status"]}, "target"),
        ("subscribe", {"target": HERE, "topics": []}, "topics"),
        ("subscribe", {"target": HERE, "topics": ["gossip"]}, "gossip"),
        ("subscribe", {"target": {}, "topics": ["status"]}, "exactly one"),
        ("subscribe", {"target": {"file": "a", **HERE}, "topics": ["status"]}, "exactly one"),
        ("unsubscribe", {"subscription": 10**9}, "no subscription"),
        ("status", {}, "either"),
        ("status", {"target": HERE, "subscription": 1}, "either"),
        ("status", {"target": {"file": ""}}, "characters"),
        ("status", {"target": {"file": "a\0b"}}, "null"),
        ("status", {"target": {"sessionId": "a" * 4097}}, "4096"),
        ("status", {"target": {"file": 7}}, "file"),
        ("status", {"target": {"file": "."}}, "not a session file"),
        ("status", {"target": {"file": __file__}}, "not a session file"),
        ("subscribe", {"target": {"file": __file__}, "topics": ["status"]}, "not a session file"),
        ("hint", {"subscription": 1, "contextWindow": 0}, "contextWindow"),
        ("render", {"target": HERE, "view": "trends", "width": 1001}, "width"),
        ("page", {"target": HERE, "nonce": '"><script>'}, "nonce"),
        ("budget", {"target": HERE, "scope": "day", "cap": "lots"}, "lots"),
        ("budget", {"target": HERE, "cap": 2}, "no chat"),
        ("windows", {"agent": "claude", "windows": [{"minutes": 0, "percent": 1}]}, "minutes"),
        ("report", {"by": "hourly"}, "hourly"),
        ("report", {"by": "daily", "since": "soon"}, "soon"),
        ("sessions", {"timezone": "Mars/Olympus"}, "Mars/Olympus"),
        ("prices", {"model": "no-such-model"}, "no-such-model"),
    ],
)
def test_wrong_params_are_refused_with_the_cause(server, method, params, named):
    error = server.error(f"costline/{method}", params)
    assert (error.code, error.data) == (PARAMS, None)
    assert named in error.message


@pytest.mark.parametrize(
    "text", ["", "\0", "a" * 5000, "\ud83d", "../" * 50 + "no-such-name", "~nobody-at-all"], ids=len
)
def test_no_string_in_any_param_is_an_internal_error(server, start, text):
    subscription = server.subscribe(start(Pi).add_call().path)
    chat = {"subscription": subscription}
    calls = [
        *(("cost", {"target": {name: text}}) for name in ("file", "sessionId", "cwd")),
        *(("sessions", {name: text}) for name in ("cwd", "since", "until", "timezone")),
        ("settings", {"cwd": text}),
        ("prices", {"model": text}),
        ("hint", {**chat, "effort": text, "tip": text, "model": text, "contextWindow": 9}),
        ("render", {**chat, "view": "trends", "width": 80, "height": 30, "key": text, "cursor": -(10**18)}),
        ("budget", {**chat, "cap": text}),
    ]
    for method, params in calls:
        reply = server.reply(server.start_request(f"costline/{method}", params))
        assert "result" in reply or reply["error"]["code"] == PARAMS, (method, params)


@pytest.mark.parametrize(
    "header",
    [
        b"content-length: %d\r\n\r\n",
        b"CONTENT-LENGTH:%d\n\n",
        b"\r\n\r\nContent-Length:   %d  \r\n\r\n",
        b"Content-Type: application/vscode-jsonrpc; charset=utf-8\r\nContent-Length: %d\r\nX-Other: 1\r\n\r\n",
    ],
)
def test_headers_may_be_spelt_in_other_ways_and_arrive_byte_by_byte(server, header):
    for byte in header % len(PING) + PING:
        server.write(bytes([byte]))
    assert answers(server) == {"ping": None}


def test_lengths_are_in_bytes_both_ways(server):
    server.write(frame(json.dumps({"jsonrpc": "2.0", "id": "é→😀", "method": "x"}, ensure_ascii=False).encode()))
    assert answers(server) == {"é→😀": METHOD}


@pytest.mark.parametrize(("excess", "expected"), [(0, {"ping": None}), (1, {None: REQUEST})])
def test_a_message_over_16_mib_is_refused_and_skipped(server, excess, expected):
    server.write(frame(PING.ljust((16 << 20) + excess)))
    assert answers(server) == expected


@pytest.mark.parametrize("data", [PING + b"\n", b"Content-Length: 100000000000000\r\n\r\n"], ids=["no header", "huge"])
def test_broken_framing_is_answered_and_ends_the_server(home, data):
    with Sidecar(home) as server:
        server.write(data)
        assert server.reply(None)["error"]["code"] == PARSE
        assert server.process.wait(PATIENCE) == 1


def read(data):
    bodies = []
    read_messages(io.BufferedReader(io.BytesIO(data)), bodies.append, bodies.append)
    return bodies


@pytest.mark.parametrize(
    "header",
    [b"Content-Length: -1", b"Content-Length: 1e3", b"Content-Length:", b"Other: 2", b"A: b\r\n" * 2000],
    ids=len,
)
def test_a_header_with_no_usable_length_is_broken_framing(header):
    with pytest.raises(FramingError):
        read(header + b"\r\n\r\n{}")


def damaged(data, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        junk = rng.choice([b"", rng.randbytes(2), *rb'" { [ ] , : 9 - null \ud83d \u0000'.split(), b"\r\n"])
        data = data[:at] + junk + data[at + rng.randrange(3) :]
    return data


def test_damage_to_the_stream_never_loses_an_earlier_message_or_raises_anything_but_a_framing_error():
    for seed in range(5000):
        bodies, stream = [], frame(PING) + damaged(frame(b"{}") * 2, random.Random(seed))
        try:
            read_messages(io.BufferedReader(io.BytesIO(stream)), bodies.append, lambda _: None)
        except FramingError as error:
            assert str(error)
        assert bodies[0] == PING
        assert all(body in stream for body in bodies)


def test_a_message_cut_short_by_the_end_of_the_input_is_dropped():
    whole = frame(PING)
    assert all(read(whole + whole[:end]) == [PING] for end in range(len(b"Content-Length: 5"), len(whole)))


def test_damaged_requests_never_cause_an_internal_error(home):
    params = {"target": {"sessionId": "none"}, "view": "cost", "width": 80, "cursor": 3}
    body = json.dumps({"jsonrpc": "2.0", "id": "fuzz", "method": "costline/render", "params": params}).encode()
    codes = set()
    with Sidecar(home) as server:
        for seed in range(500):
            server.write(frame(damaged(body, random.Random(seed))))
            codes.update(answers(server).values())
        assert (codes, server.stderr) == ({None, PARSE, REQUEST, METHOD, PARAMS}, "")


def test_a_fault_in_one_request_and_the_limit_on_subscriptions_have_their_own_codes(home):
    with launch(home, "faulty_prices,few_subscriptions") as server:
        assert server.error("costline/prices").code == INTERNAL
        assert "ZeroDivisionError" in server.stderr
        first, _, _ = (server.subscribe(HERE) for _ in range(3))
        assert server.error("costline/subscribe", {"target": HERE, "topics": ["status"]}).code == -32803
        server.request("costline/unsubscribe", {"subscription": first})
        assert server.subscribe(HERE) != first
