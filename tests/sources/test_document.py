import os
import time

from costline.sources import document
from costline.sources.document import JsonDocument
from costline.sources.source import Block, Checkpoint, Restart


def read_once(path, content):
    path.write_bytes(content)
    [block] = JsonDocument(str(path)).read(Checkpoint())
    return block.checkpoint


def test_an_unchanged_document_gives_nothing_and_a_changed_one_starts_again(tmp_path):
    path = tmp_path / "chat.json"
    checkpoint = read_once(path, b'{"calls": 1}')
    assert list(JsonDocument(str(path)).read(checkpoint)) == []

    path.write_bytes(b'{"calls": 12}')
    restart, block = JsonDocument(str(path)).read(checkpoint)
    assert (type(restart), block.records) == (Restart, [b'{"calls": 12}'])


def test_half_a_document_is_waited_for_and_after_a_while_given_as_damaged(tmp_path):
    path = tmp_path / "chat.json"
    checkpoint = read_once(path, b'{"calls": 1}')
    path.write_bytes(b'{"cal')
    assert list(JsonDocument(str(path)).read(checkpoint)) == []

    os.utime(path, (time.time() - 60,) * 2)
    assert [type(each) for each in JsonDocument(str(path)).read(checkpoint)] == [Restart, Block]


def test_a_document_past_the_limit_is_marked_and_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(document, "LARGEST_RECORD", 20)
    path = tmp_path / "chat.json"
    checkpoint = read_once(path, b'{"calls": 1}')
    path.write_bytes(b'{"calls": 1, "text": "too long by now"}')

    _, block = JsonDocument(str(path)).read(checkpoint)
    assert (block.oversized, block.records) == (True, [])
