"""The size and load time of a report on ten million steps: python -m benchmarks.report"""

import shutil
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

from animat.report import write_report
from animat.training.metrics import MAX_ROWS
from tests.report.synthetic_runs import write_logs, write_run


def measure_load_times(browser, path):
    """Load the report at `path` in `browser`.

    Return the seconds until the front is rendered, the seconds until all charts are, and the CPU
    seconds of the renderer process.
    """
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    cdp_session = page.context.new_cdp_session(page)
    cdp_session.send("Performance.enable")
    page.goto(path.as_uri())
    body = page.wait_for_selector("body[data-opened][data-drawn]")
    load_times = [float(body.get_attribute(f"data-{name}")) / 1000 for name in ("opened", "drawn")]
    metrics = {
        metric["name"]: metric["value"]
        for metric in cdp_session.send("Performance.getMetrics")["metrics"]
    }
    page.close()
    return *load_times, metrics["ProcessTime"]


def main():
    with TemporaryDirectory() as temporary_directory, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for reward_count, point_count in [(3, 30), (8, 256)]:
            names = [f"need{i}" for i in range(reward_count)]
            means = np.random.default_rng(0).random((point_count, reward_count))
            run = write_run(Path(temporary_directory, str(reward_count)), names, means)
            path = write_report(write_logs(run, names, MAX_ROWS, total_steps=10**7))
            times = [measure_load_times(browser, path) for _ in range(3)]
            front_time, total_time, cpu_time = map(statistics.median, zip(*times, strict=True))
            size_mb = path.stat().st_size / 1e6
            print(
                f"{reward_count} rewards, {point_count} points: {size_mb:.1f} MB;",
                f"the front in {front_time:.1f} s,",
                f"every chart in {total_time:.1f} s and {cpu_time:.1f} CPU s",
            )


if __name__ == "__main__":
    main()
