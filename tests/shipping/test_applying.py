import io

import numpy as np
import pandas as pd
import pytest
from shipped import customers, invoke

import eigenflow
from eigenflow.errors import InputError


def test_predictions_keep_the_rows_order_and_identifiers(study, table):
    out = pd.read_csv(io.StringIO(invoke("predict", study.tracked.run_id, table).stdout))
    assert list(out) == ["customer_id", "prediction", "probability_basic", "probability_plus"]
    assert out["customer_id"].tolist() == customers()["customer_id"].tolist()
    assert (out["prediction"] == customers()["plan"]).mean() > 0.75
    assert out["prediction"].eq("plus").equals(out["probability_plus"] > 0.5)


def test_one_reordered_row_with_extras_gaps_and_an_unseen_category(study, tmp_path):
    path, out = tmp_path / "one.csv", tmp_path / "out.parquet"
    path.write_text("note;tier;city;member;visits;spend;income\nhello;2;Bern;;;n.k.;95,5\n")
    done = invoke("predict", study.tracked.run_id, path, "-o", out, "--missing", "n.k.")
    assert (done.stdout, pd.read_parquet(out)["prediction"].tolist()) == ("", ["plus"])


def test_a_missing_column_is_named_and_nothing_is_written(study, tmp_path):
    customers().drop(columns="visits").to_csv(path := tmp_path / "short.csv", index=False)
    with pytest.raises(InputError, match="lacks 'visits'"):
        invoke("predict", study.tracked.run_id, path, "-o", tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == [path]


def test_components_are_the_studys_scores_under_the_frames_index(study):
    rows = customers().iloc[[7, 3]]
    scores = eigenflow.transform(study, rows)
    assert (list(scores), list(scores.index)) == (["customer_id", "PC1", "PC2"], [7, 3])
    np.testing.assert_allclose(scores[["PC1", "PC2"]], study.pca.scores.iloc[[7, 3], :2])


def test_all_components_rebuild_the_table_in_its_own_units(pca_study, table, tmp_path):
    out = tmp_path / "rebuilt.tsv"
    invoke("transform", pca_study.tracked.run_id, table, "--reconstruct", "-o", out)
    columns = ["customer_id", "income", "visits", "city"]
    rebuilt = pd.read_csv(out, sep="\t")[columns]
    pd.testing.assert_frame_equal(
        rebuilt, pd.read_csv(table)[columns], check_dtype=False, atol=1e-9
    )


def test_a_study_without_a_target_predicts_nothing(table):
    with pytest.raises(InputError, match=r"PCA alone"):
        eigenflow.predict(eigenflow.compare(table), table)
