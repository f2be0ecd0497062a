"""Synthetic run directories. They have no array files, which the report does not read."""

import csv
import json
from pathlib import Path

import numpy as np

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
INJECTION_NAMES = (
    "</script><script>window.hacked=1</script>",
    "<a href='x'>it's</a> $(touch hacked) %{x} {{7*7}}",
    "=1+1\x1b[2J",
)


def write_csv(path, columns):
    """Write `columns`, a mapping from header to values, to `path`."""
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([columns, *zip(*columns.values(), strict=True)])


def write_run(
    directory,
    reward_names=("food", "water"),
    points=((0, 10), (4, 4), (10, 0)),
    standard_error=0.1,
    **overrides,
):
    """Create `directory` with the manifest of an agent with `reward_names`, and return it.

    `points` are the front's mean returns, each with `standard_error`. Episode returns are uniform
    within 2 of the mean. `overrides` replace fields of the agent's description.
    """
    manifest = json.loads((FIXTURES / "animat" / "agent.json").read_text())
    agent = manifest["agent"]
    agent |= {"reward_names": reward_names, "env_id": "Synthetic-v0", **overrides}
    agent["details"]["motives"] = [{"name": name} for name in (*reward_names, "curiosity")]
    measurements = [_make_measurement(reward_names, means, standard_error) for means in points]
    agent["front"] |= {"objectives": reward_names, "points": measurements}
    directory.mkdir(parents=True)
    (directory / "agent.json").write_text(json.dumps(manifest))
    return directory


def write_logs(
    directory, reward_names=("food", "water"), row_count=50, total_steps=300, final_return=1.0
):
    """Write metrics.csv and life.csv for `reward_names` to `directory`, and return it.

    Over `row_count` rows, each return rises linearly to `final_return` at `total_steps`.
    """
    rng = np.random.default_rng(0)
    steps = np.linspace(total_steps / row_count, total_steps, row_count)
    metrics = {"step": steps.astype(int), "episodes": range(row_count)}
    metrics |= {f"return/{name}": final_return * steps / total_steps for name in reward_names}
    metrics |= {name: rng.random(row_count) for name in ("model_error", "curiosity", "boredom")}
    write_csv(directory / "metrics.csv", metrics)
    motives = np.array([*reward_names, "curiosity"])
    urgencies = rng.random((len(motives), 2000))
    trace = {"step": range(2000), "in_charge": motives[urgencies.argmax(axis=0)]}
    trace |= {f"urgency/{name}": row for name, row in zip(motives, urgencies, strict=True)}
    write_csv(directory / "life.csv", trace)
    return directory


def _make_measurement(reward_names, means, standard_error):
    returns = dict(zip(reward_names, map(float, means), strict=True))
    return {
        "returns": returns,
        "discounted": returns,
        "standard_error": dict.fromkeys(reward_names, standard_error),
        "percentiles": {
            name: np.linspace(mean - 2, mean + 2, 21).tolist() for name, mean in returns.items()
        },
        "episodes": 200,
        "length": 1,
        "cut": 0,
    }
