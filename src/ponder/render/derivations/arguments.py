"""What there is to say about the steps that rest on other steps."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ponder.core.derivations import Step
from ponder.core.derivations.formulas import add, apply, divide, use
from ponder.core.documents.labels import counted
from ponder.core.expressions import names_in, show
from ponder.core.model import Spec
from ponder.inference.relevance import ancestry
from ponder.render.derivations.formulas import Quotient, shortened, show_claim, spell, vector
from ponder.render.derivations.words import in_full, named, question_of
from ponder.render.narration import Narration
from ponder.render.numbers import show_number

_LONGEST_FORM = 200
_MOST_FACTORS = 5


def _ignore_by_graph(step: Step, spec: Spec) -> Narration:
    question, other = question_of(step), step.witness["variables"]
    causes = ancestry(spec, question.premise, names_in(*question.targets))
    known, border, fringe = (step.shown[group] for group in ("known", "border", "fringe"))
    idle, screened = [n for n in other if n not in causes], [n for n in other if n in causes]
    findings = step.witness["findings"]
    once = f"once {named(border)} {'is' if len(border) == 1 else 'are'} known" if border else "in any case"
    lines: list[Any] = [
        known and f"Known: {named(known)}.",
        fringe and f"Fringe, the unknowns that bear on the conclusion: {named(fringe)}.",
        idle and f"Other: {named(idle)}. Nothing asked or given depends on these, so they sum to 1.",
        screened and f"Cut off: {named(screened)}. No path leads from these to the conclusion {once}.",
        findings and f"Dropped: {shortened(', '.join(findings), 300)}. Given the rest, this has no bearing.",
    ]
    detail = in_full(Known=known, Fringe=fringe, Other=idle, **{"Cut off": screened})
    return Narration("Ignore what is irrelevant", "\n".join(filter(None, lines)), detail=detail)


def _ignore_by_numbers(step: Step, spec: Spec) -> Narration:
    findings = " and ".join(step.witness["findings"])
    text = f"The model's numbers give exactly the same answer with and without {findings}: it is independent."
    return Narration("Ignore what is irrelevant", text)


def _normalised(step: Step, title: str, text: str, form: str) -> Narration:
    """`form` is what a distribution is proportional to."""
    terms, values = step.shown["terms"], [used.value for used in step.uses]
    products = [apply(term, values) for term in terms]
    total = apply(add(*terms), values)
    shares = vector(show_number(apply(divide(use(0), use(1)), [product, total])) for product in products)
    factors = [spell(term, list(map(show_number, values))) for term in terms]
    forms = dict.fromkeys((vector(factors), vector(map(show_number, products))))
    sums = " = ".join([*(f"α {each}" for each in forms if len(each) < _LONGEST_FORM), shares])
    rivals = shortened(vector(step.witness["rivals"]), _LONGEST_FORM)
    text = f"{text} The constant α makes the shares of {rivals} add up to 1:\n{sums}"
    if isinstance(step.value, Mapping):
        return Narration(title, text, [f"α {form}"])
    assert step.formula is not None and not isinstance(step.formula, Mapping)
    wanted, claims = step.formula.operands[0], [show_claim(used.claim) for used in step.uses]
    symbols = spell(wanted, claims)
    lines = [f"α ({symbols})" if " + " in symbols else f"α {symbols}"] if len(symbols) < _LONGEST_FORM else []
    whole = " + ".join(map(show_number, products)) if len(products) < 7 else show_number(total)
    return Narration(title, text, [*lines, Quotient(show_number(apply(wanted, values)), whole)])


def _chance(step: Step, evidence: list[str], asked: list[str], *given: str) -> str:
    """`P(asked | given)`, with what is in the premise besides the evidence."""
    premise = question_of(step).premise
    rest = premise._replace(findings=tuple(f for f in premise.findings if str(f) not in evidence))
    right = shortened(", ".join(filter(None, (*given, str(rest)))))
    return f"P({shortened(', '.join(asked))}{' | ' * bool(right)}{right})"


def _normalise(step: Step, spec: Spec) -> Narration:
    text = "By the ratio rule, each rival weighs its probability together with the evidence."
    evidence, asked = step.witness["evidence"], list(map(show, question_of(step).targets))
    return _normalised(step, "Normalise", text, _chance(step, evidence, asked + evidence))


def _bayes_normalise(step: Step, spec: Spec) -> Narration:
    groups, asked = step.witness["evidence"], list(map(show, question_of(step).targets))
    text = "Turn the question round: weigh each rival's prior by the chance that it gives the evidence."
    if len(groups) > 1:
        text += " Under each rival the findings are independent, so their chances multiply."
    evidence = [finding for group in groups for finding in group]
    factors = [
        _chance(step, evidence, asked),
        *(_chance(step, evidence, g, *asked) for g in groups[:_MOST_FACTORS]),
    ]
    form = " × ".join(factors + ["…"] * (len(groups) > _MOST_FACTORS))
    return _normalised(step, "Naive Bayes" if len(groups) > 1 else "Bayes' rule, normalised", text, form)


def _bayes(step: Step, spec: Spec) -> Narration:
    text = "Turn the question round: the likelihood times the prior, over the probability of the evidence."
    return Narration("Bayes' rule", text)


def _ratio(step: Step, spec: Spec) -> Narration:
    return Narration(
        "Ratio rule", "The share of the premise's probability in which the conclusion holds too."
    )


def _cases(step: Step, spec: Spec) -> Narration:
    cases, impossible = step.witness["cases"], step.witness["impossible"]
    text = f"Exactly one of {counted(len(cases), 'case')} holds: {shortened('; '.join(cases), 300)}."
    text += " Weigh the answer in each by its probability."
    if impossible:
        text += f" The premise rules out {shortened('; '.join(impossible), 300)}."
    return Narration("Cases", text)


def _chain(step: Step, spec: Spec) -> Narration:
    if step.shown["independent"] and len(step.uses) > 1:
        return Narration("Product rule", "The parts are independent, so their probabilities multiply.")
    text = "Take the parts in turn, each given those before it that bear on it."
    return Narration("Product rule" if len(step.uses) < 3 else "Chain rule", text)


def _complement(step: Step, spec: Spec) -> Narration:
    return Narration("Complement", "A proposition and its opposite add up to 1.")


def _inclusion_exclusion(step: Step, spec: Spec) -> Narration:
    return Narration(
        "Inclusion-exclusion", "Add up the parts, and correct for the worlds that are counted again."
    )


def _linearity(step: Step, spec: Spec) -> Narration:
    return Narration(
        "Linearity", "The mean of a sum is the sum of the means, whether or not they are independent."
    )


NARRATORS = {
    "ignore.graph": _ignore_by_graph,
    "ignore.numbers": _ignore_by_numbers,
    "ratio.rule": _ratio,
    "ratio.normalise": _normalise,
    "bayes.rule": _bayes,
    "bayes.normalise": _bayes_normalise,
    "cases.total": _cases,
    "rules.chain": _chain,
    "rules.complement": _complement,
    "rules.inclusion-exclusion": _inclusion_exclusion,
    "rules.linearity": _linearity,
}
