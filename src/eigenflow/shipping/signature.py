"""What MLflow lets through to a served pipeline, and what it says comes back."""

from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType
from sklearn.pipeline import Pipeline

from eigenflow.shipping.served_classifier import PARAMETER
from eigenflow.tables.records import Table

_LABELS = {str: DataType.string, bool: DataType.boolean, int: DataType.long}


def signature(pipeline: Pipeline, table: Table) -> ModelSignature:
    schema = table.schema
    if hasattr(pipeline, "predict"):
        kind = _LABELS.get(type(schema.classes[0])) if schema.classes else None
        outputs = [ColSpec(kind or DataType.double, schema.target)]
    else:
        outputs = [ColSpec(DataType.double, name) for name in pipeline[-1].get_feature_names_out()]
    # Against a tensor's signature, MLflow would refuse sparse arrays, and whole numbers.
    made = ModelSignature(None if schema.sparse else Schema([*_inputs(table)]), Schema([*outputs]))
    if hasattr(pipeline, "predict_proba"):
        made.params = ParamSchema([ParamSpec(PARAMETER, DataType.boolean, False)])
    return made


def _inputs(table: Table) -> list[ColSpec]:
    """`double`, but `any` for a column whose type in pandas depends on the rows.

    MLflow refuses integers for a `double`, and for a `string` it refuses numbers, the dtype
    `category` and a column of missing values. But it checks `any` cell by cell, which is slow.
    """
    schema = table.schema
    numbers = table.features[list(schema.numeric)]
    head = numbers.head(1000)
    steady = ~(head.round().eq(head).any() | numbers.isna().any() | bool(schema.missing))
    forms = schema.reading.numbers if schema.reading else {}
    texts = {*schema.dates, *table.spelled, *(n for n, form in forms.items() if form.mark == ",")}
    doubles = set(numbers.columns[steady]) - texts

    def kind(name: str) -> AnyType | DataType:
        return DataType.double if name in doubles else AnyType()

    given = [name for name in schema.layout if name not in (schema.target, schema.weights)]
    if given and given == [str(place) for place in range(len(given))]:
        # An array's columns. Against a signature with names, MLflow would refuse an array.
        return [ColSpec(kind(name)) for name in given]
    return [ColSpec(kind(name), name) for name in schema.inputs]
