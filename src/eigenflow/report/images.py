"""Pictures rebuilt from a few components, for tables whose rows are pixels."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from eigenflow.report.canvas import Picture, encode
from eigenflow.report.sample import FEWEST_ROWS, Sample, row_label
from eigenflow.study.result import Result

_MOST_IMAGES = 10
_LONGEST_SIDE = 64
_STEPS = (1, 2, 5, 10, 20, 50, 100)


@dataclass(frozen=True)
class Gallery:
    labels: tuple[str, ...]
    """What each column of pictures shows."""
    strips: tuple[tuple[int | None, tuple[Picture, ...]], ...]
    """Each k with its pictures. `None` stands for the originals."""


def rebuild_images(result: Result, sample: Sample) -> Gallery | None:
    """Each group's mean picture or, with `log_rows`, its first row, at several k.

    Returns `None` if the columns do not fill `config.image_shape`.
    """
    shape, spectrum = result.config.image_shape, result.spectrum
    if result.config.steps:  # Only a scaler can be undone here.
        return None
    if shape is None or (places := _places(result, shape[0] * shape[1])) is None:
        return None
    subjects = _subjects(result, sample)
    if not subjects:
        return None
    originals = np.array(list(subjects.values()))
    gain, offset, low, high = _pixel_scale(result, sample)

    def strip(rows: np.ndarray, how: str) -> tuple[Picture, ...]:
        ink = np.zeros((len(rows), shape[0] * shape[1]))
        ink[:, places] = ((rows * gain + offset - low) / (high - low)).clip(0, 1)
        return tuple(
            _picture(pixels.reshape(shape), f"{label}, {how}")
            for label, pixels in zip(subjects, ink, strict=True)
        )

    counts = sorted({k for k in _STEPS if k < spectrum.rank} | {result.components})
    scores = spectrum.project(originals, counts[-1])
    rebuilt = [(k, strip(spectrum.reconstruct(scores[:, :k]), f"k = {k}")) for k in counts]
    return Gallery(tuple(subjects), (*rebuilt, (None, strip(originals, "original"))))


def _places(result: Result, pixels: int) -> list[int] | None:
    """Where each of the design's columns sits in the picture."""
    table, kept = result.table, result.design.names
    # The gate drops pixels that never change, but they keep their place in the picture.
    wanted = {*kept, *(name for name, reason in table.dropped.items() if reason == "constant")}
    names = kept if len(kept) == pixels else [n for n in table.schema.layout if n in wanted]
    place = {name: index for index, name in enumerate(names)}
    if len(names) != pixels or not set(kept) <= place.keys() & set(table.schema.columns):
        return None
    return [place[name] for name in kept]


def _subjects(result: Result, sample: Sample) -> dict[str, np.ndarray]:
    single_rows = result.config.log_rows
    if single_rows and len(sample.groups) == 1:
        rows = zip(sample.positions[:_MOST_IMAGES], sample.matrix, strict=False)
        return {row_label(result.table, position): row for position, row in rows}
    subjects = {}
    for code, group in enumerate(sample.groups[:_MOST_IMAGES]):
        members = sample.matrix[sample.codes == code]
        if len(members) >= (1 if single_rows else FEWEST_ROWS):
            subjects[group.label] = members[0] if single_rows else members.mean(axis=0)
    return subjects


def _pixel_scale(result: Result, sample: Sample) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The gain and offset that undo the scaler, which is linear, and the range of the pixels."""
    raw = result.table.features.iloc[sample.positions][list(result.design.origins)].to_numpy(float)
    scaled = np.where(np.isnan(raw), np.nan, sample.matrix)
    (raw_low, raw_high), (low, high) = (
        np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)]) for values in (raw, scaled)
    )
    gain = (raw_high - raw_low) / np.where(high > low, high - low, np.inf)
    return gain, raw_low - gain * low, raw_low.min(), raw_high.max()


def _picture(ink: np.ndarray, alt: str) -> Picture:
    image = Image.fromarray(np.round(255 * (1 - ink)).astype(np.uint8))
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return Picture(encode(image), alt)
