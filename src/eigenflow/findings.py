"""Things that a study noticed or did, which its reader should know."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

VERDICTS = ("helps", "hurts", "equivalent", "no-gain", "inconclusive")
NOT_WORTH_SHIPPING = "not-worth-shipping"
CODES = """
    annotation-columns beside-vector best-k-at-edge blank-rows components-above-rank
    components-capped constant-column date-column detection-limits dominant-column dominant-dummies
    dominant-rows duplicate-rows empty-column empty-row encoding few-test-rows few-test-units
    files-left-out footnotes free-text identifier imbalanced-classes infinite-values
    interval-assumptions labels-by-position labels-without-rows left-out-content marked-column
    merged-spellings missing-target missing-time mixed-column model-failed model-holds-rows
    near-perfect-score neighbours-by-all-columns neighbours-unmeasured no-better-than-constant
    no-header no-saving not-converged one-sided-metric other-sheets partial-spectrum
    pipeline-follows-pca pooled-categories possible-group possible-missing-code possible-time
    ragged-lists repeated-header repeated-names rows-without-labels sampled-rows samples-in-columns
    scaled-margin short-header single-repeat skipped-lines small-classes splitter-leaks
    stray-words streamed
    target-leak target-spelled target-sum task-inferred test-failed test-overlap
    test-overlap-unknown test-shares-groups test-time-unchecked test-unknown-class test-unlabelled
    test-without-groups total-row undefined-folds units-in-cells units-row unknown-labels
    untuned-model unused-labels
""".split()  # noqa: SIM905
"""Every finding's code, so that `fail_on` can refuse a mistyped one. A test keeps it whole."""


@dataclass(frozen=True)
class Finding:
    """`code` is stable, for scripts; `message` gives the fact, its consequence and the remedy.

    A finding with `attention` asks the user to check something; the others record what was
    handled. Messages reach MLflow, so they quote no identifier and no row.
    """

    code: str
    message: str
    columns: tuple[str, ...] = ()
    attention: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "columns": list(self.columns),
            "message": self.message,
            "attention": self.attention,
        }


def attention_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: not finding.attention))


def flag(key: str, *values: str) -> str:
    r"""A setting as it is typed into a shell, once for each value.

    >>> print(flag("group_pattern", r"^(\w+)$"), flag("drop", "a b", "it's"))
    --group-pattern '^(\w+)$' --drop 'a b' --drop 'it'"'"'s'
    """
    quoted = (value.replace("'", "'\"'\"'") for value in values)
    return " ".join(f"--{key.replace('_', '-')} '{value}'" for value in quoted)
