"""Stamps of whole files."""

import os
import sys
from types import SimpleNamespace

from costline.sources import files
from costline.sources.lines import JsonLines
from costline.sources.source import Checkpoint


def test_a_file_that_was_read_looks_unchanged_on_windows_where_stat_and_fstat_disagree(home, monkeypatch):
    """From Python 3.12, a path gives the creation time and a descriptor the change time (python/cpython#157671)."""

    def stat_as_on_windows(file):
        real = os.stat(file)
        fields = {name: getattr(real, name) for name in ("st_mode", "st_size", "st_mtime_ns", "st_ino")}
        return SimpleNamespace(**fields, st_ctime_ns=2000 if isinstance(file, int) else 1000)

    monkeypatch.setattr(files, "os", SimpleNamespace(**vars(os) | {"stat": stat_as_on_windows}))
    monkeypatch.setattr(files, "sys", SimpleNamespace(**vars(sys) | {"platform": "win32"}))
    path = home / "chat.jsonl"
    path.write_bytes(b'{"a":1}\n')
    source = JsonLines(str(path))
    checkpoint = list(source.read(Checkpoint()))[-1].checkpoint
    assert source.stamp() == checkpoint.stamp
    path.write_bytes(b'{"a":1}\n{"a":2}\n')
    assert source.stamp() != checkpoint.stamp
