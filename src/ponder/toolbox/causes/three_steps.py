"""How a counterfactual is told: abduction, action and prediction."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from math import prod

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations import narration as tell
from ponder.core.derivations.values import Result
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Equation, Grid, Inline
from ponder.core.expressions import (
    Const,
    Expr,
    Premise,
    Question,
    Value,
    Var,
    World,
    conjoin,
    names_in,
    rewrite,
    show_exactly,
    show_name,
)
from ponder.core.expressions.nodes import Verbatim
from ponder.core.expressions.questions import BasicKind
from ponder.core.expressions.rewriting import expand_definitions, substitute, weighted_terms
from ponder.core.expressions.steps import with_names
from ponder.core.model import Draw, Spec
from ponder.core.numbers.numerals import ATOM, COMPARISON, NOT
from ponder.errors import PonderError
from ponder.inference.causes.twins import Twins
from ponder.toolbox.calculations.answerer import Answerer
from ponder.toolbox.causes.cases import WORKED_KINDS, Cases, cases_of, labels

_MOST_CASES, _MOST_LINES = 16, 8


@dataclass
class ThreeSteps(Rule):
    """P(y supposing x | e) = Σ P(u | e) P(y′ | u, e), where u is the background that x leaves as it was, and
    y′ is y in a world with the same background in which x is set. `asked` is the question for the `answerer`,
    which is that of the twin network. `noise` has what each reading of a definition was solved for."""

    name = "counterfactual.twins"
    twins: Twins
    noise: Mapping[str, str]
    answerer: Answerer
    asked: Question

    def witness(self) -> Witness:
        return {"noise": self.noise}

    @cached_property
    def _copies(self) -> list[str]:
        return [name for name in self.twins.causes if name in self.twins.used]

    @cached_property
    def _known(self) -> World:
        return self.answerer.spec.known_values(self.twins.question.premise.plus(self.asked.premise))

    @cached_property
    def _needed(self) -> set[str]:
        return self.twins.spec().ancestors(names_in(*self.asked.targets), self._known)

    @cached_property
    def _background(self) -> list[str]:
        """The unknowns that the supposed world takes over: their sources of chance, if those are few."""
        twins, model = self.twins, self.twins.model
        read = {*names_in(*self.asked.targets), *(c for name in self._copies for c in twins.causes[name])}
        unknown = [v.name for v in model.visible if v.name in self._needed and v.name not in self._known]
        unknown = [name for name in unknown if model.ancestors([name]).isdisjoint(twins.loose)]
        drawn = [name for name in unknown if name not in model.definitions]
        return drawn if self._are_few(drawn) else [name for name in unknown if name in read]

    def _are_few(self, names: list[str]) -> bool:
        return 0 < prod(len(self.twins.model[name].states) for name in names) <= _MOST_CASES

    @property
    def is_worked(self) -> bool:
        """Whether the narration itself shows all the arithmetic."""
        return self.asked.kind in WORKED_KINDS and (self._are_few(self._background) or bool(self._linear))

    @cached_property
    def _linear(self) -> Expr | None:
        """The quantity whose mean is asked, as a linear formula in the background that has the same mean."""
        spec, means = self.answerer.spec, dict[str, Expr]()
        for name in self._copies:
            match spec[name].cpd:
                case Draw("normal", (mean, _)) if name not in self._known:
                    means[name] = mean
        means |= {name: spec.definitions[name] for name in self._copies if name in spec.definitions}
        body = self._with_settings(expand_definitions(self.asked.targets[0], means, most=_MOST_LINES))
        terms = (term for _, term in weighted_terms(body) if type(term) is not Const)
        is_linear = all(type(term) is Var and term.name not in self._copies for term in terms)
        return body if is_linear and self.asked.kind == "expectation" else None

    def _value(self, question: Question, premise: Premise) -> Result:
        return self.answerer.step(question._replace(premise=premise)).value

    def _with_settings(self, expression: Expr) -> Expr:
        return substitute(expression, {name: Const(value) for name, value in self.twins.set_to.items()})

    def _primed(self, expression: Expr) -> Expr:
        """With no quotes around a name that has a prime."""

        def plain(part: Expr) -> Expr | None:
            if part.operands or (name := "".join(names_in(part))) not in self.twins.originals:
                return None
            shown = show_name(original := self.twins.originals[name]) + name.removeprefix(original)
            text = str(with_names(part, lambda _: "_")).replace("_", shown, 1)
            return Verbatim(text, ATOM if text == shown else NOT if text.startswith("not ") else COMPARISON)

        return rewrite(self._with_settings(expression), plain)

    def narrate(self, step: Step, spec: Spec) -> Narration:
        asked, background = self.asked, self._background
        goal = Question(asked.kind, tuple(map(self._primed, asked.targets)), step.question.premise)
        is_listed = background and self._are_few(background)
        cases = cases_of(self.answerer, background, asked.premise) if is_listed else {}
        blocks = [*self._abduction(goal.premise, cases), *self._action()]
        if step.uses:
            blocks.append(
                "Prediction. Put these into the question, which is then about the background alone."
            )
            return Narration("Counterfactual", *blocks)
        if not cases or asked.kind not in WORKED_KINDS:
            working = [
                tell.claim(goal),
                *([tell.arithmetic(self._linear, self._mean)] if self._linear else []),
            ]
            blocks.append(
                "Prediction. Answer the question in that world, with the background as it was found."
            )
            return Narration("Counterfactual", *blocks, working=working)
        answers = [self._value(asked, asked.premise.assuming(*case)) for case in cases]
        pairs = [(tell.numeral(p), tell.amount(answer)) for p, answer in zip(cases.values(), answers)]
        within = tell.claim(goal._replace(premise=Premise(tuple(map(Var, background))).plus(goal.premise)))
        rows: list[list[Inline]] = [[*labels(case), *pair] for case, pair in zip(cases, pairs)]
        unseen = tell.named([name for name in background if spec[name].unseen])
        return Narration(
            "Counterfactual",
            *blocks,
            "Prediction. Answer the question for each background, and weigh it by its probability.",
            Grid([*map(show_name, background), "probability", within], rows, len(background)),
            unseen
            and f"No data showed {unseen}. Other tables fit them as well, but all give the same total.",
            working=[m.Addition([p * answer for p, answer in pairs])],
        )

    def _mean(self, name: str) -> m.Math:
        if name in self._known:
            return tell.arithmetic(Const(self._known[name]))
        return tell.amount(self._value(Question("expectation", (Var(name),)), self.asked.premise))

    def _figure(self, unknown: str, name: str) -> m.Math:
        return self._mean(name) if name in self._known and name != unknown else m.Phrase(show_name(name))

    def _abduction(self, evidence: Premise, cases: Cases) -> Iterator[Block]:
        model, background, premise = self.twins.model, self._background, self.asked.premise
        unobserved = Premise(interventions=premise.interventions)
        fixed = [v.name for v in model.visible if v.name in self._needed and v.name in self._known]
        kept = tell.phrase(*(_assigned(name, self._known[name]) for name in fixed))
        remark = (
            "Update that by the evidence." if premise != unobserved else "There is no evidence about that."
        )
        yield (
            "Abduction.",
            (" The evidence fixes ", kept, ", which would have been the same.") if fixed else "",
            f" The background, {tell.named(background)}, would have been the same. {remark}"
            * bool(background),
            " No background bears on the answer." * (not background and not fixed),
        )
        for name, noise in [item for item in self.noise.items() if item[1] in self._known][:_MOST_LINES]:
            body = tell.arithmetic(model.definitions.get(name, Var(noise)), partial(self._figure, noise))
            solved = m.Relation(m.Phrase(show_name(noise)), "=", self._mean(noise))
            yield f"From {show_name(name)}: ", m.Relation(self._mean(name), "=", body), ", so ", solved, "."
        with suppress(PonderError):  # a part of the background may have no mean
            if premise != unobserved and cases:
                yield self._updates(cases, unobserved)
            elif premise != unobserved and len(background) <= _MOST_LINES:
                for name in background:
                    kind: BasicKind = "distribution" if model[name].states else "expectation"
                    question = Question(kind, (Var(name),), evidence)
                    yield Equation(tell.claim(question), [("=", tell.amount(self._value(question, premise)))])

    def _updates(self, cases: Cases, unobserved: Premise) -> Grid:
        findings, likelihoods, _ = self.asked.premise
        is_event = not likelihoods and all(self.answerer.spec[name].states for name in names_in(*findings))
        evidence, rows = Question("probability", (conjoin(findings),)), list[list[Inline]]()
        for case, prior in cases_of(self.answerer, self._background, unobserved).items():
            likelihood = [self._value(evidence, unobserved.assuming(*case))] if is_event else []
            rows.append([*labels(case), *map(tell.amount, (prior, *likelihood, cases.get(case, 0.0)))])
        headings = [*map(show_name, self._background), "prior", *["likelihood"] * is_event, "posterior"]
        return Grid(headings, rows, len(self._background))

    def _action(self) -> Iterator[Block]:
        twins, model = self.twins, self.twins.model
        worlds = [" and ".join(sorted(_assigned(*item) for item in each)) for each in twins.mentions if each]
        yield (
            "Action. Set ",
            tell.phrase(*worlds, between=" in one world, and "),
            f" {'in another' if worlds[1:] else 'from outside'}, and keep every other mechanism. ",
            "A prime marks what may then differ." if self._copies else "Nothing else that matters changes.",
        )
        for name in [name for name in self._copies if not twins.variables[name].hidden][:_MOST_LINES]:
            original, shown = twins.originals[name], tell.phrase(self._primed(Var(name)))
            causes = [cause for cause in twins.causes[name] if not twins.variables[cause].hidden]
            if original in model.definitions and len(causes) == len(twins.causes[name]):
                body = self._primed(self.answerer.spec.definitions[name])
                yield m.Relation(shown, "=", tell.phrase(f"({body})" if " = " in str(body) else body))
                continue
            given = (
                _assigned(twins.originals[c], twins.set_to[c]) if c in twins.set_to else self._primed(Var(c))
                for c in causes
            )
            yield shown, f" is drawn as {show_name(original)} is, given ", tell.phrase(*given), "."
        if twins.loose:
            yield (
                f"With the same causes, {tell.named(list(twins.loose))} keeps its value. The model does not "
                "say how it would have gone with others, but every way that fits its table gives this answer."
            )


def _assigned(name: str, value: Value) -> str:
    return f"{show_name(name)} = {show_exactly(value)}"
