"""Whatever is wrong or unsupported is refused with its node or line; nothing else comes out of a reader."""

import gzip
import random
import re
import tracemalloc

import pytest

from ponder import formats
from ponder.errors import ModelError
from tests.formats.comparing import SAMPLES, edited

FAULTS = {
    "garden.bif": [
        ("(no, low) 0.4, 0.6;", "", "the row of Wet for Rain = no, Hose = low is missing"),
        ("(no, low)", "(no, off)", "line 24.*Rain = no, Hose = off is given twice"),
        ("(no, low)", "(no, slow)", "line 24.*'slow', which is not a state of Hose"),
        ("(no, low)", "(no)", "names 1 states for 2 parents"),
        ("0.4, 0.6;", "0.4, 0.3, 0.3;", "line 24.*has 3 numbers for 2 states"),
        ("0.4, 0.6;", "0,4, 0,6;", "decimals take a point"),
        ("0.2;\n  (no, low) 0.4, 0.6;", "0.2; 0.4\n  (no, low) 0.6;", "line 23.*expected a row of Wet"),
        ("0.4, 0.6;", "0.4, O.6;", "Wet holds 'O.6'"),
        ("0.4, 0.6;", "nan, 0.6;", "Hose = low holds something that is not a finite number"),
        ("0.4, 0.6;", "1.5e-400, 1;", "line 24.*1.5e-400 is too small"),
        ("0.4, 0.6;", "0, 0;", "Hose = low is all zeros"),
        ("0.4, 0.6;", "40, 60;", "Hose = low sums to 100"),
        ("0.5, 0.3, 0.2", "0.5, 0.5", "Hose has 2 numbers, but needs 3"),
        ("Wet | Rain,", "Wet | Rian,", "Rian, a parent of Wet, is not declared.*did you mean Rain"),
        ("probability ( Hose )", "probability ( Rain )", "Rain has two tables"),
        ("variable Hose", "variable Rain", "Rain is declared twice"),
        ("off, low, high", "off, low, low", "Hose"),
        ("( Rain ) {\n  table", "( Rain | Wet ) {\n  default", "cycle"),
        ("  table 0.25, 0.75;", "", "Rain has no table"),
        ("  (yes, off)", "property function max;\n(yes, off)", "Wet has 'property function max'"),
        ("type discrete [ 3 ] { off, low, high }", "type continuous", "Hose is continuous"),
        ("probability ( Hose )", "potential ( Hose )", "line 17.*found 'potential'"),
        ("0.9, 0.1;\n}", "0.9, 0.1;", "the file ends"),
    ],
    "garden.xml": [
        ("<DEFINITION><FOR>Rain", "<GATE/><DEFINITION><FOR>Rain", "<gate>"),
        ("<TABLE>0.25 0.75</TABLE>", "<ENTRY/>", "Rain holds <entry>"),
        ('TYPE="nature"', 'TYPE="gaussian"', "Hose is of the type 'gaussian'"),
        ("<NETWORK>", "<HEADER/><NETWORK>", "UnBBayes"),
        ("</NETWORK>", "</NETWORK><NETWORK/>", "2 networks"),
        ("</VARIABLE>", "</VARIABL>", "line 9.*not well formed"),
        ("0.25 0.75", "0.25 <b/>0.75", "<table> holds <b>"),
        ("<!ELEMENT", '<!ENTITY a "aaaa"><!ENTITY b "&a;&a;"><!ELEMENT', "entity a"),
        ("<!ELEMENT", '<!ENTITY secret SYSTEM "garden.bif"><!ELEMENT', "entity secret"),
        ("<!ELEMENT", f'<!ATTLIST NAME pad CDATA "{"x" * 1000}"><!ELEMENT', "default attributes"),
    ],
    "garden.net": [
        ("node Wet", "continuous node Wet", "Wet is a continuous node"),
        ("node Wet", "function Wet", "Wet is a function node"),
        ("node Wet", "instance Wet : Lawn", "Wet is an instance"),
        ("net {", "class Lawn { } class Garden {", "Garden is a further class"),
        ("data = (0.25 0.75);", "model_data = (Binomial(1, 0.2));", "Rain has an expression"),
        ("(Rain |)", "(Rain Hose)", "not the table of one node"),
        ('states = ("yes" "no"); ID', 'states = ("yes" "no") ID', "line 4"),
        ("(0 1 2.5)", "(0 1)", "levels of Hose"),
    ],
    "clinic.xdsl": [
        ("</nodes>", '<equation id="Age"/></nodes>', "Age is an equation node"),
        ("</nodes>", '<noisyadder id="Sum"/></nodes>', "Sum is a noisy-adder"),
        ("</nodes>", '<truthtable id="Odd"/></nodes>', "Odd is a <truthtable>"),
        (
            "</nodes>",
            '</nodes><dynamic><cpt id="Diet"/></dynamic>',
            "the order of the temporal arcs into Diet",
        ),
        ("<weights>3</weights>", "<expression>Fee^2</expression>", "Money holds <expression>"),
        ("0.5 2", "0.5", "Total needs one weight"),
        ("1 2 0", "1 1 0", "strengths of Pain"),
        ("0.1 0.2 0.7 ", "0.1 0.2 0.9 ", "Pain for Diet = fair sums to 1.2"),
        ("no no yes", "no no maybe", "AtRisk results in 'maybe'"),
        ("<parents>Pain<", "<parents>Fee<", "Fee cannot be a parent of Treat"),
    ],
    "garden.dne": [
        ("probs =", "functable = (yes); functable = (no); probs =", "has functable twice"),
        ("(((0.7", "((0.7", "line 21.*Wet has no partner"),
        ("0.99, 0.01", "@undef, @undef", "Wet has entries that were never filled"),
        ("probs = (0.25, 0.75);", 'equation = "p (Rain) = 0.25";', "Rain has no table"),
        ("kind = NATURE", "kind = DISCONNECTED", "Rain is a disconnected link"),
        ("inputs = (, h);", "delays = ((1), (0));", "Wet has time delays"),
        ("node Wet {", "node Wet (Lawn) {", "class Lawn of Wet is not defined"),
        ("node Wet {", "gate Wet {", "'gate Wet'"),
        ("discrete = TRUE; states = (yes, no);", "discrete = FALSE;", "Rain is continuous"),
        ("states = (yes, no);", "numstates = 999999999;", "Rain has 999,999,999 states"),
        ("visual V1 {", "a {" * 200, "nested"),
    ],
    "garden.dsc": [
        ("(1, 0)", "(0, 0)", "line 13.*given twice"),
        ("(1, 0)", "(2, 0)", "not a state of Rain"),
        ("(0, 0)", "function : max; (0, 0)", "Wet is a 'max' gate"),
        ('[ 2 ] = { "yes", "no" }', "[ 99999999999 ]", "Rain has 99,999,999,999 states"),
    ],
    "numbered.uai": [
        ("2 3 2", "2 3 99999999999", "x2 has 99,999,999,999 states"),
        ("BAYES\n3", "BAYES\n999999999999", "ends before"),
        ("3 0 1 2", "3 0 1 7", "line 5.*x7"),
        ("3 0 1 2", "3 0 1 1", "twice"),
        ("12\n", "11\n", "line 9.*declares 11 numbers, but needs 12"),
        ("0.25 0.75", "-0.25 0.75", r"table 1 \(over x0\).*negative"),
        ("0.5 0.3 0.2", "0.5 0.3", "ends before the end of table 2"),
        ("0.5 0.3 0.2", "0.5 0.3 0.2 2 0.5 0.5", "more after the last table"),
    ],
}


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        pytest.param(name, *fault, id=f"{name}-{fault[2]}")
        for name, faults in FAULTS.items()
        for fault in faults
    ],
)
def test_a_fault_is_named(name, old, new, message):
    with pytest.raises(ModelError, match=re.compile(message, re.S)):
        edited(name, old, new)


