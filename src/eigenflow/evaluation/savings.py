"""What a study can say about compression, in plain sentences."""

from dataclasses import dataclass

from eigenflow.arms.arm import arm_title
from eigenflow.arms.reducers import OWN
from eigenflow.evaluation.digits import Scoreboard
from eigenflow.evaluation.phrases import bound, more_rows
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import Compression, ModelComparison, rounded_up


@dataclass(frozen=True)
class Savings:
    plan: Plan
    models: dict[str, ModelComparison]
    reference: str
    """The best model without a reducer."""
    fewest: Compression
    all_rows: int
    filled: float
    """The values that a row of the table holds."""

    @property
    def by_pca(self) -> Compression:
        return self.models[self.reference].reductions["with_pca"].compression

    @property
    def board(self) -> Scoreboard:
        return Scoreboard(self.plan.metric, self.plan.margin, self.models)

    def headline(self) -> str:
        """What PCA saves the best model, and then whether anything saves more."""
        pca, fewest = self.by_pca, self.fewest
        if pca.shown:
            sentence = f"{self._promise(pca)}, for {self.reference} with PCA."
        else:
            sentence = f"No saving can be shown with PCA: {self._obstacle(pca)}."
        if fewest is not pca:
            sentence += f" For {self._subject(fewest)}, {self._promise(fewest)}."
        return sentence

    def advice(self) -> str:
        """Where a saving is shown: what to ship."""
        found, metric = self.fewest, self.plan.metric
        model, number = self.models[found.model], self.board.digits
        score = self.board.score(found.model, found.arm)
        plain = self.board.score(self.reference, "without_pca")
        whose = "" if found.model == self.reference else f" for {self.reference}"
        text = (
            f"Ship {self._subject(found)} and k = {found.components:,}: {metric.title} is "
            f"{number(score)}, against {number(plain)}{whose} on all dimensions. The bound holds "
            "at 95%."
        )
        if (fewer := found.within(2 * found.margin)) < found.components:
            text += f" A margin of {2 * found.margin:g} would allow {fewer:,}."
        curve = metric.sign * model.reductions[found.arm].curve
        best = number(metric.sign * curve.max())
        lead = curve.max() - max(metric.sign * plain, metric.sign * score)
        if lead > found.margin and best != number(score):
            text += f" With k = {curve.idxmax():,}, it scored {best}."
        # A sparse value takes twice the room of a dense one. Selected columns stay sparse.
        is_dense = self.plan.reducers[found.arm].kind not in ("select", OWN)
        is_sparse = self.plan.models[found.model].preprocessing.sparse_k
        if is_sparse and is_dense and found.components >= 2 * self.filled:
            text += (
                " That saves no space: components are dense, and a sparse row holds about "
                f"{self.filled:,.0f} values."
            )
        return text

    def remedy(self) -> str:
        """Where none is shown: what would show one."""
        found, text = self.fewest, ""
        if margin := found.margin_to_show:
            text += f" A margin of {margin:g} would allow {found.within(margin):,} dimensions."
        if rows := found.rows_to_show:
            text += f" {more_rows(rows, 'show a saving', len(self.plan.rows), self.all_rows)}"
        return text

    def remark(self, shipped: int | None) -> str:
        """For a study of the score, whose pipeline has `shipped` components, or no reducer."""
        found = self.fewest
        if found.components >= min(shipped or found.of, found.of):
            return ""
        return (
            f" If you want compression: for {self._subject(found)}, {self._promise(found)}"
            f"{' against no PCA' if shipped else ''}. Set goal to compress to ship such a pipeline."
        )

    def _obstacle(self, found: Compression) -> str:
        tried = found.curve.index[found.curve.index < found.of]
        if found.of == 1:
            return "there is only one dimension"
        if tried.empty:
            return f"k is {found.of:,}, which keeps all dimensions"
        subject = f"on {tried[-1]:,} of {found.of:,} dimensions, {found.model}"
        if found.savings.empty:
            return f"{subject} is not shown to beat a constant prediction by the margin"
        return f"{subject} may lose more than {found.margin:g} of {self.plan.metric.title}"

    def _subject(self, found: Compression) -> str:
        return f"{found.model} {arm_title(found.arm)}"

    def _promise(self, found: Compression) -> str:
        shown = bound(min(rounded_up(found.loss_at_most), found.margin))
        return (
            f"{found.components:,} of {found.of:,} dimensions lose at most {shown} of "
            f"{self.plan.metric.title}"
        )
