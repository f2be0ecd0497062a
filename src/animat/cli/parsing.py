"""Parsers for option values."""

import ast
import json
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from animat.errors import AnimatError


def split_assignments(
    flag: str, assignments: list[str] | None, partition: Callable = str.partition
) -> dict[str, str]:
    """Split each `name=value` in `assignments` with `partition`. Errors name the option `flag`."""
    texts = {}
    for assignment in assignments or ():
        name, separator, text = (part.strip() for part in partition(assignment, "="))
        if not separator or name in texts:
            raise AnimatError(f"{flag} requires name=value, once per name; got {assignment!r}.")
        texts[name] = text
    return texts


def parse_assignments(flag: str, assignments: list[str] | None) -> dict[str, Any]:
    """Parse the `name=value` `assignments` of the option `flag`, with `parse_value`."""
    return {name: parse_value(text) for name, text in split_assignments(flag, assignments).items()}


def parse_float_assignments(flag: str, assignments: list[str] | None) -> dict[str, float] | None:
    """Parse the `name=number` `assignments` of the option `flag`. Return None if there are none."""
    texts = split_assignments(flag, assignments, str.rpartition)  # a reward name may contain "="
    return {name: _parse_float(flag, text) for name, text in texts.items()} or None


def parse_value(text: str) -> Any:
    """Parse `text` as a TOML, JSON or Python literal. Return it unchanged if it is none of them."""
    for parse in (_parse_toml_value, json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return parse(text)
    return text


def parse_value_list(text: str) -> list[Any]:
    """Parse the comma-separated values in `text`, which may include nested lists."""
    values = parse_value(f"[{text}]")
    if isinstance(values, list):
        return values
    return [parse_value(part.strip()) for part in text.split(",")]


def parse_reference_point(text: str | None) -> list[float] | None:
    """Parse `text`, the value of --reference. Return None if the option was omitted."""
    return None if text is None else [_parse_float("--reference", part) for part in text.split(",")]


def _parse_toml_value(text: str) -> Any:
    return tomllib.loads(f"value = {text}")["value"]


def _parse_float(flag: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise AnimatError(f"{flag} requires a number, such as -2.5; got {text!r}.") from None
