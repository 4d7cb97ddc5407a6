import webbrowser

from shipped import invoke

from eigenflow.tracking.recall import recall
from eigenflow.tracking.studies import find_study


def test_a_study_is_recalled(store, study):
    recorded = recall(store, find_study(store, study.tracked.run_id))
    assert recorded.settings == study.settings()
    assert list(recorded.eigenvectors.index) == list(study.design.names)


def test_a_report_that_is_not_on_this_disk_is_downloaded_and_opened(study, monkeypatch):
    page, opened = study.tracked.report, []
    page.unlink()
    monkeypatch.setattr(webbrowser, "open", opened.append)
    assert invoke("report", study.tracked.run_id[:8]).stdout == f"{page}\n"
    assert (page.read_text(), opened) == ("<p>report</p>", [page.as_uri()])
