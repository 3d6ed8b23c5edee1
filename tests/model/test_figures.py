import pytest

from costline.model.caps import parse_cap
from costline.model.errors import UserError
from costline.model.rows import Call
from costline.model.spend import spend_of
from costline.queries.totals import totals
from costline.render import text as format

DOLLAR = 10**12
REPORTED, ESTIMATED, UNPRICED = (DOLLAR, DOLLAR), (None, DOLLAR), (None, None)


@pytest.mark.parametrize(
    ("calls", "gaps", "text", "label"),
    [
        ([], 0, "—", "absent"),
        ([], 1, "—", "absent"),
        ([REPORTED], 0, "$1.00", "reported"),
        ([REPORTED, ESTIMATED], 0, "~$2.00", "estimate"),
        ([REPORTED, UNPRICED], 0, "≥$1.00", "floor"),
        ([REPORTED], 1, "≥$1.00", "floor"),
        ([ESTIMATED, UNPRICED], 0, "≥~$1.00", "estimatedFloor"),
        ([UNPRICED], 0, "unpriced", "unpriced"),
        ([(10, 10)], 0, "<$0.01", "reported"),
        ([(None, 10)], 0, "<~$0.01", "estimate"),
        ([(10, 10)], 1, ">$0.00", "floor"),
        ([(None, 1_005 * 10**9)], 0, "~$1.01", "estimate"),
    ],
)
def test_a_total_is_labelled_by_what_it_rests_on(calls, gaps, text, label):
    records = [Call("key", 1, "model", 1, 1, 0, 0, picodollars=recorded) for recorded, _ in calls]
    spend = spend_of(records, [cost for _, cost in calls])
    spend.gaps += gaps
    assert (totals(spend).text, totals(spend).label) == (text, label)


@pytest.mark.parametrize("text", ["2.50", "$2.50", "2,50", " $ 2.5 ", "2,5$", 2.5])
def test_a_cap_is_understood_as_people_type_it(text):
    assert parse_cap(text) == 2_500_000_000_000


@pytest.mark.parametrize(
    ("text", "cap"), [("OFF", None), ("1,000.50", 1000.5), (".5", 0.5), ("0,125", 0.125), (20, 20)]
)
def test_other_spellings_of_a_cap(text, cap):
    assert parse_cap(text) == (cap and cap * DOLLAR)


@pytest.mark.parametrize("text", ["", "0", "-1", "1e3", "nan", "two", "1.2.3", "€2", float("inf"), "9" * 30])
def test_a_cap_that_is_no_amount_is_refused(text):
    with pytest.raises(UserError, match="expected a cap"):
        parse_cap(text)


def test_a_cap_that_could_be_read_two_ways_is_refused():
    with pytest.raises(UserError, match=r"write 1000 or 1\.000"):
        parse_cap("1,000")


def test_text_from_a_file_can_only_be_printed():
    assert format.clean("a\x1b]0;x\x07b\nc\u202ed\x9b\ud83d") == "a ]0;x b cd ?"


def test_a_percentage_is_never_rounded_to_nothing_or_all():
    assert list(map(format.percent, (0, 0.2, 50.4, 99.7, 100, None))) == ["0%", "<1%", "50%", ">99%", "100%", "—"]
