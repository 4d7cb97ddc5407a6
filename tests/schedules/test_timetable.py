import pytest

from eigenflow.errors import InputError
from eigenflow.schedules.timetable import in_words, timetable


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ((" 0  6 * * * ", None, "europe/paris"), "0 6 * * * (Europe/Paris)"),
        (("@daily", None), "@daily (UTC)"),
        ((None, "6h"), "every 6h"),
        ((None, "1h 30min"), "every 90m"),
        ((None, "0.5 Days"), "every 12h"),
    ],
)
def test_it_reads_what_people_type(given, words):
    assert in_words(timetable(*given)) == words


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((None, None), "either --cron"),
        (("0 6 * * *", "6h"), "either --cron"),
        (("0 6", None), "no cron expression"),
        (("61 6 * * *", None), "no cron expression"),
        (("0 0 31 2 *", None), "never comes"),
        ((None, "6"), "a number and a unit"),
        ((None, "1 month"), "a number and a unit"),
        ((None, "0s"), "between 10s and 366d"),
        ((None, "999999999w"), "between 10s and 366d"),
        (("0 6 * * *", None, "paris"), "Did you mean 'Europe/Paris'"),
        (("0 6 * * *", None, "Europe/Pariss"), "Did you mean 'Europe/Paris'"),
    ],
)
def test_mistakes_are_explained(given, message):
    with pytest.raises(InputError, match=message):
        timetable(*given)
