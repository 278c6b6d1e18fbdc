"""How often the 95% intervals hold the true mean, and the true difference, in simulated studies.

Usage: python -m benchmarks.intervals [STUDIES]
"""

import sys

import numpy as np

from benchmarks.simulated import Design
from evaluation.scoring.means import Estimate, SystemMeans, holm
from evaluation.scoring.scales import Scale, evident_scale

FOUR = (2.6, 2.0, 2.0, 1.4)
DESIGNS = {
    "13 systems, 300 items, 7 of 100 raters an item": Design(),
    "40 items, 7 of 25 raters": Design(items=40, raters=25, means=FOUR),
    "100 items, the same 7 raters throughout": Design(items=100, raters=7, means=FOUR),
    "200 items, 3 of 40 raters": Design(items=200, raters=40, raters_per_item=3, means=FOUR),
    "300 items, 1 of 60 raters": Design(raters=60, raters_per_item=1, means=FOUR),
    "20 items, 5 of 100 raters who are all alike": Design(
        items=20, raters_per_item=5, means=FOUR, leniency_spread=0, taste_spread=0
    ),
    "200 items, 5 of 60 raters, a few doing most": Design(
        items=200, raters=60, raters_per_item=5, means=FOUR, workload_spread=2
    ),
    "40 items, 7 of 25 raters, means near the ends": Design(items=40, raters=25, means=(2.9, 2.9, 2.8, 1.1)),
    "12 items, 3 of 5 raters, means near the ends": Design(
        items=12, raters=5, raters_per_item=3, means=(2.9, 2.9, 2.8, 1.1)
    ),
}


def holds(estimate: Estimate, truth: float) -> bool:
    return estimate.low is not None and estimate.high is not None and estimate.low <= truth <= estimate.high


def coverage(design: Design, studies: int, scale: Scale | None = (1, 3)) -> tuple[float, float, float]:
    """The shares of means and of differences covered, and of studies that told equal systems apart.

    Without a `scale`, intervals stop at the ends that the ratings show.
    """
    means, differences, false_alarms = [], [], 0
    for seed in range(studies):
        ratings = design.simulate(seed)
        found, truth = SystemMeans(ratings, scale or evident_scale(ratings)), design.means
        means += [holds(found.mean(system), truth[system]) for system in found.systems]
        pairs = found.differences()
        differences += [holds(estimate, truth[a] - truth[b]) for (a, b), estimate in pairs.items()]
        corrected = zip(pairs, holm([estimate.p for estimate in pairs.values()]), strict=True)
        false_alarms += any(truth[a] == truth[b] and p is not None and p < 0.05 for (a, b), p in corrected)
    return float(np.mean(means)), float(np.mean(differences)), false_alarms / studies


def main(studies: str = "1000") -> None:
    print("| Design | Means covered | Differences covered | False findings |\n|---|---|---|---|")
    for name, design in DESIGNS.items():
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in coverage(design, int(studies))) + " |")


if __name__ == "__main__":
    main(*sys.argv[1:])
