"""How a table differs from the reference study's: its columns, and the pattern of its rows."""

from collections.abc import Iterator
from dataclasses import dataclass

from eigenflow.monitoring.reference import ReferenceStudy, preprocessed
from eigenflow.pca.drift import Drift, measure_drift
from eigenflow.tables.names import listing
from eigenflow.tables.records import Table

MIN_APPENDED = 30


@dataclass(frozen=True)
class Changes:
    reference: str
    columns: tuple[str, ...]
    """A sentence for each kind of change."""
    drift: Drift | None
    """`None` where the reference's preprocessing does not fit the table any more."""
    appended: bool = False
    """Whether drift was measured on the added rows alone."""

    @property
    def alarm(self) -> bool:
        return bool(self.columns or (self.drift and self.drift.alarm))

    @property
    def note(self) -> str:
        if not self.drift:
            unmeasured = "Angles, T2 and Q need those columns."
            return " ".join([f"Drift against {self.reference}.", *self.columns, unmeasured])
        rows = f"{self.drift.rows:,} {'added ' if self.appended else ''}rows"
        if self.alarm:
            opening = f"Drift against {self.reference}, in {rows}."
            return " ".join([opening, *self.columns, *self.drift.reasons])
        return (
            f"No drift against {self.reference}, in {rows}: the leading components have turned by "
            f"{self.drift.largest_angle:.0f} degrees, and {self.drift.t2_share:.1%} and "
            f"{self.drift.q_share:.1%} of the rows lie beyond the limits of T2 and Q."
        )


@dataclass(frozen=True)
class LostReference:
    """It is an alarm, or deleting a study would silently end one."""

    why: str
    alarm = True
    drift = None

    @property
    def note(self) -> str:
        return f"The reference is lost, so drift cannot be measured. {self.why}"


def compare_with(reference: ReferenceStudy, table: Table, seed: int) -> Changes:
    """`reference.pipeline` is that study's `pca` pipeline."""
    columns = tuple(_column_changes(reference, table))
    if reference.lacking(table.schema):
        return Changes(reference.name, columns, None)
    features = reference.respelled(table)[list(reference.schema.columns)]
    # In a table that grows, the reference's own rows would drown out the new ones.
    added = reference.memory.rows.appended(features)
    appended = added is not None and bool(added.sum() >= MIN_APPENDED)
    X = preprocessed(reference.pipeline, features[added] if appended else features)
    drift = measure_drift(reference.memory.reference, X, seed)
    return Changes(reference.name, columns, drift, appended)


def _column_changes(reference: ReferenceStudy, table: Table) -> Iterator[str]:
    before, now = set(reference.schema.columns), set(table.schema.columns)
    lacking = reference.lacking(table.schema)
    kinds = {
        "New columns": [name for name in table.schema.columns if name not in before],
        "Columns that are gone, or no features any more": [c for c in lacking if c not in now],
        "Columns that changed between numbers and categories": [c for c in lacking if c in now],
    }
    return (f"{kind}: {listing(names)}." for kind, names in kinds.items() if names)
