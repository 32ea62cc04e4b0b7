"""Generated populations of images and detectors, from which any number of test sets can be drawn."""

from dataclasses import dataclass

import numpy as np

from detect_eval.dataset import Classes, Dataset, Images, Origin


@dataclass(frozen=True)
class Detector:
    skill: float
    false_alarms: float
    """For each image, on average."""


@dataclass(frozen=True)
class Population:
    """Images hold 4 objects on average, often of one class, and are easy or hard for every detector."""

    classes: int
    tail: float
    """The k-th class is k ** tail times rarer than the first."""

    def draw(self, images, detectors, rng):
        """Ground truth, and each detector's predictions."""
        share = np.arange(1.0, self.classes + 1) ** -self.tail
        share /= share.sum()
        image = np.arange(images).repeat(rng.poisson(rng.gamma(3, 4 / 3, images)))
        count = len(image)
        theme = rng.choice(self.classes, images, p=share)
        label = np.where(rng.random(count) < 0.5, theme[image], rng.choice(self.classes, count, p=share))
        image_ease = rng.normal(0, 0.7, images)
        ease = image_ease[image] + 0.7 * np.cos(2.4 * label) + rng.normal(0, 0.7, count)
        boxes = _random_boxes(count, rng)
        lists = Origin("generated"), Images(np.arange(images)), Classes(np.arange(self.classes))

        def dataset(image, label, boxes, score=None):
            return Dataset(*lists, image.astype(np.int32), label.astype(np.int32), boxes, score)

        def predictions(detector):
            quality = ease + detector.skill + rng.normal(0, 0.7, count)
            seen = rng.random(count) < _sigmoid(quality + 1)
            slip = (0.02 + 0.1 * _sigmoid(-quality))[:, None] * np.tile(boxes[:, 2:], 2)
            placed = boxes + slip * rng.normal(size=(count, 4))
            stray = np.arange(images).repeat(rng.poisson(detector.false_alarms * np.exp(-image_ease / 2)))
            return dataset(
                np.append(image[seen], stray),
                np.append(label[seen], rng.choice(self.classes, len(stray), p=share)),
                np.vstack([placed[seen], _random_boxes(len(stray), rng)]),
                _sigmoid(np.append(quality[seen], rng.normal(-1.5, 1.2, len(stray)))),
            )

        return dataset(image, label, boxes), [predictions(detector) for detector in detectors]


def _random_boxes(count, rng):
    return np.hstack([rng.uniform(0, 1000, (count, 2)), np.exp(rng.normal(4, 0.8, (count, 1))).repeat(2, 1)])


def _sigmoid(value):
    return 1 / (1 + np.exp(-value))
