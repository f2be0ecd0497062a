import pytest

from animat.cli.parsing import parse_value, parse_value_list


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1e5", 1e5), ("100_000", 100_000), ("False", False), ("null", None), ("8x8", "8x8")],
)
def test_values_are_parsed_as_toml_json_python_or_text(text, expected):
    assert parse_value(text) == expected
    assert parse_value_list(f"{text}, {text}") == [expected, expected]
