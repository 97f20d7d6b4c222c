"""A MIME archive's parts."""

import email
import re
from dataclasses import dataclass
from email.errors import CloseBoundaryNotFoundDefect
from email.message import Message

from poolfit.providers.aws.user_data.reading import Invalid

# The parser's time grows with the square of this header's length, and of the nesting.
_CONTENT_TYPE = re.compile(r"^content-type:(?:.|\n[ \t])*+", re.MULTILINE)
_MAX_HEADER = 1000
_MAX_ARCHIVES = 16


@dataclass(frozen=True, slots=True)
class Part:
    content_type: str
    body: bytes


def is_archive(text: str) -> bool:
    """By Karpenter's test."""
    return text.lstrip().startswith(("MIME-Version:", "Content-Type:"))


def parts_of(text: str) -> list[Part]:
    if text[0].isspace():
        raise Invalid("has white space before its MIME headers")
    headers = _CONTENT_TYPE.findall(text.replace("\r", "\n").lower())
    if any(len(header) > _MAX_HEADER for header in headers):
        raise Invalid("has a Content-Type header that is too long")
    if sum("multipart/" in header for header in headers) > _MAX_ARCHIVES:
        raise Invalid("is nested too deeply")
    try:
        archive = email.message_from_bytes(text.encode())
        boundary = archive.get_boundary()
    except (ValueError, TypeError):  # from an encoded parameter
        raise Invalid("has a Content-Type header that cannot be read") from None
    if archive.get_content_maintype() != "multipart" or not boundary:
        raise Invalid("has MIME headers, but no multipart Content-Type with a boundary")
    if not archive.is_multipart():
        raise Invalid("is a MIME archive in which the boundary starts no part")
    # Go's reader also accepts an opening boundary as the last line.
    ends_open = text.rstrip().endswith(f"\n--{boundary}")
    for defect in archive.defects:
        if not isinstance(defect, CloseBoundaryNotFoundDefect):
            raise Invalid("is a MIME archive whose headers are malformed, or lack a blank line after them")
        if not ends_open:
            raise Invalid("is a MIME archive with no closing boundary")
    messages = (part for part in archive.get_payload() if isinstance(part, Message))
    return [_part(number, message) for number, message in enumerate(messages, start=1)]


def _part(number: int, message: Message) -> Part:
    if message.defects:
        raise Invalid(
            f"has headers in MIME part {number} that are malformed, or lack a blank line after them"
        )
    # An archive inside an archive has no body of its own.
    body = b"nested" if message.is_multipart() else message.get_payload(decode=True)
    return Part(message.get_content_type(), body if isinstance(body, bytes) else b"")
