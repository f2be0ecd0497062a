"""Slow tests of saved agents: learning compiles once for each fixture's architecture."""

import pytest

from tests.serialization.test_formats import (
    CONTROLLERS,
    DIRECTORIES,
    assert_learning_continues,
    get_fixture_id,
)

ANIMATS = [directory for directory in DIRECTORIES if directory not in CONTROLLERS]


@pytest.mark.parametrize("directory", ANIMATS, ids=get_fixture_id)
def test_saved_animat_continues_learning(directory):
    assert_learning_continues(directory)
