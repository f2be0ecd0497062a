"""The examples' use of the library. benchmarks/learning/test_examples.py runs the long ones."""

import ast
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


def run_python(working_directory, *arguments):
    """Run Python with `arguments` in `working_directory`, and return its standard output."""
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=working_directory,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def parse_numbers(text):
    """Return the numbers in each line of `text`."""
    return [[*map(float, re.findall(r"-?\d+(?:\.\d+)?", line))] for line in text.splitlines()]


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_an_example_uses_only_names_that_exist(path):
    names = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        match node:
            case ast.Attribute(ast.Name("animat"), attribute):
                names.append(f"animat:{attribute}")
            case ast.ImportFrom(str(module), aliases) if module.startswith("animat"):
                names += [f"{module}:{alias.name}" for alias in aliases]
    assert [*map(pkgutil.resolve_name, names)]


@pytest.mark.sb3
def test_ppo_finds_the_treasure_only_with_curiosity(tmp_path):
    output = run_python(tmp_path, EXAMPLES / "curious_ppo.py")
    (_, baseline_result), (_, curious_result) = parse_numbers(output)
    assert baseline_result == 0 and curious_result > 0
