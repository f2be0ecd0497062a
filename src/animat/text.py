"""Formatting names and numbers for terminals, pages and error messages."""

from collections.abc import Mapping


def escape_text(text: str) -> str:
    """Escape control characters in `text`, which may come from an environment or a file."""
    return text if text.isprintable() else ascii(text)


def format_number(value: float) -> str:
    """Format `value` with six significant digits, or with all its integer digits up to 15."""
    return f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}"


def format_returns(returns: Mapping[str, float]) -> str:
    """Format `returns` as comma-separated name=value pairs."""
    return ", ".join(f"{escape_text(name)}={format_number(x)}" for name, x in returns.items())


def format_estimate(mean: float, interval: tuple[float, float]) -> str:
    """Format `mean`, followed by its confidence `interval` unless that has zero width."""
    low, high = interval
    if low == high:
        return format_number(mean)
    # Enough digits to resolve a hundredth of the width.
    digits = (
        4 if not high - low < abs(mean) else min(2 + len(f"{abs(mean) / (high - low):.0f}"), 15)
    )
    low, mean, high = (float(f"{value:.{max(digits, 4)}g}") for value in (low, mean, high))
    return f"{mean:.15g} [{low:.15g}, {high:.15g}]"


def format_count(count: float, noun: str) -> str:
    """Format `count` followed by `noun`, which is pluralised unless `count` is 1."""
    return f"{count:g} {noun}{'s' * (count != 1)}"
