from fractions import Fraction

import pytest

from ponder import formats
from ponder.errors import ModelError

CLEAN = "sky,wet,p\nsun,true,0.125\nsun,false,0.375\nrain,true,0.45\nrain,false,0.05\n"
CELLS = {
    ("sun", "true"): Fraction(1, 8),
    ("sun", "false"): Fraction(3, 8),
    ("rain", "true"): Fraction(9, 20),
    ("rain", "false"): Fraction(1, 20),
}


def read(text):
    return formats.read_bytes(text.encode(), "table.csv")


def cells(spec):
    law = spec.variables[0].law
    rows = (tuple(v.states[index] for v, index in zip(spec.variables, row)) for row in law.rows)
    return dict(zip(rows, law.fractions))


def weighted(*weights, name="p", delimiter=","):
    rows = [("sky", "wet", name), *((*key, weight) for key, weight in zip(CELLS, weights))]
    return "\n".join(map(delimiter.join, rows))


def each_line(template):
    return "".join(
        template.format(*line.split(","), number=number or "") for number, line in enumerate(CLEAN.split())
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        weighted("12.5%", "37.5 %", "45%", "5%"),
        weighted("12.5", "37.5", "45", "5"),
        weighted("1/8", "3/8", "9/20", "1/20"),
        weighted("1.25E-01", ".375", "0.450", "5e-2"),
        weighted("5", "15", "18", "2", name="n"),
        weighted("0.25", "0.75", "0.9", "0.1", name="Weight"),
        weighted("0,125", "0,375", "0,45", "0,05", delimiter=";"),
        weighted('"0,125"', '"0,375"', '"0,45"', '"0,05"'),
        weighted('"1,250"', '"3,750"', '"4,500"', "500", name="count"),
        weighted("1.250", "3.750", "4.500", "500", name="count", delimiter=";"),
        weighted("1 250", "3\u00a0750", "4'500", "500", delimiter="\t"),
        "Weather, by day\n\n" + CLEAN,
        "Weather,,\nExported,today,\n,,\n" + CLEAN.replace("\nrain", "\n,,\n\nrain"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        CLEAN + "Total,,1\n",
        CLEAN.replace("rain,false", "Rain,FALSE"),
        each_line('"{}","{}","{}"\n'),
        each_line(" {} , {} , {} ,,\n"),
        each_line(",{},{},{}\n"),
        each_line("{number},{},{},{}\n"),
        each_line("{2},{0},{1}\n"),
        each_line("{},{},{},remarks\n"),
        f"```csv\n{CLEAN}```\n",
        "Conditions,,Values\n" + CLEAN.replace(",p", ",probability"),
        CLEAN.replace("sun,false", "sun.,false"),
        "sky \\ wet,true,false\nsun,0.125,0.375\nrain,0.45,0.05",
        "Days\n\nsky\\wet;true;false;Total\nsun;5;15;20\nrain;18;2;20\nTotal;23;17;40",
        "wet =,true,false\nsky=sun,12.5%,37.5%\nsky = rain,45%,5%",
    ],
)
def test_ways_of_writing_one_table(text):
    spec = read(text)
    assert [variable.name for variable in spec.variables] == ["sky", "wet"]
    assert cells(spec) == CELLS


def test_states_that_differ_in_case_stay_apart_when_both_are_needed():
    assert read("genotype,p\nAA,0.25\nAa,0.5\naa,0.25").variables[0].states == ("AA", "Aa", "aa")


def test_a_cross_table_of_numeric_states():
    assert cells(read("a \\ b,1,2\n1,1,2\n2,3,4"))["2", "1"] == Fraction(3, 10)


def test_numeric_states_take_a_decimal_point():
    assert read("dose;p\n0,5;0,25\n2;0,75").variables[0].numbers == (Fraction(1, 2), 2)


def test_a_rounded_table_is_scaled_with_a_notice():
    spec = read("x,p\na,0.333\nb,0.333\nn/a,0.333")
    assert cells(spec) == dict.fromkeys([("a",), ("b",), ("n/a",)], Fraction(1, 3))
    assert "0.999" in spec.notices[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.45", "0.54"), "sum to 1.09"),
        (CLEAN.replace("0.45", "-0.45"), "line 4.*negative"),
        (CLEAN.replace("0.45", "lots"), "line 4.*'lots' is not a number"),
        (CLEAN.replace("0.45", ""), "line 4.*missing"),
        (CLEAN.replace("0.45", "0,45"), "line 4.*4 cells"),
        (CLEAN.replace("rain,false", "rain,true"), r"line 5.*\(rain, true\) is also on line 4"),
        (CLEAN.replace("rain,false", ",false"), "line 5.*under sky is empty"),
        (CLEAN.replace("wet", "sky"), "two columns are named sky"),
        (CLEAN.replace("wet", ""), "column 2 has no name"),
        (CLEAN.partition("\n")[2], "header is missing"),
        (weighted("0", "0", "0", "0"), "every number under p is 0"),
        ("sky,wet,p\n", "no rows"),
        pytest.param(
            "x,weight\n" + "".join(f"s{n},1/{10**15 + n}\n" for n in range(500)),
            "common denominator",
            id="long",
        ),
        ("p\n0.5\n0.5", "only one column"),
        ("sky,wet,dry\nsun,0.125,0.375\nrain,0.45,0.05", "cross table"),
        ("sky,wet,dry\nsun,5,15\nrain,18,2", "name both variables in its corner"),
    ],
)
def test_faults(text, message):
    with pytest.raises(ModelError, match=message):
        read(text)
