"""Both web UIs, as `eigenflow ui` serves them, in a real browser."""

import json
import re
from urllib.parse import quote, urlencode

import pytest
from browsers import browser  # noqa: F401
from playwright.sync_api import expect
from shipped import QUICK

import eigenflow
from eigenflow.servers.shared import shared
from eigenflow.tracking import tags
from eigenflow.tracking.store import connect
from eigenflow.tracking.studies import children

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def studies(table):
    """Two parent runs, with both servers up. They come before Playwright and its event loop."""
    with shared("prefect"), shared("mlflow") as mlflow:
        options = {"target": "plan", "models": "linear", "experiment": "pages"} | QUICK
        results = [
            eigenflow.run(table, name=s, scaler=s, **options) for s in ("standard", "minmax")
        ]
        mlflow.wait()
        with connect() as store:
            runs = [store.client.get_run(result.tracked.run_id) for result in results]
        yield runs


@pytest.fixture
def page(browser):  # noqa: F811
    expect.set_options(timeout=90_000)
    with browser.new_context(viewport={"width": 1900, "height": 1200}) as context:
        context.set_default_timeout(90_000)
        with shared("mlflow") as mlflow:
            context.request.get(mlflow.link)
        yield context.new_page()


def test_the_report_renders_in_the_artifact_view(page, store, studies):
    info = studies[0].info
    page.goto(store.page_url(info.experiment_id, f"runs/{info.run_id}/artifacts/report.html"))
    report = page.frame_locator("iframe").first
    expect(report.get_by_text(studies[0].data.tags[tags.HEADLINE])).to_be_visible()
    expect(report.locator("img").first).not_to_have_js_property("naturalWidth", 0)
    report.get_by_role("link", name="Meaning").click()
    expect(report.get_by_role("heading", name="Meaning")).to_be_in_viewport()


def test_two_studies_overlay_their_variance_curves(page, store, studies):
    page.goto(store.charts_url(studies))
    card = page.get_by_test_id("experiment-view-compare-runs-card")
    card = card.filter(has_text="cumulative_variance")
    expect(card.locator(".js-line")).to_have_count(2 * 2)  # Each run's, raw and smoothed.
    for run in studies:
        expect(card).to_contain_text(run.info.run_name)


def test_the_saved_view_lists_the_verdicts(page, store, studies):
    page.goto(store.page_url(studies[0].info.experiment_id, "runs", viewStateShareKey="studies"))
    for column in ("scaler", "components", "eigenflow.verdict"):
        expect(page.get_by_role("columnheader", name=column).first).to_be_in_viewport()
    for run in studies:
        expect(page.get_by_role("link", name=run.info.run_name)).to_be_visible()


def test_child_runs_line_up_with_and_without_pca(page, store, studies):
    arms = children(store, studies[0])
    chosen = {"runs": [a.info.run_id for a in arms], "experiments": [arms[0].info.experiment_id]}
    query = urlencode({key: json.dumps(ids) for key, ids in chosen.items()}, quote_via=quote)
    page.goto(f"{store.run_url(studies[0]).partition('#')[0]}#/compare-runs?{query}")
    names = re.compile(r"linear without PCA, standard.*linear with PCA \(k=2\), standard")
    expect(page.get_by_role("row").filter(has_text="Run Name:")).to_have_text(names)
    expect(page.locator(".axis-title", has_text="score")).to_be_visible()


def test_the_flow_run_shows_its_tasks_and_links_back(page, store, studies):
    page.goto(store.run_url(studies[0]))
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open the flow run in Prefect").click()
    page = opened.value
    expect(page.get_by_text("Fold 1, linear, accuracy: without_pca 0.")).to_be_visible()
    page.get_by_role("tab", name="Task Runs").click()
    for task in ("ingest", "manual-pca", "sklearn-pca", "record"):
        expect(page.get_by_role("link", name=re.compile(f"^{task}")).first).to_be_visible()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("verdict", exact=True).first.click()
    link = page.get_by_role("link", name="Open the study in MLflow")
    expect(link).to_have_attribute("href", store.run_url(studies[0]))
