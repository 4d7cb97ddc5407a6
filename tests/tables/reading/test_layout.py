import numpy as np
import pytest

from eigenflow.errors import InputError

BODY = "1.5,10,x\n2.5,30,y\n0.5,20,x\n4.5,25,y\n"


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\n" + BODY,
        "a,b,c,\n" + BODY,
        "'a','b','c'\n" + BODY,
        "a,b,c\n" + BODY.replace("\n", ",\n"),
        "a,b,c\n" + BODY.replace("x\n", "x,\n"),
        "My title\n\na,b,c\n" + BODY,
        "My title,,\n,,\na,b,c\n" + BODY + ",,\nSource: a survey,,\n",
        "Exported by,Ada,today\nRows,4,\n\na,b,c\n" + BODY,
        "# made by a script\n# a,b,c\n" + BODY,
        "Site,Oslo\nOperator,Ada\na,b,c\n" + BODY,
        "a,b,c\n-,-,-\n" + BODY,
        "Size,,Kind\na,b,c\n" + BODY,
        "a,b,c\n(mm),(kg),\n" + BODY,
        "a,b,c\n" + BODY + "9,85,Total\n",
        "a,b,c\n" + BODY + "(4 rows)\n",
        "a,b,c\n" + BODY.replace("0.5", "a,b,c\n0.5"),
        "```csv\na,b,c\n" + BODY + "```\n",
        "sep=;\na;b;c\n" + BODY.replace(",", ";"),
        "a;b;c;;\n" + BODY.replace(",", ";").replace(".", ",").replace("\n", ";;\n") + ";;;;\n",
        "a  b c\n" + BODY.replace(",", "   "),
        "a b c\n" + BODY.replace(",", " ").replace(".", ","),
        "a\tb\tc\n" + BODY.replace(",", "\t").replace("30", "\t30"),
        'a, b, "c"\n' + BODY.replace(",", ", ").replace("x", '"x"'),
        "| a | b | c |\n|---|---|---|\n"
        + "".join(f"| {r.replace(',', ' | ')} |\n" for r in BODY.split()),
    ],
)
def test_the_table_is_found(load, text):
    assert load(text).features.to_dict("list") == {
        "a": [1.5, 2.5, 0.5, 4.5],
        "b": [10, 30, 20, 25],
        "c": ["x", "y", "x", "y"],
    }


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("900,902,904", ["900", "902", "904"]),
        ("1100.5,1098.2,1095.1", ["1100.5", "1098.2", "1095.1"]),
        ("0,1,2", ["0", "1", "2"]),
        ("2019,2020,2021", ["2019", "2020", "2021"]),
        ("fat,850,852", ["fat", "850", "852"]),
        ("900 nm,902 nm,904 nm", ["900 nm", "902 nm", "904 nm"]),
        ("1/22/20,1/23/20,1/24/20", ["1/22/20", "1/23/20", "1/24/20"]),
        ("a,a,", ["a", "a.1", "Unnamed: 2"]),
    ],
)
def test_headers_of_numbers_and_repeats(load, header, names):
    table = load(header + "\n" + "".join(f"0.{i}1,0.{i * i}3,0.{9 - i}7\n" for i in range(8)))
    assert (list(table.features), table.rows) == (names, 8)


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("5.1,3.5,Iris-setosa\n4.9,3.0,Iris-setosa\n6.3,3.3,Iris-virginica\n\n", (3, 3)),
        ("39, State-gov, <=50K\n50, ?, >50K\n38, Private, <=50K\n53, Private, >50K\n", (4, 3)),
        (
            '18.0   8   130.0\t"ford torino"\n15.0   6   ?    \t"buick"\n9.0 4 95.0\t"vw"\n' * 2,
            (6, 4),
        ),
        (" 0.006  18.00   2.31\n 0.027   0.00   7.07\n 0.032  12.50   2.18\n", (3, 3)),
        ("p,x,s\ne,x,y\ne,b,s\np,x,y\n", (4, 3)),
        ("1,,,\n2,3,4,5\n7,1,2,9\n3,4,1,1\n5,5,6,2\n", (5, 4)),
        ("1,2,3\n4,1,6\n2,8,1\n7,3,3\n", (4, 3)),
        ("1,5;2,5\n3,5;0,25\n7,1;4,2\n", (3, 2)),
    ],
)
def test_a_first_row_of_data_is_no_header(load, text, shape):
    table = load(text)
    assert (table.features.shape, table.reading["header"]) == (shape, False)


def test_a_world_bank_export(load):
    top = '"Data Source","World Development Indicators",\n\n"Last Updated Date","2024-06-28",\n\n'
    header = '"Country Name","Country Code","Indicator","2019","2020","2021",\n'
    rows = "".join(f'"Land {i}","L{i}","GDP","{i * 900}.5","","{i * i}.25",\n' for i in range(9))
    table = load("\ufeff" + top + header + rows)
    assert (list(table.features), table.rows) == (["2019", "2021"], 9)


@pytest.mark.parametrize("first", ["", '"",', "Unnamed: 0,"])
def test_row_names_of_r_and_pandas_are_no_feature(load, first):
    table = load(first + 'a,b\n"3",1.5,7\n"8",2.5,4\n"9",0.5,5\n')
    assert (list(table.features), table.row_names.tolist()) == (["a", "b"], ["3", "8", "9"])


