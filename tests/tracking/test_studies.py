import pytest

from eigenflow.errors import InputError
from eigenflow.tracking import tags
from eigenflow.tracking.studies import children, find_study, read_file


def test_a_study_is_found_by_its_id_its_start_or_a_child(store, study):
    run_id = study.tracked.run_id
    arms = children(store, find_study(store, run_id))
    assert [arm.data.tags[tags.PART] for arm in arms] == ["linear/without_pca", "linear/with_pca"]
    for text in (run_id[:8], run_id[:8].upper(), arms[0].info.run_id, arms[1].info.run_id[:8]):
        assert find_study(store, text).info.run_id == run_id


@pytest.mark.parametrize("text", ["0" * 32, "", "wine", "a' OR '1'='1", "%"])
def test_an_unknown_run_is_named(store, study, text):
    with pytest.raises(InputError, match=r"There is no study .* See `eigenflow runs`"):
        find_study(store, text)


def blank_study(store, version="1"):
    labels = {tags.KIND: "study", tags.FORMAT: version}
    return store.client.create_run(store.experiment_id("blank"), 1, labels).info.run_id


def test_a_start_that_several_share_is_refused(store):
    starts = [blank_study(store)[0] for _ in range(17)]
    with pytest.raises(InputError, match="Give more of the id"):
        find_study(store, max(starts, key=starts.count))


def test_latest_passes_over_an_unfinished_study(store, study):
    unfinished = store.client.create_run(store.experiment_id("blank"), tags={tags.KIND: "study"})
    assert find_study(store, "latest").info.status == "FINISHED"
    store.client.delete_run(unfinished.info.run_id)
    with pytest.raises(InputError, match="was deleted"):
        find_study(store, unfinished.info.run_id)


def test_a_newer_format_is_refused(store):
    with pytest.raises(InputError, match=r"has format 3.*Upgrade"):
        find_study(store, blank_study(store, str(tags.FORMAT_VERSION + 1)))


def test_files_are_read_and_an_absent_one_is_named(store, study):
    run = find_study(store, study.tracked.run_id)
    assert b"PC1" in read_file(store, run, "tables/eigenvalues.csv")
    with pytest.raises(InputError, match=r"has no other\.txt"):
        read_file(store, run, "other.txt")
