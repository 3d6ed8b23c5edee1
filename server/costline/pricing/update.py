"""Takes a newer generated table from a file or a URL. Nothing is stored unless all of it is valid."""

import http.client
import os
import time
import urllib.error
import urllib.request

import msgspec

from costline.model.errors import UserError
from costline.pricing.generated import GeneratedTable, tables_in_use, with_checksum
from costline.pricing.schema import Decimals, check_generated_table
from costline.settings.atomic_write import ORDINARY, write_atomically
from costline.settings.checks import Fault
from costline.settings.paths import updated_prices_file
from costline.settings.toml_file import MIB, read_text

# Several times the bundled table. Every status line reads the stored update, so it must stay small.
_LARGEST_TABLE = MIB
_DOWNLOAD_SECONDS = 30


class Outcome(msgspec.Struct):
    date: str  # Of the table that is in use now.
    has_changed: bool


def update(source: str) -> Outcome:
    """Raises UserError, and changes nothing, unless `source` is a valid table at least as new as the one in use."""
    is_url = source.lower().startswith(("http://", "https://"))
    content = _validated(source, _download(source) if is_url else read_text(source, _LARGEST_TABLE).encode())
    offered = GeneratedTable(content)
    tables = tables_in_use()
    in_use, bundled = tables[0], tables[-1]
    if offered.date < in_use.date:
        advice = "" if in_use is bundled else f"; to go back, first delete {updated_prices_file()}"
        raise UserError(
            f"{source}: its prices are of {offered.date}, and those in use are newer, of {in_use.date}{advice}"
        )
    if offered.date == bundled.date or offered.checksum == in_use.checksum:
        return Outcome(date=in_use.date, has_changed=False)
    try:
        os.makedirs(os.path.dirname(updated_prices_file()), exist_ok=True)
        write_atomically(updated_prices_file(), with_checksum(content), mode=ORDINARY)
    except OSError as error:
        raise UserError(f"the table cannot be saved as {updated_prices_file()}: {error.strerror}") from None
    return Outcome(date=offered.date, has_changed=True)


def _download(url: str) -> bytes:
    deadline = time.monotonic() + _DOWNLOAD_SECONDS
    content = bytearray()
    try:
        with urllib.request.urlopen(url, timeout=_DOWNLOAD_SECONDS) as response:
            # The timeout is per read, so it alone would let a slow server go on for ever.
            while chunk := response.read1(MIB):
                content += chunk
                if len(content) > _LARGEST_TABLE:
                    raise UserError(f"{url}: expected a table of at most 1 MiB")
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
    except urllib.error.HTTPError as error:
        raise UserError(f"{url}: cannot be downloaded: the server answered with status {error.code}") from None
    except urllib.error.URLError as error:
        raise UserError(f"{url}: cannot be downloaded: {error.reason}") from None
    except http.client.InvalidURL:
        raise UserError(f"{url}: not a valid URL") from None
    except http.client.HTTPException:
        # Its message would quote whatever the server sent.
        raise UserError(f"{url}: cannot be downloaded: the server's answer is broken") from None
    except (OSError, ValueError) as error:
        raise UserError(f"{url}: cannot be downloaded: {error}") from None
    return bytes(content).removeprefix(b"\xef\xbb\xbf")


def _validated(source: str, content: bytes) -> bytes:
    """The table, encoded again so that what is stored is exactly what was checked, with no key given twice."""
    try:
        document = msgspec.json.Decoder(float_hook=Decimals).decode(content)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UserError(f"{source}: expected a generated price table, like costline's prices.json: {error}") from None
    try:
        check_generated_table(document, ())
    except Fault as fault:
        raise UserError(f"{source}{_entry_named(document, fault)}: {fault}") from None
    return msgspec.json.encode(document, enc_hook=lambda decimals: msgspec.Raw(decimals.encode()))


def _entry_named(document: dict[str, list[dict[str, object]]], fault: Fault) -> str:
    """Which entry a fault is in, as JSON has no lines to name."""
    match fault.path:
        case (str(section), int(index), *_):
            return f", entry {index + 1} ({ascii(document[section][index].get('ids'))[:80]})"
    return ""
