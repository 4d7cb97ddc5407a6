"""How a study arrives at k."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenflow.config import Rule
from eigenflow.config.sections import MethodSettings
from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.pca.rules import choose, for_variance, reaches
from eigenflow.pca.spectrum import Spectrum

DEFAULT_VARIANCE = 0.95


@dataclass(frozen=True)
class Components:
    """With none of `counts`, `rule` and `variance`, the candidates are ours to choose."""

    counts: tuple[int, ...] = ()
    rule: Rule | None = None
    variance: float | None = None
    seed: int = 0
    findings: tuple[Finding, ...] = ()

    @classmethod
    def of(cls, method: MethodSettings, width: int, rows: int) -> Self:
        """Without the counts that a table of this shape does not have."""
        if not isinstance(wanted := method.components, list):
            return cls((), None if wanted == "auto" else wanted, method.variance, method.seed)
        limit = min(width, rows - 1)
        if wanted[0] > limit:
            reason = f"{width:,} columns after encoding" if limit == width else f"{rows:,} rows"
            raise InputError(
                f"components is {wanted[0]:,}, but a table of {reason} has at most {limit:,}. "
                "Ask for fewer, or for auto."
            )
        counts = tuple(k for k in wanted if k <= limit)
        message = f"Counts of components above {counts[-1]} are left out: there are no more."
        capped = (Finding("components-capped", message),) if wanted[-1] > limit else ()
        return cls(counts, findings=capped)

    @property
    def searching(self) -> bool:
        """Whether scores choose k, if there is a target."""
        return len(self.counts) != 1 and self.rule is None and self.variance is None

    def fixed(self, spectrum: Spectrum | None, X: np.ndarray) -> int:
        """The k without any scores, for rows `X` with this spectrum."""
        if spectrum is None:
            return 1
        if self.counts:
            return min(self.counts[-1], spectrum.rank)
        if self.rule:
            return choose(spectrum, self.rule, X=X, seed=self.seed)
        if self.variance and not reaches(spectrum, self.variance):
            raise InputError(
                f"variance is {self.variance:g}, but the {spectrum.rank} components that are taken "
                f"of this sparse matrix hold {spectrum.cumulative_variance[-1]:.1%}. Ask for less, "
                "or set components."
            )
        return for_variance(spectrum, self.variance or DEFAULT_VARIANCE)
