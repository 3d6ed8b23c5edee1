import csv
import io
import json

import pytest

from costline.model.repository import Repository
from costline.queries.projects import Projects
from tests.queries.asking import at, export, output
from tests.support.homes import Claude, Usage
from tests.support.looking import report, rewrite, sessions
from tests.support.recordings import append
from tests.support.sidecar import run_costline

SONNET, HAIKU = "claude-sonnet-4-6", "claude-haiku-4-5"


def spend(chat, branch, model, tokens):
    chat.model = model
    append(chat.path, chat.call(Usage(input=tokens)).replace(b'"main"', json.dumps(branch).encode()))
    return chat


@pytest.fixture
def shop(home):
    """Sonnet's input is $3 a million, and Haiku's $1. The shop costs $0.95 in three folders, and the blog $0.03."""
    root = home / "shop"
    append(root / ".git/HEAD", b"ref: refs/heads/main\n")
    append(root / ".git/config", b'[remote "origin"]\nurl = git@github.com:acme/shop.git\n')

    def chat(folder, day):
        return Claude(home, folder, at(2026, 12, day, 12)).start(f"Work in {folder.name}")

    spend(spend(chat(root, 1), "main", SONNET, 100_000), "main", HAIKU, 50_000)
    spend(chat(root / ".claude/worktrees/cart", 2), "fix/cart", SONNET, 150_000)
    spend(chat(root / "deleted", 3), "fix/tax", HAIKU, 150_000)
    spend(chat(home / "blog", 4), "main", SONNET, 10_000)
    return root


def costs(rows):
    return [(*row["keys"].values(), round(row["totals"]["usd"], 2)) for row in rows]


def test_several_dimensions_give_rows_and_subtotals_with_the_most_expensive_first(shop):
    found = report(["branch", "model"])

    assert costs(found["subtotals"]) == [("fix/cart", 0.45), ("main", 0.38), ("fix/tax", 0.15)]
    rows = [("fix/cart", SONNET, 0.45), ("main", SONNET, 0.33), ("main", HAIKU, 0.05), ("fix/tax", HAIKU, 0.15)]
    assert costs(found["rows"]) == rows
    assert found["rows"][0]["key"] == f"fix/cart · {SONNET}"


def test_a_project_is_the_repository_and_a_folder_is_where_the_chat_ran(shop, home):
    assert costs(report("project")["rows"]) == [(str(shop), 0.95), (str(home / "blog"), 0.03)]
    assert len(report("folder")["rows"]) == 4
    [row] = export(branch="fix/cart")
    assert (row["project"], row["folder"]) == (str(shop), str(shop / ".claude/worktrees/cart"))


@pytest.mark.parametrize(
    ("scope", "usd"),
    [
        ({"project": "shop"}, 0.95),
        ({"project": "acme/shop"}, 0.95),
        ({"project": "hop"}, 0),
        ({"project": "."}, 0.95),
        ({"project": "~/blog"}, 0.03),
        ({"branch": "fix/*"}, 0.6),
        ({"branch": "fix"}, 0),
        ({"model": "haiku"}, 0.2),
        ({"model": SONNET, "project": "shop", "period": "2026-12-02..2026-12-04", "timezone": "UTC"}, 0.45),
    ],
)
def test_a_filter_means_the_same_in_every_command(scope, usd, shop, monkeypatch):
    (shop / "src").mkdir()
    monkeypatch.chdir(shop / "src")

    assert (report(**scope)["total"]["usd"] or 0) == pytest.approx(usd)
    assert sum(chat["inclusive"]["usd"] for chat in sessions(**scope)) == pytest.approx(usd)
    assert sum(row["usd"] for row in export(**scope)) == pytest.approx(usd)


@pytest.mark.parametrize("timestamp", ["soon", "1969-12-31T00:00:00Z", "9999-12-31T23:59:59Z"])
def test_a_call_with_no_valid_time_is_in_the_total_and_in_no_period(timestamp, home):
    chat = Claude(home).start().add_call(Usage(input=100_000))
    rewrite(chat.path, lambda entry: entry | {"timestamp": timestamp})
    for _ in ("linked", "from the sums"):
        assert [(row["key"], row["totals"]["calls"]) for row in report()["rows"]] == [("unknown", 1)]
        assert report(until="today")["rows"] == report(since="1970")["rows"] == []


def test_the_whole_id_of_a_model_does_not_match_a_longer_one(home):
    spend(spend(Claude(home).start(), "main", "claude-sonnet-4", 1000), "main", SONNET, 1000)
    assert [row["key"] for row in report("model", model="claude-sonnet-4")["rows"]] == ["claude-sonnet-4"]


def test_a_deleted_worktree_is_placed_by_the_remote_that_its_chat_recorded():
    checkout = Repository("/home/dev/a/long/way/to/the/shop", "github.com/acme/shop")
    worktree = Repository("/c/worktrees/ab12/shop", "github.com/acme/shop")
    projects = Projects([worktree, checkout])

    assert projects.of(worktree.root, worktree) == checkout.root
    assert projects.of(checkout.root + "-2", None) == checkout.root + "-2"


def test_sessions_can_be_the_most_expensive_few(shop, home):
    listed = json.loads(output(home, "sessions", "--sort", "cost", "--limit", "2", "--json"))["sessions"]
    assert [chat["session"]["title"] for chat in listed] == ["Work in cart", "Work in shop"]


def test_the_table_shows_each_subtotal_above_its_rows(shop, home):
    lines = output(home, "report", "--by", "project,chat", "2026-12", env={"COLUMNS": "80"}).splitlines()

    assert lines[1].startswith("~/shop") and "~$0.95" in lines[1]
    assert lines[2].startswith("  ") and "Work in cart" in lines[2] and "~$0.45" in lines[2]


def test_csv_keeps_its_columns_and_adds_one_for_each_of_several_dimensions(shop, home):
    released = ["key", "calls", "input", "output", "cacheRead", "cacheWrite", "unpricedCalls", "usd", "label"]
    for words, headings in (["daily"], released), (["branch,model"], [*released, "branch", "model"]):
        assert next(csv.reader(io.StringIO(output(home, "report", *words, "--csv")))) == headings


@pytest.mark.parametrize(
    ("words", "by", "calls"),
    [([], ["day"], 5), (["2026-11"], ["day"], 0), (["week"], ["week"], 5), (["2025", "--by", "agent"], ["agent"], 0)],
)
def test_a_single_word_is_the_dimensions_or_the_period(words, by, calls, shop, home):
    found = json.loads(output(home, "report", *words, "--json"))
    assert (found["by"], found["total"]["calls"]) == (by, calls)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--by", "colour"], "cannot be by 'colour'"),
        (["2026-13"], "expected a day such as"),
        (["model,model"], "by model twice"),
        (["today", "--since", "7d"], "either a period"),
        (["model", "--by", "agent"], "is no period"),
    ],
)
def test_a_report_that_makes_no_sense_says_why(words, message, home):
    done = run_costline(home, "report", *words)
    assert (done.returncode > 0, done.stdout, message in done.stderr) == (True, "", True)
