import json
import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ponder.api import ponds
from ponder.core.regions import box, difference, polygon, union
from ponder.errors import ModelError, PonderError, TooLarge
from ponder.formats import read_bytes
from tests.ponds.rocks import TWO_SQUARES

RING = difference(box((1, 1), (9, 9)), box((3, 5), (5, 7)))


def rock_of(text, name, **options):
    return read_bytes(text.encode(), name, **options).constants["rock"]


def svg(body, root='width="210mm" height="210mm" viewBox="0 0 10 10"'):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f"<svg {spaces} {root}>{body}</svg>"


SQUARES = '<rect x="1" y="6" width="3" height="3"/><rect x="6" y="1" width="3" height="3"/>'


@pytest.mark.parametrize(
    ("body", "rock"),
    [
        (SQUARES, TWO_SQUARES),
        (f'<g fill="none" stroke="black">{SQUARES}</g>', TWO_SQUARES),
        (f'<g fill="white">{SQUARES}</g>', TWO_SQUARES),
        (f'<rect class="water" width="10" height="10"/><g id="rock">{SQUARES}</g>', TWO_SQUARES),
        (SQUARES.replace("<rect", '<rect fill="#000"', 1), TWO_SQUARES),
        (SQUARES.replace('x="1"', 'fill="red" x="1"').replace('x="6"', 'fill="#F00" x="6"'), TWO_SQUARES),
        (
            SQUARES + '<g style="display:none"><circle r="5"/></g><text>rock</text><path d="M0 0 9 9"/>',
            TWO_SQUARES,
        ),
        ("<style>.water, #x {fill: none}</style>" + SQUARES + '<circle class="a water" r="5"/>', TWO_SQUARES),
        (
            '<defs><rect id="r" width="30" height="30"/></defs><g transform="translate(1,1) scale(0.1)">'
            '<use xlink:href="#r" y="50"/><use href="#r" transform="translate(80) rotate(90)"/></g>',
            TWO_SQUARES,
        ),
        (
            '<symbol id="s" viewBox="0 0 1 1"><path d="M0 0h1v1H0z"/></symbol>'
            '<use href="#s" x="1" y="6" width="3" height="3"/>'
            '<svg x="6" y="1" width="3" height="3" viewBox="0 0 6 6">'
            '<polygon points="0,0 6,0 6,6 0,6"/></svg>',
            TWO_SQUARES,
        ),
        ('<path fill-rule="evenodd" d="M1 1H9V9H1Z M3 3H5V5H3Z"/>', RING),
        ('<path d="m1,1 h8 v8 h-8 z m2,2 v2 h2 v-2 z"/>', RING),
        ('<path d="M1 1H9V9H1Z M3 3H5V5H3Z"/>', box((1, 1), (9, 9))),
        ('<path d="m.1.1.2 0 0 .7z"/>', polygon((0.1, 9.9), (0.3, 9.9), (0.3, 9.2))),
        (
            '<path d="M1 1h1v1zh-1v-1z"/>',
            union(polygon((1, 9), (2, 9), (2, 8)), polygon((1, 9), (0, 9), (0, 10))),
        ),
        (
            f'<clipPath id="c">{SQUARES}</clipPath><rect width="9" height="9" clip-path="url(#c)"/>',
            TWO_SQUARES,
        ),
    ],
)
def test_drawings_are_read_exactly_with_north_up(body, rock):
    assert rock_of(svg(body), "pond.svg") == rock


