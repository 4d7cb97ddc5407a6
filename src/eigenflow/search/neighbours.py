"""What a study found of its rows' neighbours, in numbers and in words."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from eigenflow.config.fields import Distance
from eigenflow.search.overlap import NEAREST

BYTES = 4
"""Of a float32."""
_MOST_LINES = 8
_DISTANCES = {"cosine": "cosine", "dot": "dot product", "euclidean": "Euclidean distance"}


@dataclass(frozen=True)
class Neighbours:
    curve: pd.DataFrame
    """By k: `kept`, its 95 % interval `low` to `high`, its one-sided bound `at_least`, and `first`.

    The bound also holds among rows that are all new. `first` is what the first k numbers keep.
    """
    components: int
    width: int
    distance: Distance
    wanted: float | None
    """The share to reach, under the goal `compress`."""
    preprocessed: bool
    """Whether distances are taken after steps or scaling, not between the table's own numbers."""
    queries: int
    corpus: int
    """Rows that each query is searched among."""
    sampled_from: int | None
    """The table's distinct rows, if they are many more, so that the shares allow for them."""

    @property
    def at_least(self) -> float:
        return float(self.curve.loc[self.components, "at_least"])

    @property
    def saves(self) -> bool:
        return self.components < self.width and self.at_least >= (self.wanted or 0)

    @property
    def headline(self) -> str:
        k, width = self.components, self.width
        nearest = f"of each row's {NEAREST} nearest neighbours"
        if self.wanted is not None and not self.saves:
            fewer = f"{k:,} of {width:,}" if k < width else f"fewer than {width:,}"
            return (
                f"No saving can be shown: {fewer} dimensions may keep less than "
                f"{100 * self.wanted:g}% {nearest}."
            )
        return (
            f"{k:,} of {width:,} dimensions keep at least {_floor(self.at_least)} {nearest}, in "
            f"{BYTES * k:,} of {BYTES * width:,} bytes per row."
        )

    @property
    def advice(self) -> str:
        if self.wanted is None:
            return "For the fewest dimensions that keep a given share, pass --goal compress."
        if self.saves:
            first = self.curve.loc[self.components, "first"]
            return (
                "Put stored rows and queries alike through eigenflow transform, and search by "
                f"{_DISTANCES[self.distance]}. Simply keeping the first {self.components:,} "
                f"numbers would keep {first:.1%}."
            )
        advice = f"Keep all {self.width:,} dimensions, at {BYTES * self.width:,} bytes per row."
        if len(fewer := self.curve["at_least"].loc[: min(self.components, self.width - 1)]):
            advice += (
                f" With {fewer.index[-1]:,}, the share is at least {_floor(fewer.iloc[-1])}: ask "
                "for no more than that with --share, or bring more rows."
            )
        return advice

    @property
    def method(self) -> str:
        after = ", after preprocessing" if self.preprocessed else ""
        return (
            f"Mean share of the {NEAREST} nearest kept, by {_DISTANCES[self.distance]}{after}: "
            f"{self.queries:,} held-out rows, each searched among {self.corpus:,}."
        )

    def overview(self) -> pd.DataFrame:
        """The small table, as text: the study's k, and the powers of two around it."""
        round_ks = [k for k in self.curve.index if k.bit_count() == 1 or k == self.width]
        nearest = sorted(round_ks, key=lambda k: max(k / self.components, self.components / k))
        rows = self.curve.loc[sorted({self.components, *nearest[: _MOST_LINES - 1]})]
        shown = rows.map("{:.1%}".format)
        return pd.DataFrame(
            {
                "bytes per row": [f"{BYTES * k:,}" for k in rows.index],
                "kept": shown["kept"],
                "95 % interval": shown["low"] + " to " + shown["high"],
                "first k numbers": shown["first"],
            }
        )

    def to_dict(self) -> dict[str, Any]:
        """What the study's JSON document gains."""
        document: dict[str, Any] = {"neighbours": self._by_k()}
        if self.wanted is not None:
            document["worth_shipping"] = self.saves
            document["compression"] = {
                "model": None,
                "shown": self.saves,
                "components": self.components,
                "of": self.width,
                "loss_at_most": 1 - self.at_least,
            }
        return document

    def _by_k(self) -> dict[str, Any]:
        curve = self.curve
        return {
            "components": curve.index.tolist(),
            "kept": curve["kept"].tolist(),
            "interval": curve[["low", "high"]].to_numpy().tolist(),
            "at_least": curve["at_least"].tolist(),
            "first_k": curve["first"].tolist(),
            "chosen": self.components,
            "of": self.width,
            "share": self.wanted,
            "bytes_per_row": {
                "without_pca": BYTES * self.width,
                "with_pca": BYTES * self.components,
            },
            "distance": self.distance,
            "nearest": NEAREST,
            "queries": self.queries,
            "corpus": self.corpus,
            "sampled_from": self.sampled_from,
        }


def _floor(share: float) -> str:
    """A lower bound is not rounded up.

    >>> _floor(0.8999), _floor(0.9), _floor(1.0)
    ('89.9%', '90.0%', '100.0%')
    """
    return f"{int(share * 1000 + 1e-9) / 1000:.1%}"
