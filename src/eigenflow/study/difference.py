"""What changed between two recorded studies."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import orth

from eigenflow.config import Config
from eigenflow.pca.calibration import principal_angles
from eigenflow.study.outcome import ModelScores, Outcome, RivalScores

TOLERANCE = 1e-9
"""Within it, two runs of one study differ by rounding alone."""

_SCORES = ("without_pca", "with_pca", "score", "gain", "loss_at_most")
"""The figures that are in a metric's units."""

Changes = dict[str, tuple[Any, Any]]
"""Each key that differs, with its first and its second value."""


@dataclass(frozen=True)
class Recorded:
    """A study as its run remembers it."""

    run_id: str
    outcome: Outcome
    settings: dict[str, Any]
    """Its `config.yaml`, unparsed: another release may have had other settings."""
    versions: dict[str, str]
    eigenvectors: pd.DataFrame
    """Encoded columns by leading components."""

    @property
    def scale(self) -> str | None:
        """What its scores and losses are measured in."""
        return "neighbours" if self.outcome.neighbours else self.outcome.metric


@dataclass(frozen=True)
class Subspace:
    """How far the leading components turned, on the encoded columns that both studies have."""

    shared_columns: int
    components: int
    angle: float
    """The largest principal angle, in degrees: 0 is the same subspace, 90 misses a direction."""
    first_angle: float
    """Between the two first components."""


@dataclass(frozen=True)
class Difference:
    runs: tuple[str, str]
    data: Changes
    columns_removed: list[str]
    columns_added: list[str]
    config: Changes
    versions: Changes
    subspace: Subspace | None
    """`None` where the studies share too few columns."""
    verdicts: Changes
    models: dict[str, Changes]
    """Only those whose results differ. A study without the model has `None` throughout.

    Scores and gains are left out unless both studies have one metric.
    """
    same_spectrum: bool

    @property
    def same_data(self) -> bool:
        return "digest" not in self.data

    @property
    def same_result(self) -> bool:
        return self.same_spectrum and not (self.verdicts or self.models)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"same_data": self.same_data, "same_result": self.same_result}


def difference(a: Recorded, b: Recorded) -> Difference:
    if 1 in (a.settings.get("version"), b.settings.get("version")):
        a, b = _coarser(a), _coarser(b)
    if "distance" not in a.settings.keys() & b.settings.keys():
        a, b = _without_neighbours(a), _without_neighbours(b)
    before, after = _columns(a), _columns(b)
    names = dict.fromkeys([*a.outcome.models, *b.outcome.models])
    scored = share_a_metric([a, b])
    models = {
        name: _changes(model_facts(a, name, scored), model_facts(b, name, scored)) for name in names
    }
    return Difference(
        runs=(a.run_id, b.run_id),
        data=_changes(data_facts(a), data_facts(b)),
        columns_removed=[name for name in before if name not in after],
        columns_added=[name for name in after if name not in before],
        config=changed_settings(a.settings, b.settings),
        versions=_changes(a.versions, b.versions),
        subspace=_subspace(a, b),
        verdicts=_changes(verdict_facts(a, scored), verdict_facts(b, scored)),
        models={name: changes for name, changes in models.items() if changes},
        same_spectrum=_same_spectrum(a, b),
    )


def share_a_metric(studies: Sequence[Recorded]) -> bool:
    """If not, their scores and gains are on different scales, and are never set side by side."""
    return len({study.scale for study in studies} - {None}) < 2


def differing(facts: Sequence[dict[str, Any]]) -> dict[str, tuple[Any, ...]]:
    """Each key on which these do not all agree, with its value in each."""
    rows = {key: tuple(one.get(key) for one in facts) for each in facts for key in each}
    return {key: row for key, row in rows.items() if not all(_same(row[0], v) for v in row[1:])}


def changed_settings(a: dict[str, Any], b: dict[str, Any]) -> Changes:
    return _changes(setting_facts(a), setting_facts(b))


def brief(key: str, value: Any) -> str:
    """A setting or a figure as short text.

    >>> brief("components", [1, 2, 3]), brief("grids", {"linear": {"C": [1 / 3, 2.0]}})
    ('1-3', '{linear: {C: 0.3333,2}}')
    """
    if value in (None, [], {}):
        return "none"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{name}: {brief(name, item)}' for name, item in value.items())}}}"
    if isinstance(value, list):
        whole = all(isinstance(item, int) for item in value)
        if whole and len(value) > 2 and value == list(range(value[0], value[-1] + 1)):
            return f"{value[0]}-{value[-1]}"
        return ",".join(brief(key, item) for item in value)
    if key in ("digest", "sha256"):
        return str(value)[:12]
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{round(value, 12):z.4g}"
    return str(value)


