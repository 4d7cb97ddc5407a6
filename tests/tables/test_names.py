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


def test_patterns_yield_to_names_in_full(load):
    text = "x_1,X_2,x_y,q1,q2,a*\n1,5,m,lo,hi,1\n2,3,f,hi,lo,2\n4,4,m,lo,lo,4\n"
    ranks = {"q?": ["lo", "hi"]}
    roles = load(text, target="x_y", drop="x_*", keep="x_1", ordinal=ranks, bypass="a*").roles
    assert (roles.drop, list(roles.ordinal), roles.bypass) == (["X_2"], ["q1", "q2"], ["a*"])
    with pytest.raises(InputError, match=r"no column matches 'z\*'"):
        load(text, drop="z*")
