import io
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from html import unescape

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.report.history import History, Point
from eigenflow.report.page import render

pytestmark = pytest.mark.filterwarnings("error")


def words(html):
    body = html[html.index("<body>") : html.index("</main>")]
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


def sections(html):
    return re.findall('<section id="(.*?)"', html)


def assert_whole(html):
    assert not re.search(r"\b(nan|inf|None)\b", re.sub('"data:[^"]*"', "", html))
    assert len(html.encode()) < 1_000_000


def test_the_verdict_comes_first_and_the_pictures_are_the_pages_own(study, frame):
    result = study(frame, components="1-4", controls=True)
    report = render(result)
    text = words(report.html)
    order = [result.headline, result.comparison.advice, "Gain from PCA", "Score by k", "Controls"]
    assert [text.index(part) for part in order] == sorted(text.index(part) for part in order)
    assert sections(report.html) == ["answer", "data", "spectrum", "meaning", "rows", "models"]
    assert " ".join(result.overview().iloc[0, :-1]) in text.replace("★ ", "")
    assert set(report.pictures) == {
        "eigenvalues.png", "variance.png", "reconstruction_error.png", "score_by_k.png",
        "loss_by_k.png",
    }  # fmt: skip
    assert {Image.open(io.BytesIO(png)).format for png in report.pictures.values()} == {"PNG"}
    assert_whole(report.html)


def test_to_compress_the_saving_comes_first(study, frame):
    result = study(frame, goal="compress", reducers="pls", components="1-4", margin=0.2)
    html = render(result).html
    order = [result.headline, "Loss by k", "bytes per row", "Gain from PCA", "Rivals"]
    assert sorted(order, key=words(html).index) == order
    assert html.index('class="badge') > html.index("Gain from PCA")
    assert_whole(html)


def test_the_final_check_has_the_rivals_too(study, frame):
    result = study(frame.head(80), test=frame.tail(40), reducers="pca,pls")
    check = words(render(result).html).split("Final check")[1].split("Rivals")[0]
    score, gain, interval, _ = result.test.tables()[1].iloc[0]
    assert f"{score} {gain} {interval}" in check.split("with PLS")[-1]


def test_a_right_to_left_name_is_set_apart_in_findings_and_dummies(study, frame):
    html = render(study(frame.assign(**{"رقم 1": 5, "بلد <c>": ["a", "b", "c"] * 40}))).html
    assert "<bdi>بلد &lt;c&gt;</bdi>=a" in html
    assert "&#39;<bdi>رقم 1</bdi>&#39;" in html


def test_the_report_is_saved_where_asked(study, frame, tmp_path):
    result = study(frame)
    file = result.save_report(str(tmp_path / "new" / "study.html"))
    assert file.read_text(encoding="utf-8") == render(result).html
    with pytest.raises(InputError, match="Cannot write the report"):
        result.save_report(tmp_path)


def test_pca_alone_has_no_models(study, frame):
    result = study(frame.drop(columns="y"))
    report = render(result)
    assert result.headline in words(report.html)
    assert "models" not in sections(report.html)
    assert "score_by_k.png" not in report.pictures
    assert_whole(report.html)


def test_regression_says_when_lower_is_better(study, frame):
    frame["y"] = 1e6 * (frame["a"] + frame["c"] ** 2)
    html = render(study(frame, models=["linear"], metric="rmse")).html
    assert "Lower is better" in words(html)
    assert 'alt="Residuals of linear' in html
    assert "Confusion" not in html
    assert_whole(html)


@pytest.mark.parametrize(
    ("reshape", "has_biplot"),
    [
        pytest.param(lambda f: f[["a", "y"]], False, id="one feature"),
        pytest.param(lambda f: f[["a", "y"]].assign(twice=2 * f["a"]), False, id="rank 1"),
        pytest.param(lambda f: f[["a", "b"]].head(3), True, id="three rows"),
        pytest.param(
            lambda f: f[["y"]].assign(
                p=pd.cut(f["b"], 3, labels=list("xyz")), q=np.where(f["c"] > 0, "up", None)
            ),
            True,
            id="only categories",
        ),
    ],
)
def test_the_smallest_tables(study, frame, reshape, has_biplot):
    html = render(study(reshape(frame), components=1)).html
    assert ("Biplot" in html) == has_biplot
    assert_whole(html)


@pytest.mark.slow
def test_thousands_of_columns_and_many_classes_stay_small(study):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(size=(200, 2000))).add_prefix("gene")
    frame["y"] = [f"kind {row % 40}" for row in range(200)]
    html = render(study(frame)).html
    assert "the 30 largest of 40 classes" in words(html)
    assert "the 24 columns, of 2,000" in words(html)
    assert_whole(html)


def test_long_names_are_shown_whole(study):
    kinds = [
        f"customers of the branch in town {n:02} who have renewed this year" for n in range(15)
    ]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 3)))
    frame.columns = [f"How did you like the {what} of your most recent order?" for what in "ABC"]
    html = render(study(frame.assign(y=kinds * 10))).html
    assert all(name in words(html) for name in (*kinds, *frame))


def test_failures_and_findings_to_check_stand_out_without_their_secrets(study, frame):
    result = study(frame)
    failed = {"svm": "cannot read https://ada:hunter2@example.org/t.csv"}
    result = replace(
        result,
        comparison=replace(result.comparison, failed=failed),
        findings=(Finding("leak", "Column a predicts too well.", attention=True),),
    )
    text = words(render(result).html)
    assert text.index("This study is incomplete") < text.index("Gain from PCA")
    assert "svm : cannot read https://***@example.org" in text
    assert "Check: Column a predicts too well." in text


def test_names_stay_text(study, awkward):
    html = render(study(awkward, log_rows=True, metric="f1", positive="_低 $\\frac$")).html
    assert not re.search("<script>alert|<b>x|<img src=x", html)
    for name in ("<b>x</b>", "$x^{$", "{{ 7*7 }}", "酸度", "<script>alert(1)</script>"):
        assert name in words(html)


def test_rows_are_named_only_when_asked(study, frame):
    frame.insert(0, "id", [f"patient-{row:04}" for row in range(len(frame))])
    frame.loc[7, "c"] = 40.0
    result = study(frame)
    html = render(result).html
    assert not re.search("patient-|data-rows=", html)
    assert "--log-rows" in words(html)
    asked = replace(result, config=result.config.model_copy(update={"log_rows": True}))
    assert "Furthest rows T² Q patient-0007" in words(render(asked).html)


def test_history_lists_the_latest_run_first(study, frame):
    first = Point(datetime(2026, 3, 1, tzinfo=UTC), "aaaa", 2, 0.02, (0.01, 0.03), "helps")
    second = replace(first, run_id="bbbb", verdict="hurts", drift_angle=31.0, drift_alarm=True)
    html = render(study(frame), History((first, second), ("The <champion> stays.",))).html
    assert sections(html)[1] == "history"
    text = words(html)
    assert "The <champion> stays." in text
    assert "hurts 2 bbbb 2 +0.020 +0.010 to +0.030 alarm 31.0° 2026-03-01 00:00 UTC helps" in text


def test_threads_get_the_same_page(study, frame):
    result = study(frame)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(render, [result, result])
    assert first == second
