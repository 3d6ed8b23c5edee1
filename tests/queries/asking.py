"""Asks for reports in the test's own process."""

from contextlib import closing
from datetime import UTC, datetime

from msgspec import to_builtins

from costline.protocol.listings import WhyParams
from costline.protocol.report import ScopeParams
from costline.queries.export import export as export_query
from costline.queries.why import why as why_query
from costline.runtime.jobs import finish
from costline.runtime.services import Services
from tests.support.sidecar import run_costline


def at(*time):
    return datetime(*time, tzinfo=UTC).timestamp()


def run(query, *arguments, **options):
    with closing(Services(patience=0.05)) as services:
        return finish(query(services, *arguments, **options))


def why(**params):
    return to_builtins(run(why_query, WhyParams(**params)))


def export(**scope):
    return to_builtins(run(export_query, ScopeParams(**scope)))["rows"]


def output(home, *arguments, **options):
    done = run_costline(home, *arguments, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
