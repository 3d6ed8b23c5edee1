"""What the recordings of OpenCode do not show: odd orders of writes, old releases' mistakes, and where chats lie."""

import copy
import json
import shutil
from contextlib import closing

import pytest

from costline.chats.targets import resolve
from costline.model.errors import UserError
from costline.protocol.chat import Target
from costline.runtime.jobs import finish
from costline.runtime.services import Services
from tests.queries.asking import export
from tests.support.homes import Usage
from tests.support.homes.opencode import DATABASE, OpenCode1, OpenCode2, make_opencode_home
from tests.support.looking import Onlooker, look, report, write_settings
from tests.support.recordings import Recording, append, summary_faults
from tests.support.sidecar import Sidecar, run_costline

# 1,000 tokens in and 100 out, at 3 and 15 dollars a million.
CALL, CALL_USD = Usage(1000, 100), 0.0045
TITLE, TITLE_USD = Usage(500, 10), 0.00165
PLACEHOLDER = "New session - 2027-01-02T16:08:01.627Z"


@pytest.fixture
def v1(home):
    with closing(OpenCode1.connect(home)) as database:
        yield OpenCode1(database, home).start("Fix the cart")


@pytest.fixture
def v2(home):
    with closing(OpenCode2.connect(home)) as database:
        yield OpenCode2(database, home).start("Fix the cart")


@pytest.fixture(params=["v1", "v2"])
def chat(request):
    return request.getfixturevalue(request.param)


def spent(found):
    return found["inclusive"]["calls"], found["inclusive"]["usd"]


def undo_last_call(chat):
    table = "message" if isinstance(chat, OpenCode1) else "session_message"
    chat.commit([(f"DELETE FROM {table} WHERE id = ?", (chat.last_id,))])


def test_a_session_of_many_pages_is_read_whole_and_then_only_for_what_is_new(chat):
    for _ in range(450):
        chat.stage(chat.call(CALL))
    assert summary_faults(look(chat.commit().path), chat.truth()) == []

    # Were the old rows read again, this would make the total a floor.
    table = "part" if isinstance(chat, OpenCode1) else "session_message"
    chat.database.execute(f"UPDATE {table} SET data = 'torn' WHERE rowid < 100")
    total = look(chat.add_call(CALL).path)["inclusive"]
    assert (total["calls"], total["label"]) == (451, "reported")


def test_an_undone_call_stays_once_also_when_the_database_is_replaced_by_its_copy(chat, home):
    chat.add_call(CALL).add_call(CALL)
    assert spent(look(chat.path)) == (2, 2 * CALL_USD)
    undo_last_call(chat)
    chat.add_prompt().add_call(CALL)
    found = look(chat.path)
    assert (spent(found), len(found["calls"])) == ((3, 0.0135), 2)

    for _ in range(2):
        chat.database.execute("VACUUM INTO ?", (str(home / "copy.db"),))
        shutil.move(home / "copy.db", home / DATABASE)
        for ending in ("-wal", "-shm"):
            (home / f"{DATABASE}{ending}").unlink(missing_ok=True)
        assert spent(look(chat.path)) == (3, 0.0135)


def copy_to_other_root(chat, home):
    """Returns the same chat, to go on with in the copy."""
    write_settings(home, '[roots]\nopencode = "~/other/.local/share/opencode"\n')
    (home / "other" / DATABASE).parent.mkdir(parents=True)
    chat.database.execute("VACUUM INTO ?", (str(home / "other" / DATABASE),))
    twin = copy.copy(chat)
    twin.home, twin.database, twin.spent = home / "other", chat.connect(home / "other"), chat.spent.copy()
    return twin


