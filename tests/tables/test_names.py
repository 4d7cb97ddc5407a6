import pytest

from eigenflow.errors import InputError

TEXT = "Bill Length,mass,Sex\n1,5,m\n2,3,f\n4,4,m\n"


def test_names_match_apart_from_case_and_spacing(load):
    config = load(TEXT, target=" sex", drop=["bill_length"]).roles
    assert (config.target, config.drop) == ("Sex", ["Bill Length"])
    assert load(TEXT, drop=["mass,sex"]).schema.columns == ("Bill Length",)


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (TEXT, {"target": "sx"}, "target: there is no column 'sx'. Did you mean 'Sex'"),
        (TEXT, {"target": "2"}, "has a header, so give the name: 'Sex'"),
        ("1,2\n3,1\n5,8\n", {"target": "y"}, "no header, so give a position from 0 to 1"),
        ("ph,PH\n1,2\n3,5\n", {"target": "Ph"}, "could be 'ph', 'PH'"),
        (TEXT, {"target": "sex", "drop": ["Sex"]}, "under both target and drop"),
    ],
)
def test_mistakes_are_explained(load, text, settings, message):
    with pytest.raises(InputError, match=message):
        load(text, **settings)
