"""The document model, and what each writer makes of it."""

import math
import random
import re
import shutil
import subprocess
from fractions import Fraction

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import ponder
from ponder.core.derivations.narration import arithmetic
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Details, Document, Equation, Figure, Grid, Heading, NumberedStep
from ponder.core.documents.labels import number_text
from ponder.core.documents.pictures import document, element, text
from ponder.render import FORMATS, write
from ponder.render.reports import figure
from ponder.render.writers.html import HtmlNotation, fragment
from ponder.render.writers.latex import LATEX
from tests.conftest import missing
from tests.toolbox.helpers import Page

K, X = m.Symbol("k"), m.Symbol("x")
SAMPLES = [
    (m.Ratio(4, 52) * m.Ratio(3, 51), "4/52 × 3/51", r"\tfrac{4}{52} \times \tfrac{3}{51}"),
    (1 - m.Ratio(5, 6) ** 12, "1 − (5/6)^12", r"1 - \left(\tfrac{5}{6}\right)^{12}"),
    (m.Factorial(13 - K) / m.Factorial(13), "(13 − k)! / 13!", r"\frac{(13 - k)!}{13!}"),
    (m.BinomialCoefficient(52, K), "C(52, k)", r"\binom{52}{k}"),
    (m.Root(X**2 + 64), "√(x² + 64)", r"\sqrt{x^{2} + 64}"),
    (m.Summation(K**3, K, 0, 13), "Σ k³ for k in 0..13", r"\sum_{k = 0}^{13} k^{3}"),
    (m.Summation(m.Symbol("p", K), K, sign="Π"), "Π p[k] for each k", r"\prod_{k}^{} {p}_{k}"),
    (m.Integral(X, X, 0, m.INFINITY), "∫_0^∞ x dx", r"\int_{0}^{\infty} \thinspace x\thinspace dx"),
    (m.Evaluation(X**2, 0, 1 - K), "[x²]_0^(1 − k)", r"[x^{2}]_{0}^{1 - k}"),
    (m.Application("", [X], "||"), "|x|", "|x|"),
    (m.Words("all") / 2, "all / 2", r"\frac{\text{all}\allowbreak}{2}"),
    (
        m.Piecewise([(0, m.Relation(X, "<", 1)), (X, m.Relation(X, "≥", 1))]),
        "{0 if x < 1; x if x ≥ 1}",
        r"\begin{cases}{0} & \text{if } x < 1 \\ {x} & \text{if } x \geq 1\end{cases}",
    ),
    (m.Application("Φ", [m.Numeral("-1.3")]), "Φ(-1.3)", r"\Phi(-1.3)"),
    (m.Multiplication([1, m.DOTS, K]), "1 × … × k", r"1 \times \dots \times k"),
    (m.Relation(X, "≈", m.Numeral("1.5e-09")), "x ≈ 1.5e-09", r"x \approx 1.5 \times 10^{-9}"),
    (
        m.Claim(m.Phrase("θ >= 1"), m.Phrase("rain")),
        "P(θ >= 1 | rain)",
        r"{P(\theta \geq 1 \mid \text{rain})}",
    ),
]
AWKWARD = [
    *" \t\n\\{}$%&#^_~`\"'<>|*[]()!-+=.:@1aé中θжїά\x1b",
    "www.",
    "12. ",
    " ^ 2",
    r"\end{document}",
    "<b>",
]
texts = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=8).map("".join)


@pytest.mark.parametrize(("formula", "plain", "latex"), SAMPLES)
def test_each_form_has_its_notation(formula, plain, latex):
    assert str(formula) == plain
    assert LATEX.set(formula).replace(" ", "") == latex.replace(" ", "")


def combined(operands):
    """Pairs of a formula and its value, worked out apart from any notation."""
    pairs = st.tuples(operands, operands)
    return st.one_of(
        pairs.map(lambda p: (p[0][0] + p[1][0], p[0][1] + p[1][1])),
        pairs.map(lambda p: (p[0][0] - p[1][0], p[0][1] - p[1][1])),
        pairs.map(lambda p: (p[0][0] * p[1][0], p[0][1] * p[1][1])),
        pairs.filter(lambda p: p[1][1]).map(lambda p: (p[0][0] / p[1][0], p[0][1] / p[1][1])),
        st.tuples(operands, st.integers(2, 4)).map(lambda p: (p[0][0] ** p[1], p[0][1] ** p[1])),
        operands.map(lambda each: (m.Negation(each[0]), -each[1])),
        operands.map(lambda each: (m.Addition([each[0]]), each[1])),
    )


numbers = st.one_of(
    st.integers(-9, 9).map(lambda n: (m.Numeral(str(n)), Fraction(n))),
    st.tuples(st.integers(-9, 9), st.integers(2, 9)).map(lambda p: (m.Ratio(*p), Fraction(*p))),
)


def read(notation):
    """The value of a formula by Python's rules of precedence."""
    for command in ("left", "right", "allowbreak"):
        notation = notation.replace("\\" + command, "")
    notation = notation.replace(r"\times", "*")
    while stacked := re.search(r"\\t?frac\{([^{}]*)\}\{([^{}]*)\}|\^\{(\d)\}", notation):
        line = f"^{stacked[3]}" if stacked[3] else f"(({stacked[1]})/({stacked[2]}))"
        notation = notation.replace(stacked[0], line)
    python = notation.translate(str.maketrans({"×": "*", "−": "-", "^": "**", "²": "**2", "³": "**3"}))
    return eval(re.sub(r"\d+", r"Fraction(\g<0>)", python))


