import re
from pathlib import Path

import msgspec
import pytest

from animat import AnimatError
from animat.settings import Settings, parse_settings


@pytest.mark.parametrize(
    ("text", "expected"), [("True", True), ("false", False), ("reservoir",) * 2]
)
def test_memory_is_parsed_from_a_string(text, expected):
    assert parse_settings(Settings, {"memory": text}).memory == expected


def test_misspelled_memory_error_suggests_the_nearest_name():
    with pytest.raises(AnimatError, match="nearest is 'reservoir'"):
        parse_settings(Settings, {"memory": "resevoir"})


def test_docs_list_every_setting_with_its_default():
    page = (Path(__file__).parents[1] / "docs" / "settings.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| (?:`\"?(.*?)\"?` )?\|", page, re.MULTILINE)
    defaults = msgspec.structs.asdict(Settings())
    assert dict(rows) == {name: "" if x is None else str(x) for name, x in defaults.items()}
