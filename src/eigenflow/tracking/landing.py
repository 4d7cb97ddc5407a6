"""The page with which MLflow's UI opens. Its own first page is about tracing language models."""

from contextlib import suppress

from eigenflow.errors import EigenflowError
from eigenflow.tracking import tags
from eigenflow.tracking.store import connect


def studies_page() -> str:
    """The path that lists the studies in the latest one's experiment, or else the experiments."""
    with suppress(EigenflowError), connect(sweep=False) as store:
        condition = f"tags.`{tags.KIND}` = 'study'"
        for run in store.client.search_runs(store.experiment_ids(), condition, max_results=1):
            experiment = store.client.get_experiment(run.info.experiment_id)
            # An experiment that the user created has none of our views.
            saved = "mlflow.sharedViewState.studies" in experiment.tags
            view = {"viewStateShareKey": "studies"} if saved else {}
            url = store.page_url(experiment.experiment_id, "runs", **view)
            return f"/#{url.partition('#')[2]}"
    return "/#/experiments?workflowType=machine_learning"
