"""Text from data and files, made fit to show."""

import json
import re
from typing import Any

# What XML forbids, and what a terminal or a browser would act on.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_JSON = json.JSONEncoder(ensure_ascii=False)


def visible(text: str, keep: str = "\t\n") -> str:
    """With each control character that is not in `keep` written out, as `\\x1b`."""
    if text.isprintable():
        return text
    return _CONTROLS.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def json_text(value: Any) -> str:
    return _JSON.encode(value)


def cell_text(value: Any) -> str:
    """Text is quoted where it could be taken for NULL, or where spaces at its ends would not show."""
    if type(value) in (int, float):
        return repr(value)
    if value is ...:
        return ""
    if not isinstance(value, str):
        return "NULL" if value is None else json_text(value)
    return value if value == value.strip() and value not in ("", "NULL") else f"'{value}'"
