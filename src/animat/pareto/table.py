"""A front as rows of text, for the terminal, notebooks and the report."""

from collections.abc import Sequence

from animat.pareto.measurement import FrontRecord, Measurement
from animat.text import format_count, format_estimate


def format_scores(point: Measurement) -> list[str]:
    return [format_estimate(score, point.interval[name]) for name, score in point.scores.items()]


def make_front_table(record: FrontRecord) -> list[list[str]]:
    """Return the header and one row for each point. Optional columns appear where points differ."""
    points = record.points
    header = ["point", *(points[0].scores if points else record.objectives), "episodes"]
    rows = [[str(i), *format_scores(point), str(point.episodes)] for i, point in enumerate(points)]
    optional_columns = {
        "length": [f"{point.length:.6g}" for point in points],
        "cut": [str(point.cut) for point in points],
    }
    columns = {name: cells for name, cells in optional_columns.items() if len(set(cells)) > 1}
    if any(point.open_loop for point in points):
        columns["policy"] = ["open-loop" if point.open_loop else "" for point in points]
    for index, row in enumerate(rows):
        row += [cells[index] for cells in columns.values()]
    return [[*header, *columns], *rows]


def make_notes(points: Sequence[Measurement], horizon: int) -> list[str]:
    """Return the sentences that a reader needs in order to interpret `points`."""
    notes = []
    if any(low != high for point in points for low, high in point.interval.values()):
        notes.append("Brackets give 95% confidence intervals.")
    if cut_count := sum(point.cut for point in points):
        notes.append(
            f"Evaluation cut {format_count(cut_count, 'episode')} that had not ended, so later "
            f"rewards are missing. The horizon is {horizon:,} steps."
        )
    if any(point.open_loop for point in points):
        notes.append(
            "An open-loop policy repeats fixed actions whatever it observes, and is given only by "
            "its index."
        )
    return notes