@pytest.mark.parametrize("original", ["stays", "is deleted"])
@pytest.mark.parametrize("title_usd", [0, TITLE_USD])
def test_an_undone_call_counts_once_when_the_database_is_copied_to_another_root(v2, home, original, title_usd):
    if title_usd:
        v2.bill(TITLE)
    look(v2.add_call(CALL).add_call(CALL).path)
    undo_last_call(v2)
    look(v2.add_prompt().path)
    moved = copy_to_other_root(v2, home)
    if original == "is deleted":
        v2.database.close()
        shutil.rmtree((home / DATABASE).parent)
    follower = Onlooker(moved.path)

    def check(calls, calls_paid):
        expected = calls, pytest.approx(calls_paid * CALL_USD + title_usd)
        assert spent(follower.refresh().everything()) == spent(look(moved.path)) == expected
        assert spent({"inclusive": report()["total"]}) == expected
        rows = export()
        assert (len({row["id"] for row in rows}), sum(row["usd"] for row in rows)) == (len(rows), expected[1])

    with closing(moved.database):
        check(calls=2, calls_paid=2)
        moved.add_call(CALL).add_call(CALL)
        check(calls=4, calls_paid=4)
        undo_last_call(moved.add_call(CALL))  # No one saw this call, so only the copy's counters hold it.
        moved.add_prompt()
        check(calls=4, calls_paid=5)


def test_two_copies_that_both_go_on_share_one_title(v2, home):
    v2.bill(TITLE)
    twin = copy_to_other_root(v2.add_call(CALL), home)
    with closing(twin.database):
        v2.add_call(CALL)
        twin.add_call(CALL)
    assert spent({"inclusive": report()["total"]}) == (3, pytest.approx(3 * CALL_USD + TITLE_USD))


def test_a_title_stays_counted_when_an_older_copy_replaces_the_database(v2, home):
    v2.bill(TITLE)
    v2.add_call(CALL).database.execute("VACUUM INTO ?", (str(home / "backup.db"),))
    look(v2.add_call(CALL).path)
    v2.database.close()
    shutil.move(home / "backup.db", home / DATABASE)
    assert spent(look(v2.path)) == (2, pytest.approx(2 * CALL_USD + TITLE_USD))


def test_a_call_that_one_process_saw_and_another_found_only_in_the_counters_counts_once(v2):
    follower = Onlooker(v2.add_call(CALL).path).refresh()
    v2.add_call(CALL)
    follower.refresh(save=False)
    undo_last_call(v2)
    assert spent(look(v2.path)) == (1, 2 * CALL_USD)
    follower.refresh().refresh()
    assert spent(follower.everything()) == spent(look(v2.path)) == (2, 2 * CALL_USD)


def test_spend_that_reaches_only_the_counters_later_belongs_to_its_own_day(v2):
    v2.add_call(CALL).bill(CALL)
    look(v2.commit().path)
    v2.clock += 2 * 86_400
    v2.bill(CALL)
    v2.commit()
    assert sorted(row["totals"]["usd"] for row in report("daily")["rows"]) == [CALL_USD, 2 * CALL_USD]


def test_a_prompt_that_is_typed_during_a_reply_does_not_take_that_replys_cost(v2):
    onlooker = Onlooker(v2.path)
    ((statement, finished),) = v2.call(CALL)
    running = [json.dumps({"time": {"created": 1}}) if '"tokens"' in str(value) else value for value in finished]
    spend, v2.spent = v2.spent, type(v2.spent)()
    v2.commit([(statement, running)]).add_prompt("And the tax")
    onlooker.refresh()
    v2.spent = spend
    v2.commit([(statement, finished)])
    prompts = onlooker.refresh().everything()["prompts"]
    assert [(each["text"], each["inclusive"]["usd"]) for each in prompts] == [("Fix the cart", CALL_USD)]


def test_a_call_counts_although_the_clock_was_set_back(v1):
    v1.clock += 600
    look(v1.add_call(CALL).path)
    v1.clock -= 300
    assert spent(look(v1.add_call(CALL).path)) == (2, 2 * CALL_USD)


