"""Fitted pipelines, scored once on rows that chose nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eigenflow.arms.arm import PAIR, ArmName, arm_title, is_rival, reducer_of
from eigenflow.arms.columns import take_rows
from eigenflow.arms.quiet import quiet
from eigenflow.config import Config
from eigenflow.errors import InputError, brief
from eigenflow.evaluation.challenge import predicted
from eigenflow.evaluation.criterion import default_margin, positive_class
from eigenflow.evaluation.digits import Digits
from eigenflow.evaluation.gains import MIN_UNITS, bootstrapped_gain, bootstrapped_score
from eigenflow.evaluation.metrics import Metric, metrics_for
from eigenflow.evaluation.plan import Key
from eigenflow.evaluation.predictions import Prediction
from eigenflow.evaluation.records import Gain
from eigenflow.evaluation.scorers import build_metric
from eigenflow.findings import Finding
from eigenflow.study.held_rows import HeldRows
from eigenflow.study.overviews import gain_cells
from eigenflow.tables.fingerprints import Fingerprints
from eigenflow.tables.records import Schema

METHOD: tuple[str, ...] = ("target", "threshold", "group", "group_pattern", "time")
METHOD += ("metric", "positive", "margin", "seed")


@dataclass(frozen=True)
class FinalCheck:
    """What `eigenflow.score` returns, and a result's `test`."""

    rows: int
    metric: Metric
    subject: Key
    """The model and arm that `scores`, `interval` and `unseen_score` are about."""
    scores: dict[str, float]
    """By every metric that is defined on these rows."""
    interval: tuple[float, float]
    arms: dict[Key, float]
    """The deciding metric of each pipeline."""
    gains: dict[str, Gain]
    """With PCA against without, for each model that has both."""
    rivals: dict[Key, Gain]
    """Each other reducer against none."""
    overlap: np.ndarray | None
    """The numbers of the rows whose features occur in training; `None` if that is not known."""
    unseen_score: float | None
    """Without those rows, if there are any such, and others."""
    findings: tuple[Finding, ...]

    @property
    def score(self) -> float:
        return self.arms[self.subject]

    @property
    def digits(self) -> Digits:
        return Digits.of(self.metric, self.arms.values())

    def written_gain(self, model: str, arm: ArmName) -> Gain:
        gain = self.gains[model] if arm == "with_pca" else self.rivals[model, arm]
        return self.digits.gain(gain, self.arms[model, "without_pca"], self.arms[model, arm])

    @property
    def headline(self) -> str:
        (model, arm), (low, high), number = self.subject, self.interval, self.digits
        interval = f" (95% interval {number(low)} to {number(high)})" if np.isfinite(low) else ""
        return (
            f"On {self.rows:,} test {'row' if self.rows == 1 else 'rows'}, {model} "
            f"{arm_title(arm)} has {self.metric.title} {number(self.score)}{interval}."
        )

    def overview(self) -> pd.DataFrame:
        """One row per model, as text."""
        rows = {
            model: {arm_title(arm): self.digits(self.arms[model, arm]) for arm in PAIR}
            | gain_cells(self.written_gain(model, "with_pca"), self.digits)
            for model in self.gains
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    def tables(self) -> list[pd.DataFrame]:
        """`overview`, and the same of the rivals, where they have rows."""
        rows = {
            f"{model} {arm_title(arm)}": {"score": self.digits(self.arms[model, arm])}
            | gain_cells(self.written_gain(model, arm), self.digits)
            for model, arm in self.rivals
        }
        rivals = pd.DataFrame.from_dict(rows, orient="index").rename_axis("rival")
        return [table for table in (self.overview(), rivals) if len(table)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "headline": self.headline,
            "rows": self.rows,
            "metric": self.metric.name,
            "model": self.subject[0],
            "arm": self.subject[1],
            "score": self.score,
            "interval": _finite(self.interval),
            "scores": self.scores,
            "overlap": None if self.overlap is None else len(self.overlap),
            "unseen_score": self.unseen_score,
            "models": self._models(),
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def _models(self) -> dict[str, dict[str, Any]]:
        entries: dict[str, dict[str, Any]] = {
            model: {arm: self.arms[model, arm] for arm in PAIR} | _gain(gain)
            for model, gain in self.gains.items()
        }
        for (model, arm), gain in self.rivals.items():
            entry = entries.setdefault(model, {"without_pca": self.arms[model, "without_pca"]})
            found = {"score": self.arms[model, arm]} | _gain(gain)
            entry.setdefault("reducers", {})[reducer_of(arm)] = found
        return entries

    def __repr__(self) -> str:
        table = [table.to_string() for table in self.tables()]
        return "\n".join([self.headline, *table, *(f.message for f in self.findings)])


@dataclass(frozen=True)
class Shipped:
    """Pipelines of one study, with all that it takes to score them as that study did."""

    pipelines: Mapping[Key, Any]
    subject: Key
    schema: Schema
    method: Config
    """The study's settings that are named in `METHOD`."""
    training: Fingerprints | None

    @quiet()
    def check(self, held: HeldRows, method: Config) -> FinalCheck:
        metric, metrics = _metrics(self.schema, held, method)
        margin = default_margin(metric, 0, 1, held.y)[0] if method.margin is None else method.margin
        pipelines, subject, seed = self.pipelines, self.subject, method.seed
        made = {key: _predicted(key, fitted, held, metric) for key, fitted in pipelines.items()}
        own, y, w = made[subject], held.y, held.weights
        arms = {key: float(metric.score(y, prediction, w)) for key, prediction in made.items()}
        if np.isnan(arms[subject]):
            raise InputError(
                f"{metric.title} is undefined on these {len(y):,} test row(s), as happens with one "
                "class or one target value. Bring more rows, or choose another metric."
            )
        scores = {
            name: float(one.score(y, own, w))
            for name, one in metrics.items()
            if own.calibrated or name != "log_loss"
        }
        gains = {
            (model, arm): bootstrapped_gain(
                metric, y, (made[model, "without_pca"], reduced), held.units, w, seed, margin
            )
            for (model, arm), reduced in made.items()
            if arm != "without_pca" and (model, "without_pca") in made
        }
        seen = None if self.training is None else self.training.seen(held.features)
        unseen_score = None
        if seen is not None and seen.any() and len(rows := np.flatnonzero(~seen)):
            score = float(metric.score(y[rows], own.take(rows), take_rows(w, rows)))
            unseen_score = None if np.isnan(score) else score
        return FinalCheck(
            rows=len(y),
            metric=metric,
            subject=subject,
            scores={name: v for name, v in scores.items() if np.isfinite(v)}
            | {metric.name: arms[subject]},
            interval=bootstrapped_score(metric, y, own, held.units, w, seed),
            arms=arms,
            gains={model: gain for (model, arm), gain in gains.items() if not is_rival(arm)},
            rivals={key: gain for key, gain in gains.items() if is_rival(key[1])},
            overlap=None if seen is None else held.numbers[seen],
            unseen_score=unseen_score,
            findings=(
                *_findings(held, seen, unseen_score, metric),
                *self._shared(held),
                *held.findings,
            ),
        )

    def _shared(self, held: HeldRows) -> Iterator[Finding]:
        if self.training and held.groups and (rows := self.training.in_groups(held.groups).sum()):
            yield Finding(
                "test-shares-groups",
                f"{rows:,} of the {len(held.y):,} test rows belong to a {self.method.group!r} that "
                "also occurs in training, so the test score says little about new ones. Split the "
                "tables by that column.",
                attention=True,
            )


def _metrics(schema: Schema, held: HeldRows, method: Config) -> tuple[Metric, dict[str, Metric]]:
    """The deciding one, and all of ours."""
    assert schema.task
    classes = schema.classes
    code = positive_class(classes, held.y, method.positive)
    ours = metrics_for(schema.task, code, None if code is None else classes[code])
    asked = method.metric or next(iter(ours))
    return build_metric(asked, ours, schema.task, held.labels, code), ours


def _predicted(key: Key, pipeline: Any, held: HeldRows, metric: Metric) -> Prediction:
    try:
        return predicted(metric, pipeline, held.features, held.labels)
    except ValueError as error:
        raise InputError(f"{key[0]} cannot predict the test rows: {brief(error)}") from None


def _findings(
    held: HeldRows, seen: np.ndarray | None, unseen: float | None, metric: Metric
) -> Iterator[Finding]:
    if seen is None:
        yield Finding(
            "test-overlap-unknown",
            "Whether these rows occur in training is not checked: the study ran on another "
            "machine, and its table has changed or is no local file.",
        )
    elif seen.any():
        first = ", ".join(map(str, held.numbers[seen][:5])) + ", ..." * int(seen.sum() > 5)
        rest = (
            "" if unseen is None else f" Without them, it is {Digits.of(metric, [unseen])(unseen)}."
        )
        yield Finding(
            "test-overlap",
            f"{seen.sum():,} of the {len(seen):,} test rows also occur in training (row {first}), "
            f"which can flatter the test score.{rest}",
            attention=True,
        )
    if held.units.max() + 1 < MIN_UNITS:
        yield Finding(
            "few-test-units",
            f"An interval takes {MIN_UNITS} distinct rows or groups, which the test table lacks.",
            attention=True,
        )


def _gain(gain: Gain) -> dict[str, Any]:
    return {"gain": gain.mean, "interval": _finite(gain.interval), "verdict": gain.verdict}


def _finite(interval: tuple[float, float]) -> list[float | None]:
    return [end if np.isfinite(end) else None for end in interval]