def _coarser(study: Recorded) -> Recorded:
    """Format 1 has no verdict `no-gain`, and calls it `inconclusive`."""
    document = study.outcome.to_dict()
    for entry in (document, *document.get("models", {}).values()):
        if entry.get("verdict") == "no-gain":
            entry["verdict"] = "inconclusive"
    return replace(study, outcome=Outcome.model_validate(document))


def _without_neighbours(study: Recorded) -> Recorded:
    """Beside a study from before they were measured, those measured unasked are no change."""
    if study.outcome.saving:
        return study
    outcome = study.outcome.model_copy(update={"neighbours": None})
    return replace(study, outcome=outcome, settings=study.settings | {"distance": None})


def _changes(a: dict[str, Any], b: dict[str, Any]) -> Changes:
    return {key: (first, second) for key, (first, second) in differing([a, b]).items()}


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return bool(np.isclose(a, b, rtol=TOLERANCE, atol=TOLERANCE))
    return bool(a == b)


def _columns(study: Recorded) -> dict[str, None]:
    return dict.fromkeys([*study.outcome.data.numeric, *study.outcome.data.categorical])


def data_facts(study: Recorded) -> dict[str, Any]:
    data = study.outcome.data
    return {
        "digest": data.digest,
        "rows": data.rows,
        "numeric": len(data.numeric),
        "categorical": len(data.categorical),
        "gaps": sum(data.missing.values()),
    }


def setting_facts(stored: dict[str, Any]) -> dict[str, Any]:
    """A setting that came after the study had its default."""
    settings = Config().to_dict() | stored | {"version": None}
    lent = str(settings["data"]).startswith("dataframe:")  # Its token is new each time.
    return settings | ({"data": "a DataFrame"} if lent else {})


def verdict_facts(study: Recorded, scored: bool) -> dict[str, Any]:
    """Like `model_facts`, it has figures in the metric's units only if `scored`."""
    outcome, best = study.outcome, study.outcome.recommended
    facts = {
        "verdict": outcome.verdict,
        "recommended": best and f"{best.model}/{best.arm}",
        "components": outcome.recommended_components or outcome.pca.components,
        "metric": outcome.metric,
        "neighbours_kept": outcome.neighbours_kept,
    }
    if saving := outcome.saving:
        facts["saving"] = f"{saving.components:,} of {saving.of:,}" if saving.shown else "not shown"
        facts["loss_at_most"] = saving.loss_at_most if saving.shown else None
    return _kept(facts, scored)


def model_facts(study: Recorded, name: str, scored: bool) -> dict[str, Any]:
    scores = study.outcome.models.get(name, ModelScores())
    keys = ("without_pca", "with_pca", "gain", "components", "verdict")
    facts = {key: getattr(scores, key) for key in keys}
    for reducer, own in scores.reducers.items():
        facts |= {f"{reducer} {key}": getattr(own, key) for key in RivalScores.model_fields}
    return _kept(facts, scored)


def _kept(facts: dict[str, Any], scored: bool) -> dict[str, Any]:
    return {key: value for key, value in facts.items() if scored or key.split()[-1] not in _SCORES}


def _same_spectrum(a: Recorded, b: Recorded) -> bool:
    first, second = (np.array(study.outcome.pca.eigenvalues) for study in (a, b))
    return first.shape == second.shape and np.allclose(first, second, 0, TOLERANCE * first[0])


def _subspace(a: Recorded, b: Recorded) -> Subspace | None:
    A, B = (study.eigenvectors[~study.eigenvectors.index.duplicated()] for study in (a, b))
    shared = A.index.intersection(B.index)
    # As many components as columns span everything, and would agree whatever the data.
    counts = (study.outcome.pca.components for study in (a, b))
    k = min(len(shared) - 1, A.shape[1], B.shape[1], *counts)

    def angle(count: int) -> float:
        # Cut down to the shared columns, the eigenvectors are no longer orthonormal.
        bases = [orth(vectors.loc[shared].to_numpy()[:, :count]).T for vectors in (A, B)]
        return float(principal_angles(*bases)[-1]) if all(map(len, bases)) else 90.0

    return Subspace(len(shared), k, angle(k), angle(1)) if k >= 1 else None
