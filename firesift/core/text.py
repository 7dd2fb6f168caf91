"""Turn a file's bytes into text. A byte-order mark decides, and otherwise the given encoding."""

from collections.abc import Iterable, Iterator

import webencodings

from firesift.core.errors import InputError

DEFAULT_ENCODING = "utf-8"


def decoded_chunks(name: str, chunks: Iterable[bytes], encoding: str | None) -> Iterator[str]:
    """Decode a file piece by piece. `encoding` is None where the setting doesn't apply."""
    try:
        yield from webencodings.iter_decode(chunks, encoding or DEFAULT_ENCODING, "strict")[0]
    except UnicodeDecodeError:
        if encoding is None:
            raise InputError(f"{name} is not in UTF-8. Save it with that encoding.") from None
        raise InputError(
            f"{name} is not text in the encoding {encoding.upper()}. Save it as UTF-8 (in Excel, "
            '"CSV UTF-8"), or name its code page in the setting encoding, such as windows-1252 '
            "for Western Europe or windows-1253 for Greek."
        ) from None


def decoded(name: str, content: bytes, encoding: str | None) -> str:
    return "".join(decoded_chunks(name, [content], encoding))


def encoding_name(label: str) -> str:
    """The standard name of an encoding, such as `windows-1252` for `cp1252`."""
    encoding = webencodings.lookup(label)
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        raise ValueError("give an encoding such as utf-8, windows-1252 or shift_jis")
    return str(encoding.name)
