"""The usage files that costline's extension keeps for subagents. A million input tokens cost $3."""

import json

from tests.agents.test_pi_tintinweb import MILLION, figures
from tests.support.homes import Pi
from tests.support.recordings import append


def add_usage_file(chat, calls):
    child = Pi(chat.home, clock=chat.clock + 1)
    header = {"type": "session", "id": child.id, "timestamp": child.tick(), "parentSession": str(chat.path)}
    lines = [json.dumps(header).encode() + b"\n", child.entry("session_info", name="")]
    lines += [child.call(MILLION) for _ in range(calls)]
    append(chat.path.with_suffix("") / "costline-usage" / child.path.name, b"".join(lines))
    chat.clock = child.clock


def usage_of(millions):
    return {"input": millions * 10**6, "cost": {"total": 3 * millions}}


def add_tool_result(chat, **fields):
    append(chat.path, chat.entry("message", message={"role": "toolResult", "toolName": "helper", **fields}))


def add_roll_up(chat, *millions):
    results = [{"messages": [{"role": "assistant", "usage": usage_of(each)}]} for each in millions]
    add_tool_result(chat, details={"mode": "parallel", "results": results})


def test_each_report_stands_for_one_file_even_if_that_holds_more(home):
    chat = Pi(home).start()
    for calls in (3, 1, 1):
        add_usage_file(chat, calls)
    add_roll_up(chat, 1, 2, 1)

    assert figures(chat) == (15, "reported", 3)


def test_a_report_from_before_a_file_was_begun_is_another_subagents(home):
    chat = Pi(home).start()
    add_roll_up(chat, 1)
    add_usage_file(chat, calls=1)

    assert figures(chat) == (6, "floor", 2)


def test_a_tools_usage_counts_as_far_as_it_exceeds_the_files(home):
    chat = Pi(home).start()
    add_tool_result(chat, usage=usage_of(1))
    add_usage_file(chat, calls=1)
    add_usage_file(chat, calls=2)
    append(chat.path, chat.entry("custom", customType="costline-usage-files"))
    add_tool_result(chat, usage=usage_of(4))

    assert figures(chat) == (15, "reported", 2)
