import re
from collections import Counter
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
import shapely.affinity
from hypothesis import given, settings
from hypothesis import strategies as st

from ponder import study
from ponder.api import ponds
from ponder.errors import DataError, PonderError
from ponder.study.design.ponds import PAIRS
from ponder.study.design.settings import read_settings, template

T_ROCK = "POLYGON ((4 0, 8 0, 8 8, 12 8, 12 12, 0 12, 0 8, 4 8, 4 0))"


def test_the_ponds_are_in_the_papers_numbers(standard):
    assert Counter(pond.category for pond in standard.ponds) == {
        "none": 6,
        "single": 6,
        "double": 7,
        "non50": 5,
        "catch": 2,
    }
    assert [pond.category for pond in standard.ponds if pond.rock.holes] == [
        "single",
        "double",
        "double",
        "non50",
    ]
    assert len({pond.shape for pond in standard.ponds}) == 26


def test_each_file_has_its_categorys_mirrors_and_norm(standard):
    for pond in standard.rated_ponds:
        rock = shapely.from_wkt((standard.folder / "ponds" / f"{pond.name}.wkt").read_text())
        assert rock.is_valid
        misses = [
            rock.symmetric_difference(shapely.affinity.scale(rock, *flip)).area / rock.area
            for flip in ((-1, 1), (1, -1))
        ]
        assert all(miss < 1e-12 or miss > 0.25 for miss in misses), "a mirror is exact, or plainly absent"
        assert sum(miss < 1e-12 for miss in misses) == {"single": 1, "double": 2}.get(pond.category, 0)
        away = abs(ponds.answer(pond.rock, exact=True) - Fraction(1, 2))
        assert away > 0.1 if pond.category == "non50" else away < 1e-4


def test_conversion_to_the_canonical_question_agrees_with_the_geometry(standard):
    assert len(set(PAIRS)) == 8
    for pond in standard.rated_ponds[-5:]:
        for pair in PAIRS:
            assert pond.answer(pair) == pytest.approx(ponds.answer(pond.rock, pair.conclusion, pair.premise))


def test_the_contact_sheet_shows_every_pond_and_keeps_the_title_text(folder, run_ponder):
    (folder / "study.toml").write_text('title = "<b>&"')
    (folder / "ponds/Single-my-T.WKT").write_bytes(T_ROCK.lower().encode("utf-16"))
    assert "single-my-t" in run_ponder("study", "check", folder).out
    sheet = ElementTree.parse(folder / "contact-sheet.svg")
    assert len(sheet.findall("{*}image")) == 27
    assert sheet.find("{*}text").text == "<b>&"


def test_new_overwrites_nothing(folder, run_ponder):
    (folder / "study.toml").write_text("title = 'mine'")
    assert run_ponder("study", "new", folder).status == 2
    assert (folder / "study.toml").read_text() == "title = 'mine'"


@pytest.mark.parametrize(
    ("name", "wkt", "message"),
    [
        ("none-7", T_ROCK, "one mirror .* single, not none"),
        ("double-8", T_ROCK, "single, not double"),
        ("non50-6", "POLYGON ((0 0, 3 0, 3 1, 0 1, 0 0))", "double, not non50"),
        ("single-7", "POLYGON ((0 0, 1 0, 0 1, 0 0))", "33.33, so its category is non50"),
        ("none-7", "POLYGON ((0 0, 1 0, 0 1, 0 0))", "non50, not none"),
        ("triple-1", T_ROCK, "CATEGORY-K"),
        ("none-7", "POLYGON ((0 0, 1", ""),
    ],
)
def test_a_pond_in_the_wrong_category_is_named(folder, name, wkt, message):
    (folder / "ponds" / f"{name}.wkt").write_text(wkt)
    with pytest.raises(PonderError, match=f"{name}.wkt.*{message}"):
        study.load(folder)


def test_a_pond_in_another_format_is_not_passed_over(folder):
    for name in ("notes.txt", "single-1.svg"):
        (folder / "ponds" / name).touch()
    assert len(study.load(folder).ponds) == 26
    (folder / "ponds/single-7.wkt.txt").write_text(T_ROCK)
    with pytest.raises(DataError, match=r"save it as single-7\.wkt"):
        study.load(folder)


def test_rounded_map_coordinates_keep_their_mirrors(folder):
    angles = np.arange(7) * 2 * np.pi / 7
    corners = np.column_stack([np.sin(angles), np.cos(angles)]) * 30 + (512345.678, 4123456.789)
    (folder / "ponds/single-7.wkt").write_text(shapely.to_wkt(shapely.Polygon(corners), rounding_precision=3))
    assert study.load(folder).pond_as_shown("single-7").mirrors == 1


def test_a_shape_is_the_rock_and_not_its_spelling(folder, standard):
    (folder / "ponds/single-1.wkt").write_text(T_ROCK.replace("8 0", "8.0 0.00"))
    assert study.load(folder).pond_as_shown("single-1").shape == standard.pond_as_shown("single-1").shape


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[design]\nshufle = true", "no setting design.shufle; did you mean shuffle"),
        ("[design]\nshuffle = 1", "design.shuffle must be true or false"),
        ("[design]\ntolerance = nan", "design.tolerance must be at least 0"),
        ("design = 3", "design must be a table"),
        ("version = 2", "reads version 1"),
        ("title = ", "Invalid value"),
        ("x = " + "[" * 5000, "nested too deeply"),
        ("[texts]\npremise = 'Blue is north.'", "must contain {direction}"),
        ("[recruitment]\ncompletion_url = 'javascript:alert(1)'", "web address"),
        ("[[comprehension]]\nquestion = 'Q'", "needs question, options, answer"),
        ("[[comprehension]]\nquestion = 'Q'\noptions = ['a']\nanswer = 'b'", "one of its options"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(DataError, match=f"study.toml.*{re.escape(message)}"):
        study.load(tmp_path)


@settings(max_examples=100)
@given(st.integers(0, len(template())), st.integers(0, 30), st.text("[]={}\"'\n.,1ae", max_size=6))
def test_damaged_settings_are_read_whole_or_refused(tmp_path_factory, start, length, inserted):
    path = tmp_path_factory.getbasetemp() / "damaged.toml"
    path.write_text(template()[:start] + inserted + template()[start + length :], encoding="utf-8")
    try:
        read = read_settings(path)
    except DataError as error:
        assert "damaged.toml" in str(error)
    else:
        assert read["directions"].keys() == {"north", "east", "south", "west"}