def test_a_step_counts_before_its_message_is_completed_and_only_once(v1):
    rows = v1.call(CALL)
    v1.stage(rows)
    v1.commit([("UPDATE message SET data = json_remove(data, '$.time.completed') WHERE id = ?", (v1.last_id,))])
    assert spent(look(v1.path)) == (1, CALL_USD)
    found = look(v1.commit(rows[:1]).path)
    assert (spent(found), found["allTools"]["finished"]) == ((1, CALL_USD), 1)


def test_a_database_of_version_1_2_is_followed_without_events(v1):
    v1.database.executescript("DROP TABLE event; DROP TABLE event_sequence; ALTER TABLE session DROP COLUMN agent")
    onlooker = Onlooker(v1.path).refresh()
    for statement, values in v1.call(CALL):
        if "INTO event" not in statement:
            v1.database.execute(statement, values)
            onlooker.refresh()
    assert spent(onlooker.everything()) == (1, CALL_USD)


def test_content_that_version_2_has_moved_to_its_own_table_still_gives_the_tools(v2):
    v2.add_call(CALL).database.executescript("""
        INSERT INTO session_part SELECT id, session_id, 0, 'tool', NULL, 1, 1, json_extract(data, '$.content[0]')
            FROM session_message WHERE type = 'assistant';
        UPDATE session_message SET data = json_remove(data, '$.content');
    """)
    assert [(tool["name"], tool["finished"]) for tool in look(v2.path)["tools"]] == [("shell", 1)]


# At 1.75 dollars a million in, 14 out and 0.175 read.
@pytest.mark.parametrize(
    ("release", "tokens", "expected"),
    [
        ("1.1.65", {"total": 1100, "input": 1000, "output": 100, "reasoning": 60}, (1000, 100, 0.00315)),
        ("0.5.29", {"input": 11_000, "output": 100, "cache": {"read": 10_000}}, (1000, 100, 0.0049)),
    ],
)
def test_tokens_that_an_old_release_charged_twice_are_priced_from_the_table(v1, release, tokens, expected):
    v1.release = release
    reply = {
        "role": "assistant",
        "providerID": "openai",
        "modelID": "gpt-5.3-codex",
        "time": {"created": v1.milliseconds},
    }
    total = look(v1.commit(v1.message(reply, [{"type": "step-finish", "tokens": tokens, "cost": 9}])).path)["direct"]
    assert (total["input"], total["output"], total["usd"], total["label"]) == (*expected, "estimate")


@pytest.mark.parametrize(("case", "cut"), [("v1-aborted-and-errored", [3, 1]), ("v2-aborted-and-errored", [3])])
def test_requests_that_were_cut_short_make_a_floor(home, case, cut):
    found = look(Recording(f"opencode/{case}").lay_out(home)[0])
    assert found["inclusive"]["label"] == "floor"
    assert [int(note.split(" has ")[1][0]) for note in found["notes"] if "usage was not recorded" in note] == cut


@pytest.mark.parametrize("case", ["v1-two-chats-resume", "v2-two-chats-resume"])
def test_tools_that_a_rule_or_the_user_denied_are_told_from_failures(home, case):
    tools = [look(path)["allTools"] for path in Recording(f"opencode/{case}").lay_out(home)]
    assert (sum(each["denied"] for each in tools), sum(each["failed"] for each in tools)) == (2, 0)


def test_a_title_follows_its_renaming_and_no_text_reaches_the_ledger(chat, home):
    chat.title = PLACEHOLDER
    onlooker = Onlooker(chat.add_call().path)
    assert onlooker.refresh().everything()["session"]["title"] == "Fix the cart"
    chat.title = "Cart totals"
    chat.commit()
    assert onlooker.refresh().everything()["session"]["title"] == "Cart totals"
    stored = b"".join(path.read_bytes() for path in (home / ".local/state").rglob("*") if path.is_file())
    assert b"Fix the cart" not in stored
    assert b"Cart totals" not in stored


def test_a_deleted_subagent_stays_in_its_chat(chat):
    child = chat.add_call(CALL).spawn().add_call(CALL)
    look(chat.path)
    chat.database.execute(f"DELETE FROM {chat.session_table} WHERE id = ?", (child.id,))
    found = look(chat.path)
    assert (spent(found), [each["gone"] for each in found["tree"]]) == ((2, 2 * CALL_USD), [True])


