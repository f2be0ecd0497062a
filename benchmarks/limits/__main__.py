"""Measures the calibration of limits, the safe option and the inventory problem."""

from itertools import product

from benchmarks import harness
from benchmarks.limits.bandits import DISTRIBUTIONS

ROWS = {
    **dict.fromkeys(product(DISTRIBUTIONS, ("short", "context", "long")), 3),
    ("gamble", "0.1"): 20,
    ("gamble", "0.01"): 20,
    ("inventory", "animat"): 2,
}


def format_calibration(columns):
    def format_fraction(numerator, denominator):
        count, total = (
            sum(column[key].sum() for column in columns) for key in (numerator, denominator)
        )
        return f"{count} of {total}"

    return [
        format_fraction("near violated", "near accepted"),
        format_fraction("means near violated", "means near accepted"),
        format_fraction("spare accepted", "requests"),
        format_fraction("spare violated", "spare accepted"),
    ]


results = harness.run_rows("benchmarks.limits.trial", ROWS, harness.parse_options(__doc__, ROWS))
if calibration := {row: column for row, column in results.items() if row[0] in DISTRIBUTIONS}:
    headers = "Near: violated", "With `confidence=0.5`", "Spare: accepted", "Spare: violated"
    rows = [(*row, *format_calibration([column])) for row, column in calibration.items()]
    rows.append(("All", "", *format_calibration(calibration.values())))
    print(harness.format_table(("Costs", "Episodes", *headers), rows))
for (task, variant), column in results.items():
    if task == "gamble":
        print(f"\nLoss probability {variant}:", {key: int(x.sum()) for key, x in column.items()})
    elif task == "inventory":
        rows = [(key, " / ".join(f"{x:.4g}" for x in column[key])) for key in sorted(column)]
        print("\n" + harness.format_table(("Inventory", "By seed"), rows))
