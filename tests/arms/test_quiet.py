import warnings

from eigenflow.arms.quiet import quiet


def test_silence_lasts_until_the_last_user_leaves():
    with warnings.catch_warnings(record=True, action="always") as caught:
        first, second = quiet(), quiet()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        warnings.warn("unheard", stacklevel=1)
        second.__exit__(None, None, None)
        warnings.warn("heard", stacklevel=1)
    assert [str(warning.message) for warning in caught] == ["heard"]
