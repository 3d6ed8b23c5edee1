import pytest
from rich.cells import cell_len

from costline.protocol.chat import Segment
from costline.protocol.report import Report, ReportRow
from costline.render.colours import status_line
from costline.render.listings import report_table
from costline.render.terminal.names import cut_names
from costline.render.terminal.printing import as_text
from costline.render.terminal.table import Bar, Column, Row, Table, aligned_or_stacked
from tests.render.samples import totals

LONG = "clients/northwind/services/checkout-platform/packages"
COLUMNS = [
    Column(heading="name", least_width=6),
    Column(heading="calls", align="right", drop_rank=1),
    Column(heading="input", align="right", drop_rank=2),
    Column(heading="cost", align="right"),
]
ROWS = [Row(["checkout-api", "12", "4k", "$1.00"]), Row(["total", "12", "4k", "$1.00"], kind="total")]


@pytest.mark.parametrize(
    ("room", "first_row"),
    [
        (80, "checkout-api     12     4k  $1.00"),
        (27, "check…     12     4k  $1.00"),
        (26, "checkout-api     12  $1.00"),
        (13, "check…  $1.00"),
    ],
)
def test_names_are_cut_and_then_columns_are_dropped_by_rank(room, first_row):
    assert as_text(Table(COLUMNS, ROWS, room).lines()).splitlines()[1] == first_row


def test_sums_are_bold_and_a_total_has_a_rule_that_stops_before_the_bars():
    columns = [Column(heading="branch"), Column(heading="cost", align="right"), Column(stretches=True)]
    rows = [
        Row(["shop", "$3", Bar(1, "accent")], kind="subtotal"),
        Row(["main", "$1.50", Bar(0.5, "accent")], lead="  "),
        Row(["total", "$3", ""], kind="total"),
    ]
    lines = Table(columns, rows, 19).lines()
    assert as_text(lines).splitlines() == [
        "branch   cost",
        "shop       $3  ━━━━",
        "  main  $1.50  ━━",
        "─────────────",
        "total      $3",
    ]
    assert [any(span.style == "strong" for span in line) for line in lines] == [False, True, False, False, True]


def test_a_table_that_must_show_every_figure_is_stacked_when_it_does_not_fit():
    columns = [Column(heading="model"), *(Column(heading=name, align="right") for name in ("input", "output"))]
    rows = [Row(["sonnet", "3.00", "15.00"])]
    assert list(map(as_text, aligned_or_stacked(columns, rows, 21))) == [
        "model   input  output",
        "sonnet   3.00   15.00",
    ]
    assert list(map(as_text, aligned_or_stacked(columns, rows, 20))) == ["", "sonnet\n    input=3.00\n    output=15.00"]


def test_a_path_keeps_its_end_and_another_name_its_start():
    assert list(cut_names([f"~/{LONG}/alpha", "a-long-name-with-no-folders", "short"], 16).values()) == [
        "…/packages/alpha",
        "a-long-name-wit…",
        "short",
    ]


def test_a_repository_with_a_branch_keeps_its_name_and_a_path_on_a_drive_its_end():
    names = ["shop:fix/the-cart-loses-items", "shop:feat/the-cart-loses-items", "C:\\Users\\dev\\work\\alpha"]
    assert list(cut_names(names, 16).values()) == ["shop:fix/the-ca…", "shop:feat/the-c…", "…\\dev\\work\\alpha"]


@pytest.mark.parametrize(
    "pattern",
    [
        f"/home/dev/{LONG}/NAME",
        f"/home/NAME/{LONG}/api",
        f"/home/dev/{LONG}/NAME/{LONG}/api",
        "C:\\Users\\dev\\NAME\\" + LONG.replace("/", "\\"),
        "a-very-long-name-that-goes-on-and-on-NAME-and-then-some-more",
        "/home/決済コード決済コード/NAME/決済コード決済コード決済コード",
    ],
)
def test_cut_names_keep_the_part_that_differs_wherever_it_is(pattern):
    words = ["alpha", "beta", "alpine"]
    short = cut_names([pattern.replace("NAME", word) for word in words], 24).values()
    assert [word in form for word, form in zip(words, short, strict=True)] == [True] * 3
    assert max(map(cell_len, short)) <= 24


@pytest.mark.parametrize("cells", [16, 24, 40])
def test_names_that_differ_in_two_places_all_stay_apart(cells):
    names = [f"/home/{user}/{LONG}/release{number}/{LONG}" for user in ("ann", "bob") for number in (1, 2, 12)]
    short = set(cut_names(names, cells).values())
    assert len(short) == len(names)
    assert max(map(cell_len, short)) <= cells


def test_a_report_tells_long_project_paths_apart():
    spend = totals(1, 1)
    paths = [f"/home/dev/work/{LONG}/{name}" for name in ("alpha", "beta")]
    report = Report([ReportRow(path, spend, {"project": path}, None) for path in paths], spend, [], ["project"], [])
    _, first, second, *_ = as_text(report_table(report, 120)).splitlines()
    assert "/packages/alpha " in first and "/packages/beta " in second


def test_a_status_segment_is_painted_by_its_level_or_else_by_its_name():
    segments = [Segment("inclusive", "$2", "ok"), Segment("model", "opus", "ok"), Segment("direct", "$1", "error")]
    assert status_line(segments, coloured=False) == "$2 · opus · $1"
    painted = ["\x1b[1;36m$2\x1b[0m", "opus", "\x1b[31m$1\x1b[0m"]
    assert status_line(segments, coloured=True) == "\x1b[2m · \x1b[0m".join(painted)
