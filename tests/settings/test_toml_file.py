import pytest

from costline.model.errors import UserError
from costline.settings import toml_file


@pytest.mark.parametrize("part", ["a", " a ", '"a"', "'='", '","', '"#"', '"\\""', "1"])
@pytest.mark.parametrize(
    "line", ["{} = 1", "[{}]", "[[{}]]", "x = {{ {} = 1 }}", 'x = {{ y = """a"""", z = \'\'\'"\'\'\', {} = 1 }}']
)
def test_a_key_has_at_most_sixteen_parts_however_it_is_written(line, part):
    def text(parts):
        return "# It's a comment.\n" + line.format(".".join([part] * parts))

    assert toml_file.parse("a.toml", text(16))
    with pytest.raises(UserError, match=r"^a\.toml, line 2: expected a key of at most 16 dotted parts$"):
        toml_file.parse("a.toml", text(17))


def test_dots_in_text_comments_and_numbers_are_not_parts_of_a_key():
    dots = "a." * 50
    text = f"# {dots}\nb = \"{dots}\"\nc = '''\n{dots}'''\nd = [{'1.5, ' * 50}]"
    assert toml_file.parse("a.toml", text) == {"b": dots, "c": dots, "d": [1.5] * 50}


@pytest.mark.parametrize(
    "text", ["a = " + "[" * 60_000, "a = " + "{a=" * 20_000, '"\\' * 30_000, "a = " + "9" * 60_000], ids=range(4)
)
def test_absurd_input_gets_a_plain_error(text):
    with pytest.raises(UserError, match="not valid TOML"):
        toml_file.parse("a.toml", text)
