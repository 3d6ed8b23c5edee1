"""`costline demo`."""

import gc
import sys

from costline.cli.options import parser


def run(arguments: list[str]) -> int:
    parser("demo").parse_args(arguments)
    import asyncio
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from costline.tui.demo import print_pushes, watch
    from costline.tui.sample import Sample

    gc.enable()
    show = watch if sys.stdin.isatty() and sys.stdout.isatty() else print_pushes
    with TemporaryDirectory(prefix="costline-demo-", ignore_cleanup_errors=True) as home:
        return asyncio.run(show(Sample(Path(home).resolve())))