@given(st.recursive(numbers, combined, max_leaves=7))
def test_brackets_keep_the_value_in_every_notation(pair):
    formula, value = pair
    assert read(str(formula)) == value
    assert read(LATEX.set(formula)) == value
    assert read(Page(HtmlNotation().set(formula)).text) == value


def test_an_expression_of_the_model_becomes_mathematics():
    model = ponder.parse("x ~ uniform(0, 1)\ny ~ uniform(0, 1)")
    (target,) = model.question("E(sqrt(x) * exp(-y) / (x + y)^2 + (x if x > y else y))").targets
    assert str(arithmetic(target)) == "√x × exp(−y) / (x + y)² + (x if x > y else y)"


def every_block(words):
    claim = m.Claim(m.Phrase(words), m.Symbol(words, K))
    equation = Equation(claim, [("=", claim / m.Application(words, [1])), ("≈", m.Numeral("0.5"))], words)
    inner = [words, (words, K**2, words), Grid([words, claim], [[words, words], [words]]), Details([words])]
    picture = Figure(lambda: document(40, 40, element("circle", r=9), text(words, 5, 30)))
    brief = NumberedStep(2, words, [], Equation(claim, equation.lines[1:], words))
    step = NumberedStep(1, words, [*inner, picture], equation, [brief])
    return Document(claim, [Heading(words), *inner, equation, step], detail=True)


@given(texts)
def test_any_text_makes_no_markup(words):
    assume(words.strip())
    parser = MarkdownIt("commonmark").enable("table")
    for rendered in (fragment, lambda each: parser.render(write(each, "markdown"))):
        assert Page(rendered(every_block(words))).tags == Page(rendered(every_block("word"))).tags
    if words.isprintable():
        assert Page(parser.render(write(Document("", [words]), "markdown"))).text.strip() == words.strip()
    assert write(every_block(words)).replace("\n", "").isprintable()


def test_latex_compiles_any_text_and_every_form(tmp_path):
    pdflatex, rng = shutil.which("pdflatex") or missing("pdflatex is not installed"), random.Random(0)
    words = ["".join(rng.choices(AWKWARD, k=rng.randint(1, 8))) for _ in range(60)] + AWKWARD
    blocks = [block for each in words for block in every_block(each).blocks]
    blocks += [Equation(K, [("=", formula)]) for formula, *_ in SAMPLES]
    blocks += [*ponder.load("asia").diagnose("lung", "xray, dysp").outline().blocks, m.Ratio(7**900, 3)]
    (tmp_path / "all.tex").write_text(write(Document("All", blocks, detail=True), "latex"), "ascii")
    run = subprocess.run([pdflatex, "-halt-on-error", "all"], cwd=tmp_path, capture_output=True, input=b"")
    assert run.returncode == 0, run.stdout[-1000:]
    assert b"Missing character" not in (tmp_path / "all.log").read_bytes()


def test_latex_has_greek_and_cyrillic_letters():
    assert "U+" not in write(Document("λόγος Σ", ["Жёлтый щенок, їжак", m.Phrase("ёж = ω")]), "latex")


def test_only_formats_with_pictures_draw_them():
    square = document(10, 20, element("rect", width=10, height=20, fill="#ff0000"))
    assert square in write(Document("", [Figure(lambda: square)]), "html")
    painted = " ".join(write(Document("", [Figure(lambda: square)]), "latex").split())
    assert "1.00 0.00 0.00 rg 0.0 0.0 m 10.0 0.0 l 10.0 20.0 l 0.0 20.0 l h f*" in painted
    for format in ("text", "markdown"):
        assert write(Document("", ["words", Figure(pytest.fail)]), format) == "words\n"


def test_details_are_written_on_request():
    for format in FORMATS.keys() - {"html"}:
        shown = ["more" in write(Document("", [Details(["more"])], detail=d), format) for d in (False, True)]
        assert shown == [False, True]


def test_markdown_stacks_only_formulas_without_words():
    blocks = [K / 2, m.Claim(m.Phrase("rain")) / 2, m.Ratio(12, 51)]
    assert write(Document("", blocks), "markdown").split("\n\n") == [
        r"$\frac{k}{2}$",
        "P(rain) / 2",
        "12/51\n",
    ]


def test_columns_line_up():
    grid = Grid(["名前", "p"], [["a", m.Ratio(1, 12)], ["a long remark runs on"]])
    assert write(Document("", [grid])) == "名前  p\n────  ────\na     1/12\na long remark runs on\n"
    assert write(Document("", [Grid(["", "n"], [["a", "100"]], labels=1)])) == "     n\na  100\n"


def test_rounding_never_misleads():
    assert [number_text(x) for x in (1 - 1e-9, 1234567.5, 1e20)] == ["0.999999999", "1234567.5", "1e+20"]
    figures = [figure(x) for x in (0.99999, 1 - 1e-15, 123456.7, 9999.7, -0.0, -math.inf, None)]
    assert figures == ["0.99999", "1", "123457", "9999.7", "0", "-∞", "-"]
