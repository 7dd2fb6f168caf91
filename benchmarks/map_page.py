"""The map of a week of 26,000 detections a day, beside the last release's: size, opening, a click.

Give a folder to keep the two workspaces in, and a second run skips their nights.
"""

import shutil
import statistics
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from hourly import LAST_DAY, REGION, busy_weeks
from playwright.sync_api import Browser, sync_playwright
from released import CHECKOUT, command_of, unpack_release
from timing import measure

from firesift.demo.firms import FirmsStandIn

NOW = LAST_DAY + timedelta(hours=23)
REPEATS = 3
FIRST_FIRE = "#list button"
# From a click on the first fire of the list until the frame after its answer, in milliseconds.
CLICK = """async (selector) => {
  const start = performance.now();
  document.querySelector(selector).click();
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""
PAINTED = "async () => { for (const _ of [1, 2]) await new Promise(requestAnimationFrame); }"


def run_nights(folder: Path) -> None:
    rows = busy_weeks()
    with FirmsStandIn(rows[rows["acquired_at"] > NOW - timedelta(days=7)], NOW) as firms:
        settings = firms.settings(with_key=True) | {"history_days": "7"}
        for name, code in {"now": CHECKOUT, "released": unpack_release(folder / "code")}.items():
            command = command_of(code, settings, folder)
            command += ["nightly", f"--region={REGION}", "--as-of", NOW.isoformat()]
            measure(*command, "--workspace", folder / name)


def open_and_click(browser: Browser, path: Path) -> tuple[float, float]:
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        start = time.perf_counter()
        page.goto(path.as_uri(), timeout=120_000)
        page.wait_for_selector(FIRST_FIRE, timeout=120_000)
        page.evaluate(PAINTED)
        return time.perf_counter() - start, page.evaluate(CLICK, FIRST_FIRE) / 1000


def compare(folder: Path) -> None:
    if not (folder / "released").exists():
        run_nights(folder)
    figures = {}
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for name in ("released", "now"):
            path = next(folder.glob(f"{name}/layers/*/map.html"))
            runs = [open_and_click(browser, path) for _ in range(REPEATS)]
            opening, click = map(statistics.median, zip(*runs, strict=True))
            size = path.stat().st_size / 1e6
            figures[name] = {"MB": size, "s to open": opening, "s for a click": click}
    for unit, ours in figures["now"].items():
        theirs = figures["released"][unit]
        print(f"{ours:.2f} {unit} against {theirs:.2f}, a ratio of {ours / theirs:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(sys.argv[1] if len(sys.argv) > 1 else scratch).resolve())