@pytest.mark.parametrize(("row", "reason"), [("-0.25, 1.25", "negative"), ("0.7, 0.7", "sums to 1.4")])
def test_trap_13_an_invalid_row_names_its_variable_and_row(row, reason):
    with pytest.raises(ModelError, match=f"row of Wet for Rain = no, Hose = low .*{reason}"):
        edited("garden.bif", "0.4, 0.6", row)


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (b"\x01\x00\xfe\x81\x00\x00\x9d", "model.neta", "save the network from Netica as .dne"),
        (b"net Lawn {\n HEADER = { ID = Lawn; };\n};", "model.dsl", "old DSL"),
        (b"<html><body>Not found</body></html>", "model.bif", "root is <html>"),
        (b"PK\x03\x04\x00\x00\x81", "table.xlsx", "save the sheet as CSV"),
        (gzip.compress(b"network x {}" * 100, mtime=0)[:-20], "model.bif.gz", "damaged"),
    ],
)
def test_other_kinds_of_file(data, name, message):
    with pytest.raises(ModelError, match=message):
        formats.read_bytes(data, name)


def peak_memory_of_refusal(data, message):
    tracemalloc.start()
    try:
        with pytest.raises(ModelError, match=message):
            formats.read_bytes(data)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_gzip_bomb_is_not_unpacked():
    bomb = gzip.compress(b" " * 2**24) * 20
    assert peak_memory_of_refusal(bomb, "unpacks to more than") < 100e6


@pytest.mark.parametrize("parents", [30, 200])
def test_a_huge_implied_table_is_not_built(parents):
    names = [f"p{number}" for number in range(parents)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in [*names, "x"])
    text += f"probability (x | {', '.join(names)}) {{ default 0.5 0.5; }}"
    assert peak_memory_of_refusal(text.encode(), "x (would have|has 200 parents)") < 10e6


JUNK = [
    "",
    "0",
    "-1",
    "1e999",
    "nan",
    "9" * 30,
    "9" * 5000,
    "²",
    "é",
    "@imposs",
    "#9",
    "\n",
    "\0",
    *'"\\(){}[];,|<>/*%=',
]


@pytest.mark.parametrize("path", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
@pytest.mark.filterwarnings("error")
def test_fuzzing_yields_only_model_errors(path):
    rng = random.Random(path.name)
    pieces = re.findall(r"[\w.]+|\s+|.", path.read_text())
    refused = 0
    for _ in range(500):
        changed = list(pieces)
        for _ in range(rng.choice([1, 1, 2, 4])):
            start = rng.randrange(len(changed))
            changed[start : start + rng.choice([0, 1, 1, 1, 5])] = [rng.choice(rng.choice([JUNK, pieces]))]
        try:
            spec = formats.read_bytes("".join(changed).encode(), path.name)
        except ModelError:
            refused += 1
        else:
            assert spec.variables
    assert 100 < refused < 500


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_small_file_reserves_little_memory(pack, tmp_path):
    (tmp_path / "garden").write_bytes(pack((SAMPLES / "garden.bif").read_bytes()))
    tracemalloc.start()
    formats.read(tmp_path / "garden")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2**20
