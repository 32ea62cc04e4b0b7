"""How often 95% intervals hold the true value, and how often equally good models are called different.

Test sets are drawn from generated populations, whose true values come from one very large draw. Two of the
three detectors are equally good. The output depends only on the options.
"""

import argparse
from collections import defaultdict

import numpy as np
from populations import Detector, Population

import detect_eval as de
from detect_eval.comparison import compare, gap
from detect_eval.comparison.student import holm
from detect_eval.comparison.weighted import POOLED, WeightedAverages

POPULATIONS = {"5 even classes": Population(5, 0), "30 long-tailed classes": Population(30, 1.3)}
DETECTORS = {"good": Detector(0.5, 3), "twin": Detector(0.5, 3), "worse": Detector(0, 4)}
METRICS = ["AP", "AP50", "AR100", *POOLED]
SCORE, POPULATION_IMAGES, TRAINING_IMAGES = 0.5, 400_000, 500


class TrueValues:
    def __init__(self, population, rng):
        truth, outputs = population.draw(POPULATION_IMAGES, [DETECTORS["good"], DETECTORS["worse"]], rng)
        models = dict(zip(["good", "worse"], outputs, strict=True))
        self.table = compare(truth, models, score=SCORE, resamples=10)

    def __call__(self, model, metric, labels):
        """A mean is over the classes that the test set has."""
        if metric in POOLED:
            return self.table.interval(model, metric).value
        return np.mean([self.table.interval(model, metric, label).value for label in labels])

    def lead(self, metric, labels):
        return self("good", metric, labels) - self("worse", metric, labels)


def holds(interval, value):
    return interval.low <= value <= interval.high


def trial(population, true, images, resamples, rng):
    """Yields (row, whether it happened), for one test set."""
    truth, outputs = population.draw(images, DETECTORS.values(), rng)
    results = {name: de.evaluate(truth, output) for name, output in zip(DETECTORS, outputs, strict=True)}
    options = {"score": SCORE, "resamples": resamples, "seed": int(rng.integers(2**32))}
    table = compare(None, results, **options)
    labels = table.labels

    for metric in METRICS:
        name, ours = table.headings[metric], table.interval("good", metric)
        yield f"covers: {name}", holds(ours, true("good", metric, labels))
        yield (
            f"covers: difference in {name}",
            holds(table.difference("good", "worse", metric), true.lead(metric, labels)),
        )
        yield f"false alarm: {name}", table.difference("good", "twin", metric).unadjusted_p_value < 0.05

    for label in labels:
        if not np.isnan((interval := table.interval("good", "AP", label)).low):
            yield "covers: a class's AP", holds(interval, true("good", "AP", [label]))
            difference = table.difference("good", "worse", "AP", label)
            yield "covers: difference in a class's AP", holds(difference, true.lead("AP", [label]))
    # As in a comparison of these two alone.
    by_class = holm(np.array([table.difference("good", "twin", "AP", c).unadjusted_p_value for c in labels]))
    yield "false alarm: any class's AP, after Holm", np.less(by_class, 0.05).any()

    train_truth, (train_output,) = population.draw(TRAINING_IMAGES, [DETECTORS["good"]], rng)
    splits = gap(de.evaluate(train_truth, train_output), results["good"], **options)
    true_gap = true("good", "AP", map(str, np.unique(train_truth.label))) - true("good", "AP", labels)
    yield f"covers: gap in AP from {TRAINING_IMAGES} images", holds(splits.difference(), true_gap)

    yield from other_methods(table, results, true("good", "AP", labels))


def other_methods(table, results, true_ap):
    """The textbook intervals, on the same resamples."""
    averages = [WeightedAverages(results[name], headline_only=True) for name in ("good", "twin")]

    def both(weights, count):
        return np.stack([average(weights)["AP"][-1, :count] for average in averages])

    good, twin = np.hstack(list(table.bootstrap.map(both, table.units)))
    cases = [
        ("covers", table.interval("good").value, good, true_ap),
        ("false alarm", table.difference("good", "twin").value, good - twin, 0),
    ]
    for kind, value, drawn, target in cases:
        low, high = np.quantile(drawn, [0.025, 0.975], method="weibull")
        reach = 1.96 * drawn.std(ddof=1)
        intervals = {
            "percentile": (low, high),
            "basic": (2 * value - high, 2 * value - low),
            "normal": (value - reach, value + reach),
        }
        for method, (low, high) in intervals.items():
            yield f"other method, {kind}: AP, {method}", (low <= target <= high) == (kind == "covers")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=256)
    parser.add_argument("--images", type=int, nargs="+", default=[50, 500])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    columns, rows = [], defaultdict(lambda: defaultdict(list))
    for at, (name, population) in enumerate(POPULATIONS.items()):
        true = TrueValues(population, np.random.default_rng([options.seed, at]))
        for images in options.images:
            columns.append(f"{name}, {images} images")
            rng = np.random.default_rng([options.seed, at, images])
            for _ in range(options.trials):
                for row, happened in trial(population, true, images, options.resamples, rng):
                    rows[row][columns[-1]].append(happened)

    print("| % of trials |", " | ".join(columns), "|\n| :-- |" + " --: |" * len(columns))
    for row in sorted(rows, key=lambda row: row.partition(":")[0]):
        print(f"| {row} |", " | ".join(f"{100 * np.mean(rows[row][column]):.1f}" for column in columns), "|")
    print(f"\nChance alone moves a figure by up to {196 * np.sqrt(0.95 * 0.05 / options.trials):.1f} (95%).")


if __name__ == "__main__":
    main()
