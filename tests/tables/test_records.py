import json
from dataclasses import asdict

from pydantic import TypeAdapter

from eigenflow.config.sections import ColumnSettings
from eigenflow.tables.records import Roles, Schema


def test_roles_have_the_settings_names_and_defaults():
    assert asdict(Roles()) == ColumnSettings().model_dump() | {"dates": False}


def test_a_stored_schema_loads_under_either_key():
    stored = {"columns": ["x"], "levels": {}, "target": None, "task": None, "worded": ["x"]}
    schema = TypeAdapter(Schema).validate_json(json.dumps(stored))
    assert schema.numeric_with_text == ("x",)
    assert TypeAdapter(Schema).validate_json(json.dumps(asdict(schema))) == schema