def test_a_title_as_wide_as_the_table_is_no_header(load):
    table = load("Sales, 2024\na,b\n" + "1,2\n3,5\n" * 4)
    assert (list(table.features), table.rows) == (["a", "b"], 8)


def test_one_column_with_decimal_commas(load):
    assert load("x\n1,5\n2,25\n3,5\n").features["x"].tolist() == [1.5, 2.25, 3.5]


def test_every_decision_can_be_overridden(load):
    table = load("x:y\n1:2\n3:4\n6:5\n", separator=":", skip_rows=1, header=True)
    assert table.features.to_dict("list") == {"1": [3, 6], "2": [4, 5]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,c\n", "header but no rows"),
        ("<!DOCTYPE html><html>Not found</html>", "web page"),
        ('[{"a": 1, "b": 2}]', "JSON"),
        ("a,b\n" + BODY, "Line 2 has 3 field"),
        ("a,b,c,d\n" + BODY, "Line 2 has 3 field"),
        ("a,b,c\n" + BODY + "\n1,2,x,7\n" + BODY, "Line 7 has 4 field.*3 columns"),
        ("a,b,c\n" + BODY + "1.5,1", "Line 6 has 2 field"),
        ("a,b,c\n" + BODY + '1,2,"x\n' + BODY, "column 'c', the quote before 'x' is not closed"),
    ],
)
def test_broken_files_are_refused_with_the_cause(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_columns_may_be_aligned_with_both_tabs_and_spaces(load):
    rows = ["a\tb  c\td\te  f", "1 2\t3\t4\t5\t6", "7\t8\t9\t1\t2 3", "4\t5\t6\t7\t8   9"]
    table = load("\n".join([*rows, "2\t1\t5\t3\t9 4"]))
    assert table.schema.numeric == tuple("abcdef")
    assert table.features["f"].tolist() == [6, 3, 9, 4]


def spectra(first):
    return "".join(
        f"{first}{i}," + ",".join(f"0.{(i * (j % 6 + 1) + j) % 7 + 2}1" for j in range(8)) + "\n"
        for i in range(12)
    )


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("cm-1,80,79,78,77,76,75,74,73\nnm,900,910,920,930,940,950,960,970\n" + spectra("s"), 8),
        ("a\tb\ty\nc\tc\td\n\t\tclass\n" + "1.5\t2\tp\n2.5\t7\tq\n" * 6, 3),
        ("a\tb\ty\nd\tred blue\td\nmeta\t\tclass\n" + "u\tred\tp\nv\tblue\tq\n" * 6, 2),
        ("7,call,2,call,5,call\n" + "31,P,-4,A,16,P\n-2,A,55,P,3,A\n" * 6, 6),
    ],
)
def test_headers_of_instruments_and_other_programs(load, text, columns):
    table = load(text)
    assert (table.features.shape, table.reading["header"]) == ((12, columns), True)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("roles", ["class\tmeta\tignore\tweight\t\t", "c\tm\ti\tw"])
def test_oranges_roles_set_columns_aside(load, codes, roles, stream):
    rows = "".join(
        f"{'pq'[n % 2]}\t{n % 7}.5\t{n % 5}.5\t{n % 3}.5\t{n % 11}.5\t{n % 13}.5\n"
        for n in range(40)
    )
    text = f"y\ta\tb\tc\td\te\nd\tc\tc\tc\tc\tc\n{roles}\n{rows}"
    table = load(text, target="y", stream=stream)
    assert (table.rows, table.schema.columns) == (40, ("d", "e"))
    assert codes(table)["marked-column"] == ("a", "b", "c")
    assert load(text, target="y", keep="a", stream=stream).schema.columns == ("a", "d", "e")


@pytest.mark.parametrize("level", [1, 1000, 20_000])
@pytest.mark.parametrize("second", [lambda nm: 1240 / nm, lambda nm: 1e7 / nm, lambda nm: nm - 800])
def test_a_second_axis_near_the_values_is_no_row(load, second, level):
    nm = np.arange(800, 840, 2)
    values = np.random.default_rng(0).uniform(0.1, 1, (30, 20)) * level
    rows = [nm, second(nm).round(4), *values.round(3)]
    lines = [f"s{n}," + ",".join(map(str, row)) + "\n" for n, row in enumerate(rows)]
    table = load("".join(lines))
    assert table.schema.columns == tuple(map(str, nm))
    np.testing.assert_array_equal(table.features, values.round(3))


def test_curves_that_all_rise_are_all_rows(load):
    curves = np.outer(np.random.default_rng(0).uniform(1, 2, 30), np.arange(1, 13)).round(3)
    assert load("".join(",".join(map(str, row)) + "\n" for row in curves)).rows == 30


@pytest.mark.parametrize("cells", [["up", "down"], [1.5, 2.5]])
@pytest.mark.parametrize("prefix", ["", "S"])
def test_one_column_beside_unnamed_row_names(load, prefix, cells):
    table = load(",y\n" + "".join(f"{prefix}{n},{cells[n % 2]}\n" for n in range(20)))
    assert (table.rows, table.schema.columns) == (20, ("y",))


def test_the_row_names_of_an_r_matrix_may_repeat(load, codes):
    def text(names):
        return "a b\n" + "".join(f'"g{n % names}" {n}.5 {n * n % 7}\n' for n in range(30))

    table = load(text(10))
    assert (table.schema.columns, table.features["a"][0]) == (("a", "b"), 0.5)
    assert "short-header" in codes(table)
    with pytest.raises(InputError, match="Line 2 has 3"):
        load(text(3))
