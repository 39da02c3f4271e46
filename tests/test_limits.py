"""Each limit, tried in a process of its own under a cap on memory and time; and the page that lists them."""

import gzip
import multiprocessing
import os
import re
from fractions import Fraction
from functools import reduce
from pathlib import Path

import pytest

import ponder
from ponder import (
    DataError,
    ModelError,
    NotApplicable,
    PonderError,
    QuestionError,
    TooLarge,
    limits,
    load,
    parse,
)
from ponder.core.model import exactly

resource = pytest.importorskip("resource")

MEMORY, SECONDS = 4 * 2**30, 120
PAGE = Path(__file__).parents[1] / "docs" / "limits.md"
DEEP, ABSURD = 100_000, 10**5000
SQUARES = "x[0] ~ uniform(2..3)\nx[i] := x[i-1] * x[i-1] for i in 1..60"
NEGATIONS = "x[0] ~ chance(0.3)\nx[i] := not x[i-1] for i in 1..3000"
POND = """blue, gold ~ uniform(box((0, 0), (1, 1))); x[0] := blue east of gold
x[i] := x[i-1] and (x[i-1] or blue north of gold) for i in 1..1500"""
GROWTH = (
    "rate[i] ~ normal(0.01, 0.01) for i in 1..60\nx[0] := 1\nx[i] := x[i-1] + x[i-1] * rate[i] for i in 1..60"
)


def coins(count, rest=""):
    return parse(f"x[i] ~ chance(0.3) for i in 1..{count}\n{rest}")


def chain(length):
    return parse(f"x[0] ~ chance(0.3)\nx[i] ~ chance(0.7 if x[i-1] else 0.21) for i in 1..{length}")


def asked(question="lung", **options):
    return load("asia").ask(question, **options)


def nested(inmost):
    return reduce(lambda inner, _: [inner], range(5000), inmost)


