"""Formatting results as text or JSON."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from animat.pareto.measurement import FrontRecord
from animat.pareto.table import make_front_table, make_notes
from animat.text import escape_text, format_count

if TYPE_CHECKING:
    from animat.report.summary import Estimate, Summary


def format_front(front: FrontRecord, reference: Sequence[float] | None, as_json: bool) -> str:
    """Format `front` and its hypervolume from `reference`, as a table or, if `as_json`, as JSON."""
    if as_json:
        volume, error = (None, None) if reference is None else front.compute_hypervolume(reference)
        return encode_json(
            front, reference=reference, hypervolume=volume, hypervolume_standard_error=error
        )
    lines = [
        format_table(make_front_table(front)),
        f"{format_count(len(front.points), 'point')} after {front.steps:,} steps: mean "
        "undiscounted returns on fresh episodes.",
        *make_notes(front.points, front.horizon),
    ]
    if reference is not None:
        from animat.pareto.hypervolume import format_hypervolume

        volume_text = format_hypervolume(front.stack_discounted(), reference, front.gamma)
        lines.append(f"Hypervolume {volume_text}.")
    return "\n".join(lines)


def format_sweep_summary(summary: Summary, as_json: bool) -> str:
    """Format `summary` as a table with one row per variant or, if `as_json`, as JSON."""
    if as_json:
        return encode_json(summary)
    measures = list(dict.fromkeys(name for row in summary.variants.values() for name in row))
    rows = [
        [
            variant,
            str(row["points"].seeds if row else 0),
            *(_format_sweep_estimate(row.get(measure)) for measure in measures),
        ]
        for variant, row in summary.variants.items()
    ]
    lines = [
        format_table([["", "seeds", *measures], *rows]),
        "Interquartile means [95% bootstrap intervals]. Best: the front's highest mean return.",
    ]
    if summary.reference is not None:
        lines.append(f"Hypervolumes from {summary.reference}, each at its variant's discount.")
    return "\n".join(lines)


def _format_sweep_estimate(estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    interval = f" [{estimate.low:.6g}, {estimate.high:.6g}]" if estimate.seeds > 1 else ""
    return f"{estimate.mean:.6g}{interval}"


def format_env_ids(ids_by_package: dict[str, list[str]]) -> str:
    """Format `ids_by_package` as one indented list per package."""
    return "\n\n".join(
        "\n  ".join([f"{package}:", *env_ids]) for package, env_ids in ids_by_package.items()
    )


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Format `rows` in right-aligned columns, with control characters escaped."""
    cells = [list(map(escape_text, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths, strict=True)) for row in cells)


def encode_json(record: msgspec.Struct, **extra_fields: object) -> str:
    """Encode the fields of `record` and `extra_fields` as one JSON object."""
    return msgspec.json.encode(msgspec.to_builtins(record) | extra_fields).decode()
