import random
from fractions import Fraction
from itertools import product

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


def read(text, **options):
    return formats.read_bytes(text.encode(), "table.csv", **options)


def cells(spec):
    cpd = spec.variables[0].cpd
    rows = (tuple(v.states[index] for v, index in zip(spec.variables, row)) for row in cpd.rows)
    return dict(zip(rows, cpd.fractions))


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


SMOKERS = {("f", "no"): 80, ("f", "yes"): 20, ("m", "no"): 70, ("m", "yes"): 30}
LONG = "Sex,Smoker,count\n" + "".join(f"{sex},{smoker},{count}\n" for (sex, smoker), count in SMOKERS.items())
SHARES = {row: Fraction(count, 200) for row, count in SMOKERS.items()}


@pytest.mark.parametrize(
    "text",
    [
        LONG + "f,All,100\nm,All,100\nAll,no,150\nAll,yes,50\nAll,All,200",
        LONG + "Total,Total,200",
        LONG + ",,200",
        "Sex \\ Smoker,no,yes,Sum\nf,80,20,100\nm,70,30,100\nSum,150,50,200",
        "Sex \\ Smoker,no,yes,Gesamt\nf,.4,.1,.5\nm,.35,.15,.5\nBeide,.75,.25,1",
        "Smoker =,no,yes,Total\nSex=f,80,20,100\nSex=m,70,30,100\nTotal,150,50,200",
        "Sex,Smoker,percent\nany,any,100\nf,no,40\nf,yes,10\nm,no,35\nm,yes,15",
    ],
)
def test_rows_that_can_only_be_totals_are_left_out(text):
    spec = read(text)
    assert cells(spec) == SHARES and "left out as totals" in spec.notices[0]


@pytest.mark.parametrize(
    ("text", "margins", "line"),
    [
        (LONG + "f,Any,100\nm,Any,100", ["Any"], 6),
        (LONG + "f,Any,100\nm,Any,100\nBoth,Any,200", ["Both", "Any"], 6),
        (LONG + "Insgesamt,,200", ["Insgesamt", ""], 6),
        ("Sex \\ Smoker,no,yes\nBoth,150,50\nf,80,20\nm,70,30", ["Both"], 2),
        ("Sex \\ Smoker,no,yes,Total\nf,80,20,104\nm,70,30,103\nTotal,150,50,207", ["Total"], 4),
    ],
)
def test_rows_that_may_be_totals_are_named(text, margins, line):
    with pytest.raises(ModelError, match=rf"(?s)line {line}: the row .*--read margins={margins[0]}"):
        read(text)
    assert cells(read(text, margins=margins)) == SHARES


@pytest.mark.parametrize("seed", range(40))
def test_margins_of_any_name_never_become_states(seed):
    rng = random.Random(seed)
    sizes = [rng.randint(2, 4) for _ in range(rng.randint(1, 3))]
    counts = {row: rng.randint(1, 999) for row in product(*("abcd"[:size] for size in sizes))}
    summed = rng.sample(range(len(sizes)), rng.randint(1, len(sizes)))
    labels = [[*"abcd"[:size], *[f"z{axis}"] * (axis in summed)] for axis, size in enumerate(sizes)]

    def count(row):
        return sum(n for own, n in counts.items() if all(a == b or b[0] == "z" for a, b in zip(own, row)))

    rows = [",".join([*row, str(count(row))]) for row in product(*labels)][:: rng.choice([1, -1])]
    text = "\n".join([",".join([*"XYZ"[: len(sizes)], "n"]), *rows])
    margins = [f"z{axis}" for axis in summed]
    for told in range(len(margins)):
        with pytest.raises(ModelError, match=f"margins={margins[told]}"):
            read(text, margins=margins[:told])
    assert cells(read(text, margins=margins)) == {
        r: Fraction(n, sum(counts.values())) for r, n in counts.items()
    }


def test_a_state_may_be_called_total(tmp_path, run_ponder):
    (path := tmp_path / "damage.csv").write_text(text := "Damage,count\nnone,10\npartial,5\ntotal,15")
    assert "line 4: the row (total)" in run_ponder("ask", path, "Damage = none").err
    assert "1/3" in run_ponder("ask", path, "Damage = none", "--read", "states=total", "--exact").out
    assert cells(read(text, margins="total"))["none",] == Fraction(2, 3)
    assert cells(read(text.replace("15", "25")))["total",] == Fraction(5, 8)
    assert cells(read("Damage,p\nnone,0.3\npartial,0.2\ntotal,0.5"))["total",] == Fraction(1, 2)
    assert cells(read("Damage \\ Paid,yes,no\nnone,1,4\ntotal,3,2"))["total", "no"] == Fraction(1, 5)
    with pytest.raises(ModelError, match="no row is labelled 'All'"):
        read(text, margins="All")


def test_a_chance_sum_is_no_margin():
    assert len(cells(read("genotype,n\nAA,25\nAB,50\nBB,25"))) == 3
    assert len(cells(read("a,b,n\nx,x,5\nx,y,5\ny,x,5\ny,y,5"))) == 4


@pytest.mark.parametrize("numbers", [(23, 71, 19, 64), (1.82, 1.75, 1.6, 1.71), (30, 20, 25, 24)])
def test_raw_cases_are_no_joint_table(numbers):
    text = "Sex,Smoker,Age\n" + "".join(f"{a},{b},{n}\n" for (a, b), n in zip(SMOKERS, numbers))
    with pytest.raises(ModelError, match=r"(?s)Age may be a variable.*ponder learn.*--read weight=Age"):
        read(text)
    assert cells(read(text, weight="age"))["f", "no"] == pytest.approx(numbers[0] / sum(numbers))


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