def test_a_folder_stands_for_the_chat_that_was_prompted_last(chat, home):
    with Sidecar(home) as server:
        subscription = server.subscribe({"cwd": chat.add_call().cwd})

        def shown():
            return server.latest[subscription, "status"]["session"]["id"]

        assert shown() == chat.id
        later = type(chat)(chat.database, home, clock=chat.clock + 60).start().add_call()
        later.spawn().add_call()
        server.expect(lambda: shown() == later.id, "the later chat")


def test_a_new_call_has_the_repository_and_the_branch_that_is_checked_out(chat, home):
    append(home / "shop/.git/HEAD", b"ref: refs/heads/tax\n")
    now = type(chat)(chat.database, home, home / "shop", clock=chat.clock + 3570).start().add_call(CALL)
    session = look(now.path)["session"]
    assert (session["repository"].endswith("shop"), session["branch"]) == (True, "tax")


def test_a_chat_can_be_forgotten_once_it_is_deleted(chat, home):
    chat.add_call(CALL).spawn().add_call(CALL)
    other = type(chat)(chat.database, home).start().add_call(CALL)
    assert report()["total"]["calls"] == 3
    chat.database.execute(f"DELETE FROM {chat.session_table} WHERE id != ?", (other.id,))
    assert report()["total"]["calls"] == 3
    assert run_costline(home, "forget", "--yes", chat.id).returncode == 0
    assert report()["total"]["calls"] == 1


@pytest.mark.parametrize("how", ["XDG_DATA_HOME", "OPENCODE_DB", "channel", "roots"])
def test_a_database_is_found_wherever_the_agent_or_the_user_says(home, monkeypatch, how):
    (chat, *_) = chats = make_opencode_home(OpenCode2, home / "made", megabytes=0.4)
    place = {
        "XDG_DATA_HOME": home / "data/opencode/opencode.db",
        "OPENCODE_DB": home / "100% mine?/chats.sqlite",
        "channel": home / DATABASE.with_name("opencode-beta.db"),
        "roots": home / "other/opencode.db",
    }[how]
    append(place, (home / "made" / DATABASE).read_bytes())
    if how.isupper():
        monkeypatch.setenv(how, str(place if how == "OPENCODE_DB" else home / "data"))
    write_settings(home, '[roots]\nopencode = "~/other"\n')
    assert report()["total"]["calls"] == sum(each.truth()["inclusive"]["calls"] for each in chats)
    assert finish(resolve(Services(), Target(session_id=chat.id))).path == f"{place}#{chat.id}"


def test_the_snapshots_and_worktrees_beside_the_database_are_not_searched(v2, home):
    append(home / DATABASE.with_name("worktree") / "shop/opencode.db", b"a project's own file")
    assert report()["total"]["label"] == "absent"
    assert run_costline(home, "doctor", "--json").stdout.count("worktree") == 0


def test_the_database_itself_is_refused_as_a_target(v2, home):
    with pytest.raises(UserError, match="holds many chats"):
        look(home / DATABASE)


@pytest.mark.parametrize("where", ["cache", "database", "settings"])
def test_the_context_window_is_the_one_that_opencode_knows(v2, home, where):
    v2.model, v2.provider = "tiny-coder", "local"
    providers = {"local": {"models": {"odd": 1, "tiny-coder": {"limit": {"context": 32_768}}}}, "odd": []}
    if where == "database":
        value = json.dumps({"body": json.dumps(providers)})
        v2.database.execute("INSERT INTO kv VALUES ('models-dev:v2:catalog', ?, 1, 1)", (value,))
    elif where == "cache":
        append(home / ".cache/opencode/models.json", json.dumps(providers).encode())
    else:
        append(home / ".config/opencode/opencode.json", json.dumps({"provider": providers}).encode())
    assert look(v2.add_call().path)["calls"][0]["window"] == 32_768
