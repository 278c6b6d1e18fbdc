"""The time and memory of `crowdchat score ratings`, at the paper's scale and at ten times that.

Usage: python -m benchmarks.scoring
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.simulated import Design, plant_spammers

PAPER_ITEMS = 2533


def write_ratings(path: Path, scale: int) -> int:
    ratings, *_ = plant_spammers(Design(items=PAPER_ITEMS * scale, raters=300 * scale).simulate(0), 0.1, 0)
    columns = (ratings.rater.codes, ratings.item.codes, ratings.system.codes, ratings.value.astype(int))
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["rater", "item", "system", "rating"])
        writer.writerows(zip(*(column.tolist() for column in columns), strict=True))
    return len(ratings)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as elsewhere:
        for scale in (1, 10):
            path = Path(folder, "ratings.csv")
            count = elsewhere.submit(
                write_ratings, path, scale
            ).result()  # or a child would inherit its memory
            began = time.monotonic()
            command = [sys.executable, "-m", "crowdchat", "score", "ratings", path, "--json"]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            if status:
                sys.exit("Scoring failed.")
            print(f"{count:,} ratings: {time.monotonic() - began:.1f} s, {usage.ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    main()
