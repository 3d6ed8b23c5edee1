"""`costline demo`."""

import gc
import signal
import sys

from costline.cli.options import parser


def run(arguments: list[str]) -> int:
    parser("demo").parse_args(arguments)
    from pathlib import Path
    from tempfile import TemporaryDirectory

    import anyio

    from costline.tui.demo import print_pushes, watch

    gc.enable()
    # A closed terminal or a kill must still remove the temporary folder.
    for name in {"SIGHUP", "SIGTERM"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], lambda number, _: sys.exit(128 + number))
    show = watch if sys.stdin.isatty() and sys.stdout.isatty() else print_pushes
    with TemporaryDirectory(prefix="costline-demo-", ignore_cleanup_errors=True) as home:
        return anyio.run(show, Path(home).resolve())