def written(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def opened(name, content):
    return load(written(name, content))


def empty_file(name, size):
    with open(name, "wb") as file:
        file.truncate(size)
    return name


def packed(size):
    return gzip.compress(b" " * size)


def with_parents(count):
    names = [f"v{number}" for number in range(count)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}\n" for name in [*names, "child"])
    text += "".join(f"probability ({name}) {{ table 0.5, 0.5; }}\n" for name in names)
    return opened("m.bif", f"{text}probability (child | {', '.join(names)}) {{ default 0.5, 0.5; }}")


def drawing(body):
    return opened("m.svg", f'<svg xmlns="http://www.w3.org/2000/svg">{body}</svg>')


def geojson(corners):
    return opened("m.geojson", '{"type": "Polygon", "coordinates": [[' + "[1,2]," * corners + "[1,2]]]}")


def scored(content):
    return load("asia").score_file(written("cases.csv", content), "out.csv", "lung")


def verdict(model, question):
    return model.ask(question, explain=True).derivation.check().verdict


def reopened(model, name):
    model.save(name)
    return load(name)


# What is tried, the error that it must raise, and words of its message.
REFUSED = {
    "text": (lambda: parse("#" * 50_000_001), TooLarge, "50,000,000"),
    "words": (lambda: parse("a := [" + "1," * 6_000_000 + "]"), TooLarge, "12,000,000 words"),
    "brackets": (lambda: asked("(" * 101 + "lung" + ")" * 101), QuestionError, "100 deep"),
    "negations": (lambda: asked("not " * DEEP + "lung"), QuestionError, "100 deep"),
    "names": (lambda: coins(300_001), TooLarge, "300,000 names"),
    "family": (lambda: coins(10**30), TooLarge, "12,000,000 steps"),
    "loop": (lambda: asked("any(lung for i in 1..10**12)"), TooLarge, "4,000,000 steps"),
    "states": (lambda: parse("x ~ uniform(1..100001)"), ModelError, "100,000 states"),
    "number": (lambda: parse("x ~ chance(1e-999999999)"), ModelError, "digits"),
    "power": (lambda: parse("x ~ uniform(1..6)").ask("E(x ^ 10^9)"), QuestionError, "100,000 bits"),
    "squares": (lambda: parse(SQUARES).ask("x[60] > 5"), QuestionError, "100,000 bits"),
    "sampled squares": (lambda: parse(SQUARES).sample(3), QuestionError, "100,000 bits"),
    "expectation": (lambda: parse("x ~ uniform(1..6)").ask("E(x ^ 999)"), QuestionError, "floating point"),
    "nested evidence": (lambda: asked(given=nested("smoke")), QuestionError, "10 deep"),
    "nested state": (lambda: asked(given={"smoke": nested("yes")}), QuestionError, "too deep"),
    "long state": (lambda: asked(given={"smoke": ABSURD}), QuestionError, "too many digits"),
    "file": (lambda: load(empty_file("m.bif", 2**29 + 1)), ModelError, "512 MB"),
    "gzip": (lambda: opened("m.bif.gz", packed(2**24 + 1)), ModelError, "16 MB"),
    "parents": (lambda: with_parents(32), ModelError, "the limit is 31"),
    "implied cells": (lambda: with_parents(24), ModelError, "20,000,000"),
    "implied states": (lambda: opened("m.uai", "MARKOV 1 2000001 0"), ModelError, "2,000,000"),
    "joint columns": (
        lambda: opened("m.csv", "".join(f"c{n}," for n in range(200)) + "p\n" + "a," * 200 + "1"),
        ModelError,
        "200 columns",
    ),
    "netica blocks": (lambda: opened("m.dne", "bnet n {" + "node a {" * DEEP), ModelError, "100 deep"),
    "saved table": (lambda: coins(20, "y := any(x)").save("m.bif"), ModelError, "too many"),
    "saved text": (lambda: with_parents(19).save("m.prob"), ModelError, "could not be opened again"),
    "outcomes": (lambda: coins(20).posterior([f"x[{n + 1}]" for n in range(20)]), TooLarge, "1,000,000"),
    "absurd outcomes": (lambda: (m := coins(15_000)).posterior(m.variables), TooLarge, "1,000,000"),
    "operation": (lambda: parse("x, y ~ uniform(1..3200)").ask("x * y > 777"), TooLarge, "combinations"),
    "unbounded count": (lambda: parse("x ~ poisson(1e9)").ask("P(x)"), TooLarge, "2,000 values"),
    "exact power": (lambda: parse("x ~ geometric(0.3)").ask("x > 10^9", exact=True), TooLarge, "200,000"),
    "wkt corners": (lambda: opened("m.wkt", "POLYGON((" + "1 2," * 10**7), TooLarge, "500,000 corners"),
    "geojson corners": (lambda: geojson(500_000), TooLarge, "500,000 corners"),
    "geojson values": (lambda: geojson(10**7), TooLarge, "5,000,000 values"),
    "svg corners": (lambda: drawing(f'<path d="M{"1 2 " * 500_001}"/>'), TooLarge, "500,000 corners"),
    "svg groups": (lambda: drawing("<g>" * DEEP + "</g>" * DEEP), TooLarge, "100 deep"),
    "wkt groups": (lambda: opened("m.wkt", "GEOMETRYCOLLECTION(" * DEEP), ModelError, "20 deep"),
    "json nesting": (lambda: opened("m.geojson", "[" * DEEP), ModelError, "too deep"),
    "coordinate": (lambda: opened("m.wkt", "POLYGON((0 0, 1e101 0, 0 1))"), ModelError, "1e100"),
    "worlds": (lambda: coins(16).ask("count(x) > 3", method="enumerate"), NotApplicable, "50,000"),
    "cases": (
        lambda: parse("x ~ uniform(1..1001)\ny ~ chance(x / 2000)").ask("y", method="cases", on="x"),
        NotApplicable,
        "1,000",
    ),
    "samples": (lambda: asked(method="sample-complete", samples=20_000_001), TooLarge, "20,000,000"),
    "absurd samples": (lambda: load("asia").sample(ABSURD), TooLarge, "20,000,000"),
    "sampled cells": (lambda: coins(1000).sample(200_001), TooLarge, "200,000,000"),
    "derivation": (lambda: ponder.check(load("asia"), "[" * DEEP), DataError, "not JSON"),
    "policy": (
        lambda: coins(24, "choose go in {yes, no} knowing x\nmaximize 1 if go and any(x) else 0").decide(),
        TooLarge,
        "20,000,000",
    ),
    "variation": (lambda: load("airport").vary("missed_flight", [ABSURD]), QuestionError, "1e308"),
    "explanations": (lambda: load("asia").most_likely(top=ABSURD), TooLarge, "10,000"),
    "diagnosis": (lambda: parse("x ~ uniform(1..3200)").diagnose("x"), TooLarge, "10,000,000"),
    "csv line": (lambda: scored("smoke\n" + "y" * 4_000_001), DataError, "4,000,000"),
    "csv columns": (lambda: scored(",".join(f"c{n}" for n in range(100_001))), DataError, "100,000"),
    "picture": (lambda: coins(10_001).draw(), TooLarge, "10,000 variables"),
    "ratings": (
        lambda: ponder.study.predict("neglect", load("asia"), "lung", people=ABSURD),
        PonderError,
        "10,000,000",
    ),
}

# What is tried, and what it must give.
ANSWERED = {
    "brackets": (lambda: round(asked("(" * 95 + "lung" + ")" * 95).value, 9), 0.055),
    "findings": (lambda: round(asked(given=["smoke"] * 20_000).value, 9), 0.1),
    "states": (lambda: round(parse("x ~ uniform(1..100000)").ask("x > 25000").value, 9), 0.75),
    "explained definitions": (lambda: verdict(parse(NEGATIONS), "x[3000]"), "proved"),
    "saved definitions": (lambda: round(reopened(parse(NEGATIONS), "m.prob").ask("x[2999]").value, 9), 0.7),
    "drawn definitions": (lambda: "x[3000]" in parse(NEGATIONS).draw().svg, True),
    "doubling pond": (lambda: round(parse(POND).ask("x[1500]", explain=True).value, 9), 0.5),
    "doubling growth": (lambda: abs(parse(GROWTH).ask("E(x[60])", seed=1).value - 1.01**60) < 0.01, True),
    "checked doubling": (lambda: verdict(parse(POND), "x[30]"), "unchecked"),
    "checked expectation": (lambda: verdict(parse("x ~ uniform(1..6)"), "E(x ^ 1000)"), "proved"),
    "long fraction": (lambda: "differs from it by" in str(chain(3000).independent("x[0]", "x[3000]")), True),
    "long value": (
        lambda: f"1{'0' * 5000}: 0.5" in str(parse("x ~ uniform({1, 10})").ask("P(x ^ 5000)")),
        True,
    ),
    "large expectation": (
        lambda: parse("x ~ uniform({0, 10})").ask("E(x ^ 400)", exact=True).as_json()["value"],
        None,
    ),
}


def capped(trials, name, folder, results):
    os.chdir(folder)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    try:
        results.send(globals()[trials][name][0]())
    except PonderError as error:
        results.send(error)


def tried(trials, name, folder):
    """What the trial returns or raises. One that crashes or is stopped sends nothing, which is an error."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "ponder.api.model", "ponder.formats", "ponder.language"])
    ours, theirs = context.Pipe()
    process = context.Process(target=capped, args=(trials, name, folder, theirs), daemon=True)
    with ours:
        with theirs:
            process.start()
        outcome = ours.recv()
    process.join()
    return outcome


@pytest.mark.parametrize("name", REFUSED)
def test_input_past_a_limit_is_refused(name, tmp_path):
    _, kind, words = REFUSED[name]
    error = tried("REFUSED", name, tmp_path)
    assert isinstance(error, kind)
    assert words in error.message


@pytest.mark.parametrize("name", ANSWERED)
def test_large_input_is_answered(name, tmp_path):
    ponder.warm_up()  # or a first compilation would count against the cap
    assert tried("ANSWERED", name, tmp_path) == ANSWERED[name][1]


# The constants behind each section's figures, in the page's order. A module holds the names that follow it.
CONSTANTS = {
    "Writing a model or a question": """
        MAX_TEXT_LENGTH MAX_TOKENS MAX_EXPRESSION_DEPTH MAX_VARIABLES MAX_NAME_LENGTH MAX_STATES
        MAX_DEALT MAX_COPIES
        MAX_MODEL_STEPS MAX_QUESTION_STEPS MAX_NUMBER_BITS MAX_RESULT_BITS MAX_EVIDENCE_DEPTH""",
    "Opening and saving files": """
        MAX_FILE_BYTES ALWAYS_UNPACKED MAX_PACKING_RATIO MAX_PARENTS MAX_IMPLIED_CELLS
        MAX_IMPLIED_STATES MAX_JOINT_COLUMNS MAX_DENOMINATOR_BITS MAX_NETICA_DEPTH MAX_DOCTYPE_DEFAULT
        MAX_TABULATED_CELLS""",
    "Exact answers": """
        DEFAULT_MEMORY_SHARE MAX_COST MAX_CLUSTER_COST MAX_EXACT_COST
        MAX_COUNTING_STEPS MAX_POOL_CASES
        MAX_CIRCUIT_INPUTS MAX_DIAGRAM_STEPS MAX_PLAIN_PRODUCTS MAX_POSITIVE_FINDINGS MAX_OUTCOMES
        MAX_TERM_CELLS
        MAX_FOLD_STEPS MAX_GATE_CELLS MAX_PRECISION MAX_LOG_WEIGHT MAX_FRACTION_BITS MAX_BIT_OPERATIONS
        MAX_SYMBOLS MAX_FORMULA_WORK MAX_FORMULA_CHARACTERS""",
    "Processes without end": """
        MAX_CHAIN_STATES MAX_UNNAMED_VALUES MAX_UNNAMED_ROUNDS MAX_STATE_NAMES MAX_STEP_CELLS
        MAX_CHAIN_WORK""",
    "Continuous variables and ponds": """
        MAX_BLOCK_CASES MAX_QUADRATURE_NODES FARTHEST_LOG BLURRED_LOG MAX_DIRICHLET_SHARES MAX_DENSITY_CASES
        MAX_COUNT_ROWS MAX_EXACT_BITS MAX_HYPERGEOMETRIC_SD MAX_SAMPLED_POPULATION
        MAX_CORNERS MAX_CROSSINGS MAX_COORDINATE MAX_COORDINATE_DENOMINATOR MAX_GROUP_DEPTH
        MAX_COLLECTION_DEPTH MAX_GEOJSON_VALUES MAX_SVG_ELEMENTS MAX_PATH_CHARACTERS MAX_LINES
        MAX_PIECES MAX_FLOAT_PAIRS MAX_FRACTION_PAIRS""",
    "Explaining, sampling and checking": """
        MAX_EXACT_VARIABLES MAX_EXACT_CELLS MAX_WORLDS MAX_CASES MAX_CASE_CORNERS MAX_DEFINITIONS
        MAX_DEFINITION_DEPTH MAX_SOLVED_DRAWS MAX_SAMPLED_OUTCOMES MAX_SAMPLES MAX_SAMPLED_CELLS
        MAX_DERIVATION_CHARACTERS MAX_DERIVATION_STEPS MAX_CHECKED_CELLS MAX_CHECKED_DIMENSIONS
        MAX_EXACTLY_INTEGRATED MAX_CHECKED_COUNTS INTEGRAL_BUDGET MAX_CHECK_SECONDS""",
    "Deciding, scoring and learning": """
        MAX_POLICY_CELLS MAX_POLICY_ROWS MAX_UTILITY_INTEGRALS MAX_TREE_NODES MAX_TREE_DEPTH
        MAX_EXPLANATIONS MAX_DIAGNOSIS_CELLS MAX_COLUMNS MAX_LINE_CHARACTERS MAX_LEARNT_CELLS
        MAX_FEATURE_STATES MAX_GAP_CASES MAX_BELIEF_CELLS MAX_STEPS_AHEAD""",
    "Drawing": "MAX_DRAWN_NODES MAX_DRAWN_LINKS MAX_BARS MAX_PIXELS",
    "The workbench": """
        QUERY_SECONDS MAX_UPLOAD_BYTES MAX_JSON_BYTES MAX_QUESTION_CHARACTERS MAX_FINDINGS
        MAX_REQUESTED_SAMPLES MAX_POND_CORNERS MAX_POND_RINGS MAX_WORKERS MAX_WAITING MAX_HELD_MODELS
        MAX_HELD_BYTES MAX_SHOWN_ROWS MAX_EDITED_CELLS MAX_EDITED_CHARACTERS""",
    "Studies": """
        MAX_SETTINGS_BYTES MAX_PONDS MAX_POND_VERTICES MAX_TRIALS MAX_PEOPLE MAX_SIMULATED_PEOPLE
        MAX_PROCESS_SAMPLES MAX_PREDICTIONS MAX_REQUEST_BYTES MAX_ID_LENGTH PARTICIPANT_RATE
        SIGN_UP_RATE VISITOR_RATE""",
}
UNITS = {"": 1, " MB": 2**20, "%": Fraction(1, 100)}


def constants(names):
    for name in names.split():
        value = getattr(limits, name)
        yield from map(exactly, value if isinstance(value, tuple) else [value])


def figures(section):
    for cell in re.findall(r"^\|[^|]*\|([^|]*)\|[^|]*\|$", section, re.MULTILINE):
        for number, unit in re.findall(r"(−?\d[\d,e]*)( MB|%)?", cell):
            yield Fraction(number.replace(",", "").replace("−", "-")) * UNITS[unit]


def test_the_page_agrees_with_the_constants():
    sections = [section.split("\n", 1) for section in PAGE.read_text(encoding="utf-8").split("\n## ")[1:]]
    listed = {heading: list(figures(text)) for heading, text in sections}
    assert listed == {heading: list(constants(names)) for heading, names in CONSTANTS.items()}
