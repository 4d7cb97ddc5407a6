import mlflow.pyfunc
import pandas as pd
from shipped import customers, record

import eigenflow


def test_a_served_classifier_gives_probabilities_when_asked(store):
    options = {"target": "plan", "models": "linear", "metric": "balanced_accuracy"}
    result = record(store, customers(), **options)
    uri = result.tracked.model_uris["linear"]["without_pca"]
    served = mlflow.pyfunc.load_model(store.client.get_logged_model(uri[8:]).artifact_location)
    rows = customers(seed=1).sample(20, random_state=0)
    expected = eigenflow.predict(uri, rows).drop(columns="customer_id")
    pd.testing.assert_frame_equal(served.predict(rows, {"probabilities": True}), expected)
    assert served.predict(rows).tolist() == expected["prediction"].tolist()
    assert served.get_raw_model().predict_proba(rows).shape == (20, 2)
