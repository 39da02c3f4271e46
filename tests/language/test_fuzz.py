"""Nothing but a `PonderError` with a place and a hint comes out, whatever goes in."""

import random
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from ponder import examples
from ponder.errors import PonderError
from ponder.language import parse_model, parse_premise, parse_question

WORLD = """
cave := grid(2, 2)
pit[c] ~ chance(0.2) for c in cave
a, b ~ chance(1/3)
die ~ uniform(1..4)
sky ~ choice({sun: 0.7, rain: 0.3})
lair ~ uniform(cave)
temp ~ normal(20, 2)
calls ~ poisson(2)
rock := box((0, 0), (2, 1))
blue ~ uniform(rock)
odds := {sun: 0.1, rain: 0.6}
pairs := {(true, 1): 0.5, (false, 1): 0.2}
some := [a, b, die > 2]
card[k] ~ deal(1..5) for k in 1..3
share ~ dirichlet([1, 2])
"""
LEAVES = [
    *("a", "b", "die", "sky", "lair", "temp", "calls", "rock", "blue", "odds", "pairs", "some", "cave"),
    *("pit", "pit[1,2]", "sun", '"rain"', "true", "0", "1", "2", "-1", "0.5", "1e300", "(1,2)", "[]", "{}"),
    *("i", "inf", "pi", "1..3", "50%", "`a`", "card", "card[2]", "share", "share[1]", "z"),
]
FORMS = """
@ and @; @ or @; not @; @ implies @; @ iff @; @ = @; @ != @; @ < @; @ <= @ <= @; @ in @; @ + @;
@ - @ - @; @ * @; @ / @; @ % @; @ ^ @; -@; @ if @ else @; @..@; @[@]; @[@, @]; pit[@]; odds[@]; @.x;
@ east of @; @ toward @ of @; (@, @); [@, @, @]; {@, @}; {@: @}; {@: @, @: @}; {@: @ for i in @};
[@ for i in @ if @]; {@ for i, j in @}; any(@); all(@, @); count(@); sum(@ for i in @); product(@);
min(@); max(@, @); size(@); abs(@); ceil(@); sqrt(@); log(@); exp(@); combinations(@, @); distance(@, @);
grid(@, @); neighbours(@, @); box(@, @); union(@, @); polygon(@, @, @); region(@);
sorted(@); sorted(@)[@]; sorted(card)[@..@]; sorted(card, descending: @)[@]; sin(@); tan(@); acos(@);
P(@); P(a | @); E(@); SD(@); median(@); min(i for i in 1..3 if P(@) > @)
"""
CPDS = """
chance(@); choice(@); choice({x: @, y: @}, normalise: true); uniform(@); uniform(@, @); binomial(@, @);
poisson(@); normal(@, variance: @); gamma(@, scale: @); table(@); table(@, states: @);
conditional(@, given: @, rows: @); free(@); conditional({x, y}, given: [a], rows: {true: @, @: [1, 0]});
noisy_or({@: @}, leak: @); noisy_or(@); @; noisy_max({x, y}, causes: {@: @}); $ if @ else $;
{sun: $, rain: $}[@]; $ if a else @; deal(@); deal(@, @); deal(1..3, copies: @); deal({x: @, y: @});
dirichlet(@); dirichlet([@, @]); dirichlet({x: @, @: 1}); density(@); density(@, 0, 1); density(1, @, @);
density(2 * z, @); weibull(@, @); triangular(@, @, @); student_t(@); hypergeometric(@, @, @);
negative_binomial(@, @)
"""
STATEMENTS = """
z ~ $; z ~ $; z, w ~ $; z[i] ~ $ for i in 1..2; z := @; z[@] := @ for i in @; observe @; maximize @;
z[i], w[i] ~ $ for i in @; z[@] ~ $; P(@) - @;
choose z in @ knowing @; maximize table(given: @, rows: @);
weigh table(given: [a], rows: {true: @, false: @}); z ~ chance(0.5) with levels: @;
z := a with finding: @; describe @ with position: @
"""
QUESTIONS = """
P(@); P(@, @ | @); E(@ | @); density(@); P(a | do(@)); P(a | likelihood(@, @)); @ | @; Var(@ | @); SD(@);
Cov(@, @); Corr(@, die | @); median(@); quantile(die, @); E(@) / P(@) | @; P(@) > @; E(@ | sky, do(@))
"""


def pick(rng, forms):
    return rng.choice(forms.split(";")).strip()


def grown(rng, form, depth):
    def fill(match):
        if match[0] == "$":
            return grown(rng, pick(rng, CPDS) if depth else "chance(0.5)", depth - (depth > 0))
        is_leaf = not depth or rng.random() < 0.6
        return rng.choice(LEAVES) if is_leaf else f"({grown(rng, pick(rng, FORMS), depth - 1)})"

    return re.sub(r"[@$]", fill, form)


def mutated(rng, text):
    pieces = re.findall(r"\w+|\s+|.", text)
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(pieces))
        pieces[place : place + rng.randint(0, 2)] = rng.choices(pieces, k=rng.randint(0, 2))
    return "".join(pieces)


def is_accepted(parse, text, *context):
    try:
        repr(parse(text, *context))
    except PonderError as error:
        assert error.place and error.place.line and error.hint, f"{text!r}: {error}"
        assert len(str(error)) < 2_000
        return False
    except Exception as error:
        raise AssertionError(f"{text.removeprefix(WORLD)!r} raised {error!r}") from error
    return True


def test_well_formed_questions_of_any_type():
    rng, spec = random.Random(1), parse_model(WORLD)
    accepted = sum(
        is_accepted(parse_question, grown(rng, pick(rng, QUESTIONS), 3), spec) for _ in range(6_000)
    )
    assert accepted > 100


def test_well_formed_statements_of_any_type():
    rng = random.Random(2)
    accepted = sum(
        is_accepted(parse_model, WORLD + grown(rng, pick(rng, STATEMENTS), 3)) for _ in range(1_200)
    )
    assert accepted > 30


def test_damaged_examples():
    rng = random.Random(3)
    texts = [examples.path(name).read_text(encoding="utf-8") for name in examples.names()]
    texts = [re.sub(r"#.*", "", text) for text in texts]
    outcomes = {is_accepted(parse_model, mutated(rng, rng.choice(texts))) for _ in range(1_200)}
    assert outcomes == {True, False}


SMALL = parse_model("a ~ chance(0.5)")


@settings(max_examples=300, deadline=None)
@given(st.text(max_size=30) | st.text(alphabet="a1.e-()[]{}\"'`\\:=~,|%# \n", max_size=30))
def test_any_text(text):
    is_accepted(parse_model, text)
    is_accepted(parse_question, text, SMALL)
    is_accepted(parse_premise, text, SMALL)
