"""A file or a URL → the lines of some metrics, without ever holding the whole page."""

import asyncio
import codecs
import json
import os
import re
import socket
import ssl
from datetime import UTC, datetime
from pathlib import Path

MAX_BYTES = 256 * 2**20
MAX_LINE = 4096
TIMEOUT_SECONDS = 20

_CHUNK = 2**16


class UnreadablePage(Exception):
    """Its message is the reason, and quotes nothing of the location."""


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


async def read_page(location: str, names: tuple[str, ...]) -> tuple[list[str], str]:
    """The lines that start with one of the names, and the UTC day on which they were written."""
    line_filter = _LineFilter(names)
    try:
        if is_url(location):
            await _download(location, line_filter)
            written = datetime.now(UTC)
        else:
            written = await asyncio.to_thread(_read_file, Path(location), line_filter)
        return line_filter.finish(), written.date().isoformat()
    except UnicodeDecodeError:
        raise UnreadablePage("it is not valid text") from None
    except OSError as error:
        raise UnreadablePage(error.strerror or type(error).__name__) from None
    except ValueError:
        raise UnreadablePage("it is not a valid path or URL") from None


def without_secrets(location: str) -> str:
    """For a message: one line, with no userinfo, query or fragment."""
    if not location.startswith(("/", "./", "../")):  # a URL may lack its scheme, or have a mistyped one
        scheme, rest = "", location
        if match := re.match(r"[a-zA-Z]+://", location):
            scheme, rest = match.group(), location[match.end() :]
        userinfo, _, rest = rest.rpartition("@")
        # With one of these before the last @, nobody can say where a password ends or a query starts.
        location = scheme + ("..." if re.search("[?#]", userinfo) else re.split("[?#]", rest)[0])
    return " ".join(location.split())


class _LineFilter:
    """Takes bytes as they arrive, and keeps the wanted lines."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names
        self._size = 0
        self._head = b""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._unfinished = ""
        self._lines: list[str] = []

    def feed(self, chunk: bytes, *, final: bool = False) -> None:
        self._size += len(chunk)
        _check_size(self._size)
        if self._decoder is None:
            chunk = self._head = self._head + chunk
            if len(chunk) < 4 and not final:  # too little to tell the encoding by
                return
            self._decoder = codecs.getincrementaldecoder(json.detect_encoding(chunk))()
        text = self._unfinished + self._decoder.decode(chunk, final)
        *lines, unfinished = (text + "\n" if final else text).split("\n")
        # Cut, or a page with no line ends would be copied for each chunk. It stays too long to be parsed.
        self._unfinished = unfinished[: MAX_LINE + 1]
        self._lines += (line for line in lines if line.lstrip().startswith(self._names))

    def finish(self) -> list[str]:
        self.feed(b"", final=True)
        return self._lines


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UnreadablePage(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")


def _read_file(path: Path, line_filter: _LineFilter) -> datetime:
    with path.open("rb") as stream:
        status = os.fstat(stream.fileno())
        _check_size(status.st_size)
        while chunk := stream.read(_CHUNK):
            line_filter.feed(chunk)
    return datetime.fromtimestamp(status.st_mtime, UTC)


async def _download(url: str, line_filter: _LineFilter) -> None:
    import aiohttp  # slow to load, and most commands have no use for it

    # aiohttp's own messages quote the URL, so none is passed on.
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)) as session,
            session.get(url, headers={"Accept": "text/plain"}, allow_redirects=False) as response,
        ):
            if response.status != 200:
                raise UnreadablePage(f"it answers with HTTP status {response.status}")
            _check_size(response.content_length or 0)
            async for chunk in response.content.iter_chunked(_CHUNK):
                line_filter.feed(chunk)
    except TimeoutError:
        raise UnreadablePage(f"it takes longer than the limit of {TIMEOUT_SECONDS} s") from None
    except aiohttp.InvalidURL:
        raise UnreadablePage("it is not a valid URL") from None
    except aiohttp.ClientConnectorError as error:
        raise UnreadablePage(_why_not_connected(error.os_error)) from None
    except aiohttp.ClientError:
        raise UnreadablePage("its answer is cut short, or is not HTTP") from None


def _why_not_connected(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return "its certificate is not trusted"
    if isinstance(error, ssl.SSLError):
        return "the TLS handshake fails"
    if isinstance(error, socket.gaierror):
        return "its host name is not known"
    return os.strerror(error.errno) if error.errno else "it cannot be reached"
