"""Names for shipped pipelines, in MLflow's model registry."""

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from eigenflow.tracking.store import Store


def register(store: Store, name: str, model_uri: str) -> ModelVersion:
    """Make a logged model a version of `name`, unless it is one already."""
    client = store.client
    logged = client.get_logged_model(model_uri.removeprefix("models:/"))
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    for version in client.search_model_versions(f"run_id = '{logged.source_run_id}'"):
        if version.name == name:
            return version
    return client.create_model_version(
        name, model_uri, logged.source_run_id, model_id=logged.model_id
    )