@pytest.mark.parametrize(
    ("body", "area"),
    [
        ('<circle cx="4.3" cy="5.1" r="2"/>', 4 * math.pi),
        ('<ellipse rx="3" ry="1" transform="matrix(0,2,-2,0,5,5)"/>', 12 * math.pi),
        ('<rect x="1" y="1" width="6" height="4" ry="1"/>', 20 + math.pi),
        ('<path d="M1 5Q3 1 5 5Q3 9 1 5"/>', 32 / 3),
        ('<path d="M1 5c0-2 4-2 4 0s-4 2-4 0z"/>', 9.6),
        ('<path d="M1.1 5a2.2 2.2 0 104.4 0a2.2 2.2 0 10-4.4 0"/>', 4.84 * math.pi),
    ],
)
def test_curves_keep_their_mirrors_and_state_their_tolerance(body, area):
    spec = read_bytes(svg(body).encode(), "pond.svg")
    rock = spec.constants["rock"]
    assert rock.area == pytest.approx(area, rel=2e-3)
    assert ponds.classify(rock).category == "double"
    assert any("within" in notice for notice in spec.notices)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "empty"),
        (
            '<path id="tie" d="M0 0 2 2 2 0 0 2z"/>',
            r'<path id="tie">: the outline crosses itself at \(1, 9\)',
        ),
        ('<rect id="flat" width="3"/>', 'flat"> has no area'),
        ('<path d="M0 0 L 1"/>', "too few"),
        ('<path d="M0 0 1 0 1 1 x 0 1"/>', "cannot read its outline"),
        ('<rect width="1,5" height="2"/>', "cannot read width"),
        ('<rect width="1" height="2" transform="rotat(3)"/>', "cannot read the transform"),
        ('<use href="other.svg#a" id="a"/>', "not in the drawing"),
        ('<rect width="1" height="2" mask="url(#m)"/>', "mask"),
        ("<rect", "XML is not well formed"),
    ],
)
def test_bad_drawings_name_the_shape(body, message):
    with pytest.raises(ModelError, match=message):
        rock_of(svg(body), "pond.svg")


BLUE_ROCK = (
    '<rect x="1" y="1" width="8" height="6" fill="#4472C4"/>'
    '<rect x="4" y="4" width="2" height="2" fill="#ED7D31"/>'
)
OUTLINED = (
    '<polygon points="1,1 9,1 1,9" fill="white" stroke="black"/><circle cx="3" cy="3" r="0.2" fill="gold"/>'
)
GARDEN = (
    '<rect width="10" height="10" fill="green"/><rect x="1" y="1" width="8" height="8" fill="lightblue"/>'
    '<g id="slab"><polygon points="2,2 8,2 2,8" fill="grey"/></g>'
)
HOLED = '<rect x="1" y="1" width="8" height="8" fill="gray"/><path fill="#FFF" d="M3 3H5V5H3Z"/>'
FRAMED = f'<rect width="10" height="10"/>{SQUARES}'


@pytest.mark.parametrize(
    ("body", "options", "area"),
    [
        (BLUE_ROCK, {"rock": 1}, 48),
        (BLUE_ROCK, {"rock": "#4472c4", "water": 2}, 44),
        (OUTLINED, {"rock": "white"}, 32),
        (OUTLINED.replace("white", "none"), {"rock": "none"}, 32),
        (GARDEN, {"rock": "slab"}, 18),
        (GARDEN, {"water": [1, 2]}, 18),
        (HOLED, {"water": "white"}, 60),
        (f'<g fill="none" stroke="black">{FRAMED}</g>', {"rock": [2, 3]}, 18),
        (f'<g fill="white" stroke="black">{FRAMED}</g>', {"rock": [2, 3]}, 18),
        (f'<g fill-opacity="0.5">{FRAMED}</g>', {"rock": [2, 3]}, 18),
        (f'<rect width="10" height="10" opacity="0.1"/>{SQUARES}', {"water": 1}, 18),
    ],
    ids=lambda value: str(value)[:20],
)
def test_no_colour_is_taken_for_water(body, options, area):
    with pytest.raises(ModelError, match=r"(?s)unclear what is rock.*1\. <.*2\. <.*--read rock="):
        rock_of(svg(body), "pond.svg")
    assert rock_of(svg(body), "pond.svg", **options).area == area


def test_shapes_are_chosen_from_python_and_the_command_line(tmp_path, run_ponder):
    (path := tmp_path / "pond.svg").write_text(svg(GARDEN))
    assert ponds.load_rock(path, rock=3).area == 18
    assert "2/3" in run_ponder("ask", path, "--read", "water=1", "--read", "water=2", "--exact").out
    for option, message in [
        ("rock=4", "no shape has the number, id or fill '4'"),
        ("rock=boulder", "3. <polygon>, fill grey, area 18"),
        ("margins=All", "no reading option margins"),
        ("rock", "write it like"),
    ]:
        assert message in run_ponder("ask", path, "--read", option).err
    with pytest.raises(ModelError, match="no rock is left"):
        ponds.load_rock(path, rock=3, water=3)


