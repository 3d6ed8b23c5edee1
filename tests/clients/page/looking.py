"""What the page's tests look at."""

from playwright.sync_api import expect

from tests.support.sidecar import run_costline

PHONE = {"viewport": {"width": 330, "height": 700}, "has_touch": True, "is_mobile": True}


def saved(home, *arguments):
    """The page that a command prints."""
    done = run_costline(home, *arguments, "--html")
    assert done.returncode == 0, done.stderr
    return done.stdout


def expect_cursor(tab, index):
    expect(tab.locator("body")).to_have_attribute("data-cursor", str(index))


def calls_shown(tab):
    first, count = tab.evaluate("(box => [box.x, box.width])(document.querySelector('.plot svg').viewBox.baseVal)")
    return range(first, first + count)


def rows_of(tab, title):
    return tab.locator(f'[data-list="{title}"] tbody tr:visible')
