import json
import math
import random
from contextlib import suppress
from html.parser import HTMLParser

import ponder
from ponder.toolbox.registry import METHODS
from tests import oracle

WUMPUS = "P(pit[1,3] | not breeze[1,1], breeze[1,2], breeze[2,1])"
DICE = "P(die[1] > die[2] | die[1] != die[2])"


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.text += text


def dice(sides=6, count=2):
    return ponder.parse(f"die[i] ~ uniform(1..{sides}) for i in 1..{count}")


def proved(model, question, **options):
    answer = model.ask(question, explain=True, exact=True, **options)
    verdict = answer.derivation.check()
    assert verdict.verdict == "proved", verdict
    return answer


def rules(answer):
    return [step.rule.name for step in answer.derivation.steps]


def saved(model, question, **options):
    return json.loads(model.ask(question, explain=True, **options).derivation.render("json"))


def verdict_on(model, document):
    return ponder.check(model, json.dumps(document))


def random_questions(seed):
    """A small model, and its questions whose premises are possible, with their answers by brute force."""
    inventor = oracle.Inventor(seed, size=2 + seed % 4)
    model = ponder.parse(inventor.text)
    questions = [model.question(inventor.question()) for _ in range(2)]
    return model, [(q, truth) for q in questions if (truth := oracle.answer(model.spec, q)) is not None]


def every_answer(model, question, **options):
    """The plain answer, the explained one, and one by each method that applies."""
    yield model.ask(question, **options)
    for method in (None, *METHODS):
        with suppress(ponder.NotApplicable):
            yield model.ask(question, explain=True, method=method, samples=200, seed=0, **options)


def markov(path, count, edges, coupling, field):
    """Spins that are coupled along some edges, each in a field. `coupling` and `field` take a generator."""
    rng = random.Random(0)
    scopes = [f"1 {spin}" for spin in range(count)] + [f"2 {one} {other}" for one, other in edges]
    fields, couplings = [field(rng) for _ in range(count)], [coupling(rng) for _ in edges]
    tables = [f"2 {math.exp(-h)} {math.exp(h)}" for h in fields]
    tables += [f"4 {math.exp(j)} {math.exp(-j)} {math.exp(-j)} {math.exp(j)}" for j in couplings]
    path.write_text("\n".join(["MARKOV", str(count), "2 " * count, str(len(scopes)), *scopes, *tables]))
    return ponder.load(path)


def leaf(claim, value, rule="eliminate.blocks", **fields):
    """A step as it is saved, but for its number."""
    step = {"method": rule.partition(".")[0], "rule": rule, "claim": claim, "value": value}
    return step | {"uses": [], "witness": {}} | fields


def forged(*steps):
    steps = [step | {"step": number} for number, step in enumerate(steps, 1)]
    root = steps[0]
    head = {
        "version": 1,
        "question": root["claim"],
        "value": root["value"],
        "kind": root.get("kind", "exact"),
    }
    return head | {"steps": steps}
