"""From a config to the rows that PCA and the models see."""

from prefect import get_run_logger

from eigenflow.config import Config
from eigenflow.evaluation.plan import Plan, plan_study
from eigenflow.evaluation.preprocess import build_design
from eigenflow.evaluation.records import Design
from eigenflow.tables.gate import load_table
from eigenflow.tables.records import Table
from eigenflow.tasks.policy import step


@step("ingest", "Reading the table")
def ingest(config: Config) -> Table:
    table = load_table(config)
    get_run_logger().info(
        "%d rows, %d features, SHA-256 %s", table.rows, len(table.schema.columns), table.digest
    )
    return table


@step("preprocess", "Preprocessing")
def preprocess(table: Table) -> tuple[Plan, Design]:
    plan, design = plan_study(table), build_design(table)
    get_run_logger().info("%d encoded columns, %d folds", len(design.names), len(plan.splits))
    return plan, design