def test_a_loop_too_small_to_see_is_left_out():
    spec = read_bytes(svg('<path d="M1 1H9.001L9 .999V9H1Z"/>').encode(), "pond.svg")
    assert spec.constants["rock"] == box((1, 1), (9, 9))
    assert spec.notices == ("left out of the rock: 1 tiny loop",)


def test_copies_of_copies_and_entities_are_refused():
    with pytest.raises(TooLarge):
        rock_of(svg('<g id="a"><use href="#a"/></g>'), "pond.svg")
    with pytest.raises(ModelError, match="entities"):
        rock_of('<!DOCTYPE svg [<!ENTITY a "b">]>' + svg(SQUARES), "pond.svg")


@given(
    st.lists(
        st.sampled_from(
            [*"MmLlHVCsQtAaZ", "0 0", "1", "2,3", "-1e3", "1 1 0 0 1 2 2", "1e300", "4 1 3 3 0 2"]
        )
    )
)
def test_any_path_gives_a_rock_or_a_clear_error(words):
    try:
        assert rock_of(svg(f'<path d="M0 0 {" ".join(words)}"/>'), "pond.svg").area > 0
    except PonderError as error:
        assert error.message


def feature(kind, coordinates):
    return {"type": "Feature", "properties": {}, "geometry": {"type": kind, "coordinates": coordinates}}


def test_geojson_as_a_map_program_saves_it():
    def square(low, high):
        return [
            [500_000.1 + x, 4_649_776.5 + y, 12.0]
            for x, y in ((low, low), (low, high), (high, high), (high, low), (low, low))
        ]

    features = [
        feature("Polygon", [square(0, 9), square(1, 2)]),
        feature("MultiPolygon", [[square(8, 10)], [square(20, 21)]]),
        feature("Point", [0, 0]),
        {"type": "Feature", "geometry": None},
    ]
    spec = read_bytes(json.dumps({"type": "FeatureCollection", "features": features}).encode(), "map.geojson")
    rock = spec.constants["rock"]
    assert (rock.area, rock.holes, len(rock.parts), rock.bounds[0]) == (84, 1, 2, Fraction("500000.1"))
    assert spec.notices == ("left out, having no area: 1 Point",)
    quoted = feature(" polygon", [[["0", "0"], ["1.5", "0"], [0, 1]]])
    assert rock_of(json.dumps(quoted), "map.geojson") == polygon((0, 0), (1.5, 0), (0, 1))
    assert rock_of("\n".join(map(json.dumps, features)), "map.geojson") == rock


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ('{"type": "Polygon",\n "coordinates": [[[0, 0], }', "line 2"),
        (
            {
                "type": "FeatureCollection",
                "features": [feature("Polygon", [[[0, 0], [2, 2], [2, 0], [0, 2]]])],
            },
            "feature 1: .* crosses",
        ),
        (feature("LineString", [[0, 0], [1, 1]]), "only 1 LineString"),
        (feature("Polygon", [[0, 0], [1, 0], [1, 1]]), "expected a list"),
        (feature("Polygon", [[[0, "a"], [1, 0], [1, 1]]]), "must be a number"),
        (feature("Polygon", [[[0, math.nan], [1, 0], [1, 1]]]), "cannot be NaN"),
        ({"type": "Topology"}, "not GeoJSON"),
        ("[" * 100_000, "nested"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_geojson_says_where(document, message):
    with pytest.raises(ModelError, match=message):
        rock_of(document if isinstance(document, str) else json.dumps(document), "map.geojson")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_well_known_text_copied_from_an_attribute_table(encoding):
    rows = "".join(
        f"{part.wkt}\t{number}\tThe point (north)\r\n" for number, part in enumerate(TWO_SQUARES.parts)
    )
    assert (
        read_bytes(f"wkt_geom\tid\tname\r\n{rows}".encode(encoding), "ponds.wkt").constants["rock"]
        == TWO_SQUARES
    )


@pytest.mark.parametrize("tail", ["POLYGN ((6 6, 9 6, 9 9))", ", 3 3, 4 4))", "(6 6, 9 6, 9 9)"])
def test_a_damaged_second_shape_is_not_passed_over(tail):
    with pytest.raises(ModelError, match="expected POLYGON"):
        rock_of(f"POLYGON ((0 0, 1 0, 1 1))\n{tail}", "ponds.wkt")
