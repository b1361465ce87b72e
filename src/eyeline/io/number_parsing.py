"""Numbers and times as people type them. What has two readings raises ValueError."""

import re
from typing import Literal

type DecimalMark = Literal[".", ","] | None
"""What the rest of a file shows the decimal mark to be. None if it shows neither, or both."""

THOUSANDS_PATTERN = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
"""A number whose one mark can be a thousands separator as well as a decimal mark."""
DECIMAL_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.ASCII | re.IGNORECASE)
CLOCK_TIME = re.compile(r"(?:(\d{1,6}):(?=[0-5]?\d:))?(\d{1,9}):([0-5]?\d(?:[.,]\d*)?)", re.ASCII)
MAX_NUMBER_LENGTH = 100


def parse_number(text: str, decimal_mark: DecimalMark = None) -> float:
    """Parse a finite number with a decimal point or a decimal comma.

    `1,234` needs `decimal_mark` to be a comma, and `1.234` needs it not to be.
    """
    digits = text.strip().replace("\N{MINUS SIGN}", "-")
    if len(digits) > MAX_NUMBER_LENGTH or not DECIMAL_NUMBER.fullmatch(digits):
        raise ValueError(f"{text[:MAX_NUMBER_LENGTH]!r} is not a number")
    if re.fullmatch(THOUSANDS_PATTERN, digits) and (decimal_mark or ".") not in digits:
        raise ValueError(
            f"{text!r} is ambiguous, as its mark may separate thousands or decimals;"
            f" write {re.sub('[.,]', '', digits)} or {digits}0"
        )
    return float(digits.replace(",", "."))


def parse_time(text: str, decimal_mark: DecimalMark = None) -> float:
    """Parse `90`, `90 s`, `1:30` or `0:01:30.5` into seconds."""
    digits = text.strip().lower().removesuffix("s").rstrip()
    if match := CLOCK_TIME.fullmatch(digits):
        return 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3].replace(",", "."))
    if digits.startswith("-") or not DECIMAL_NUMBER.fullmatch(digits[:MAX_NUMBER_LENGTH]):
        raise ValueError(f"{text!r} is not a time such as 90, 1:30 or 0:01:30.5")
    return parse_number(digits, decimal_mark)
