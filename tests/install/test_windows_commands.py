import pytest

from costline.install.agent import runs_costline, windows_program


@pytest.mark.parametrize(
    ("path", "written"),
    [
        (r"C:\Tools\costline.exe", "C:/Tools/costline.exe"),
        (r"C:\Users\Jo O'Neil\bin\costline.exe", 'C:/Users/"Jo O\'Neil"/bin/costline.exe'),
        (r"C:\Program Files (x86)\R&D\costline.exe", 'C:/"Program Files (x86)"/"R&D"/costline.exe'),
        (r"\\host\home$\costline.exe", "//host/'home$'/costline.exe"),
    ],
)
def test_a_command_never_begins_with_the_quote_that_powershell_takes_for_a_string(path, written):
    assert windows_program(path) == written
    assert runs_costline({"command": f"{written} hook codex"}, "hook", "codex")
