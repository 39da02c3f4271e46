"""Cases as R, Netica, Weka, Spark and Excel save them."""

import pandas
import pytest

import ponder

GARDEN = ponder.parse("""
Soil ~ choice({"heavy clay": 0.5, sand: 0.25, "_0_2]": 0.25})
Frost ~ choice({yes: 0.2, no: 0.8})
Wilt ~ chance({"heavy clay": 0.7, sand: 0.1, "_0_2]": 0.3}[Soil])
""")
CASES = pandas.DataFrame({"Frost": ["no", None, "yes"], "Soil": ["heavy clay", "sand", None]})


def scores(path):
    return GARDEN.score(path, "P(Wilt)")["P(Wilt)"]


@pytest.mark.parametrize(
    "text",
    [
        '// ~->[CASE-1]->~\n\nIDnum  Soil  Frost\n1   "heavy clay"  yes \n 2      sand  *\n',
        '"Soil"\t"Frost"\n"a"\t"heavy clay"\tNA\n"b"\t"sand"\t"no"\n',
        '"Soil" "Frost"\n"1" "heavy clay" NA\n"2" "sand" "no"\n',
        "Soil\tFrost\n1\theavy clay\tNA\n2\tsand\tno\n",
        "Soil,Frost\n'heavy clay',yes\nsand,?\n",
    ],
)
def test_text_files(text, tmp_path):
    (tmp_path / "cases.txt").write_text(text)
    assert scores(tmp_path / "cases.txt") == pytest.approx([0.7, 0.1])


@pytest.mark.parametrize(
    "text", ["Depth,Soil\n1,5,sand\n2,5,sand\n", "// ~->[CASE-1]->~\nIDnum Soil\n1 sand\n2 heavy clay\n"]
)
def test_an_extra_cell_is_reported(text, tmp_path):
    (tmp_path / "cases.csv").write_text(text)
    with pytest.raises(ponder.DataError, match="3 cells"):
        scores(tmp_path / "cases.csv")


def test_the_states_that_bnlearn_changed():
    assert scores({"Soil": ["(0,2]"]}) == pytest.approx([0.3])


def test_a_parquet_folder(tmp_path):
    for row, number in enumerate((1, 2, 10)):
        CASES[row : row + 1].to_parquet(tmp_path / f"part.{number}.parquet", index=False)
    (tmp_path / "_SUCCESS").touch()
    assert scores(tmp_path) == pytest.approx([0.7, 0.1, 0.45])
    CASES[:2].to_parquet(tmp_path / "by_soil", partition_cols=["Soil"])
    assert scores(tmp_path / "by_soil") == pytest.approx([0.7, 0.1])


def test_a_workbook(tmp_path):
    def save(*sheets):
        with pandas.ExcelWriter(tmp_path / "cases.xlsx") as book:
            pandas.DataFrame({"About": ["a survey"]}).to_excel(book, sheet_name="Notes")
            for sheet in sheets:
                CASES.to_excel(book, sheet_name=sheet, startrow=2, index=False)
        return tmp_path / "cases.xlsx"

    assert scores(save("May")) == pytest.approx([0.7, 0.1, 0.45])
    with pytest.raises(ponder.DataError, match="sheets May, June"):
        scores(save("May", "June"))
    (tmp_path / "cases.xlsx").write_text("Soil\nsand\n")
    with pytest.raises(ponder.DataError, match="as a workbook"):
        scores(tmp_path / "cases.xlsx")
