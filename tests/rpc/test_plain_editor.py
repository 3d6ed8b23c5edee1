"""The statusProgress option, for editors with no plugin."""

import pytest

from tests.support.homes import Pi, Usage
from tests.support.sidecar import Sidecar, run_costline

CENTS_30 = Usage(output=20_000)  # At $15 a million.
WITH_PROGRESS = {"window": {"workDoneProgress": True}}


class HesitantEditor(Sidecar):
    """Leaves the server's requests for the test to answer."""

    def _take(self, message):
        if "method" in message and "id" in message:
            self.server_requests.append(message)
        else:
            super()._take(message)


@pytest.fixture
def project(home):
    (folder := home / "my shop").mkdir()
    return folder


@pytest.fixture
def chat(home, project):
    return Pi(home, project).start().add_call(CENTS_30)


def greet(editor, project, capabilities=WITH_PROGRESS, wanted=True):
    options = {"statusProgress": wanted}
    editor.initialize(rootUri=project.as_uri(), capabilities=capabilities, initializationOptions=options)


def progress(editor):
    return [each["value"] for each in editor.received("$/progress")]


def expect_status(editor, text):
    editor.expect(lambda: progress(editor) and text in progress(editor)[-1]["message"], text)


def warnings(editor):
    editor.request("costline/settings", {})  # Whatever was sent with the last status has now arrived.
    return [(each["type"], each["message"]) for each in editor.received("window/showMessage")]


def cap(editor, project, amount, scope="chat"):
    editor.request("costline/budget", {"target": {"cwd": str(project)}, "cap": amount, "scope": scope})


def test_the_status_is_one_endless_progress_that_includes_subagents(home, project, chat):
    with Sidecar(home, initialize=False) as editor:
        greet(editor, project)
        expect_status(editor, "$0.30")
        chat.spawn().add_call(CENTS_30)
        expect_status(editor, "$0.30 · incl $0.60 · 1 subagent")
        first, *rest = progress(editor)
        assert (first["kind"], {each["kind"] for each in rest}) == ("begin", {"report"})
        (creation,) = editor.server_requests
        assert {each["token"] for each in editor.received("$/progress")} == {creation["params"]["token"]}


def test_nothing_is_shown_without_the_option(home, project, chat):
    with Sidecar(home, initialize=False) as editor:
        greet(editor, project, wanted=False)
        editor.subscribe({"cwd": str(project)})
        assert progress(editor) == editor.server_requests == []


def test_a_budget_warns_once_at_each_level_and_again_after_it_was_raised(home, project, chat):
    with Sidecar(home, initialize=False) as editor:
        greet(editor, project)
        cap(editor, project, "0.35")
        expect_status(editor, "$0.30/$0.35")
        for spent in ("0.60", "0.90"):
            chat.add_call(CENTS_30)
            expect_status(editor, f"${spent}/$0.35")
        for amount in ("5.00", "0.35"):
            cap(editor, project, amount)
            expect_status(editor, f"$0.90/${amount}")
        assert warnings(editor) == [
            (2, "costline: near the cap, budget $0.30/$0.35"),
            (1, "costline: cap reached, budget $0.60/$0.35"),
            (1, "costline: cap reached, budget $0.90/$0.35"),
        ]


def test_an_editor_without_progress_still_gets_budget_warnings(home, project, chat):
    assert run_costline(home, "budget", "0.25", project).returncode == 0
    with Sidecar(home, initialize=False) as editor:
        greet(editor, project, capabilities={})
        editor.expect(lambda: editor.received("window/showMessage"))
        assert warnings(editor) == [(1, "costline: cap reached, budget $0.30/$0.25")]
        assert progress(editor) == editor.server_requests == []


@pytest.mark.parametrize("accepts", [True, False])
def test_progress_waits_for_the_editors_answer_and_warnings_do_not(home, project, chat, accepts):
    with HesitantEditor(home, initialize=False) as editor:
        greet(editor, project)
        cap(editor, project, "0.25")
        editor.expect(lambda: editor.server_requests and editor.received("window/showMessage"))
        assert progress(editor) == []
        answer = {"result": None} if accepts else {"error": {"code": -32601, "message": "no"}}
        editor.send({"id": editor.server_requests[0]["id"], **answer})
        editor.subscribe({"cwd": str(project)})
        assert ["$0.30/$0.25" in each["message"] for each in progress(editor)] == [True] * accepts
