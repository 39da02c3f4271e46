"""What every rule of the checker may ask, and the verdict so far."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from ponder.checker import answers
from ponder.checker.answers import Found
from ponder.checker.limits import BUDGET, ESTIMATE_TAIL, NUMERICAL_TOLERANCE, TOLERANCE
from ponder.checker.meanings import fails_in_every_order, meaning, parts_of, same_asked
from ponder.checker.nodes import Node, OverBudget, Rejected, Unchecked, rows
from ponder.checker.scenes import Scene
from ponder.derivation import outcome_label, rounded
from ponder.derivation.estimates import Tally, spread
from ponder.language import parse_expression, parse_proposition
from ponder.logic import KINDS, Expr, Premise, Question, names_in
from ponder.model import Spec

_VERDICTS = ("proved", "checked numerically", "estimate")
_CANCELLATION = Fraction(1, 10**12)
_DOUBT_MARGIN = 100


def _shown(number: Fraction) -> str:
    return (
        str(number) if max(abs(number.numerator), number.denominator) < 10**9 else f"{rounded(number):.12g}"
    )


def _labelled(value: Any) -> Any:
    """A distribution by the labels of its outcomes, as it is saved."""
    return (
        {outcome_label(o): Fraction(p) for o, p in value.items()}
        if isinstance(value, dict)
        else Fraction(value)
    )


class Audit:
    def __init__(self, spec: Spec, nodes: Sequence[Node]) -> None:
        self.spec, self.verdict, self.left = spec, _VERDICTS[0], float(BUDGET)
        self.caveat = ""
        orders = [node.witness["order"] for node in nodes if isinstance(node.witness.get("order"), list)]
        self.order = [name for name in max(orders, key=len, default=[]) if isinstance(name, str)]
        self._scenes: dict[tuple[Premise, tuple[str, ...]], Scene] = {}
        self._possible: dict[Premise, bool] = {}
        self.begin(nodes[-1])

    def begin(self, step: Node) -> None:
        """Until a rule works the step out, its own word stands in for the steps that use it."""
        self._step, self._found = step, Found(None)
        step.worked = step.value

    def require(self, holds: Any, reason: str) -> None:
        if not holds:
            raise Rejected(reason)

    def spend(self, cost: float) -> None:
        """A cost that cannot be met is refused whole, so that cheaper steps can still be checked."""
        if cost > self.left:
            raise OverBudget("it would take more than the checker's budget")
        self.left -= cost

    def lower(self, verdict: str) -> None:
        self.verdict = max(self.verdict, verdict, key=_VERDICTS.index)

    def expression(self, text: str) -> Expr:
        return parse_expression(text, self.spec)

    def propositions(self, texts: Any) -> list[Expr]:
        self.require(isinstance(texts, list), "the witness has no proper list of propositions")
        return [parse_proposition(text, self.spec) for text in texts]

    def scene(self, premise: Premise, asked: Iterable[str] = ()) -> Scene:
        key = premise, tuple(asked)
        if key not in self._scenes:
            self.spend(50 + len(self.spec.variables) / 5 + 10 * len(premise.findings))
            self._scenes[key] = Scene(self.spec, *key)
        return self._scenes[key]

    def possible(self, premise: Premise) -> bool:
        if premise not in self._possible:
            self._possible[premise] = answers.is_possible(premise, self)
        return self._possible[premise]

    def never(self, proposition: Expr, premise: Premise) -> bool:
        scene = self.scene(premise)
        return (
            fails_in_every_order(proposition, scene, self.spend)
            or answers.fails_by_logic(proposition, scene, self.spend)
            or not self.possible(premise.assuming(proposition))
        )

    def solve(self, question: Question, order: Sequence[str] = ()) -> Any:
        """In fractions if the step in hand claims to be exact and that is affordable."""
        return self.noted(answers.answer(question, self, self._step.is_exact, order))

    def noted(self, found: Found) -> Any:
        """The value, once its precision has been taken into the account of the step in hand."""
        so_far = self._found
        self._found = Found(None, so_far.is_exact and found.is_exact, *map(max, so_far[2:], found[2:]))  # type: ignore[arg-type]
        return found.value

    def expect_goals(self, step: Node, goals: Sequence[Question]) -> None:
        """Each step that it uses answers one of these in turn, perhaps without irrelevant findings."""
        self.require(len(step.uses) == len(goals), f"it needs {len(goals)} steps, and uses {len(step.uses)}")
        for used, goal in zip(step.uses, goals):
            self.require(same_asked(goal, used.question, self.spec), f"step {used.number} should be {goal}")
            self._require_irrelevant(goal, used.question.premise, f"step {used.number}")

    def _dropped(self, whole: Premise, kept: Premise, name: str) -> tuple[list[Expr], list[Any]]:
        """The findings and likelihoods that a smaller premise lacks."""
        given, left = (parts_of(premise.findings, self.spec) for premise in (whole, kept))
        is_within = left <= given and Counter(kept.likelihoods) <= Counter(whole.likelihoods)
        self.require(is_within, f"{name} assumes what is not given")
        self.require(set(kept.interventions) == set(whole.interventions), f"{name} has other interventions")
        findings = [finding for finding in whole.findings if not parts_of([finding], self.spec) <= left]
        return findings, list((Counter(whole.likelihoods) - Counter(kept.likelihoods)).elements())

    def _require_irrelevant(self, goal: Question, kept: Premise, name: str) -> None:
        findings, likelihoods = self._dropped(goal.premise, kept, name)
        if findings or likelihoods:
            scene = self.scene(goal.premise, names_in(*goal.targets))
            self.spend(8 * len(scene.whole.parts))
            linked, _ = scene.linked(self.scene(kept).known)
            for item in (*findings, *likelihoods):
                names = names_in(item) if isinstance(item, Expr) else [item.name]
                self.require(linked.isdisjoint(names), f"{name} drops {item}, which bears on its conclusion")

    def is_same(self, one: Expr, other: Expr, holds: bool = True) -> bool:
        return bool(meaning(one, self.spec) == meaning(other, self.spec, holds))

    def equals(self, step: Node, value: Any) -> None:
        """The step's value is this one, which the checker has worked out."""
        self._match(step, _labelled(value))

    def _match(self, step: Node, value: Any) -> None:
        self.require(isinstance(value, dict) == isinstance(step.value, dict), "its value has the wrong shape")
        found, claimed, truth = self._found, rows(step.value), rows(value)
        step.is_rounded = not (found.is_exact and step.is_exact)
        is_decision = step.rule.startswith("decide.")
        is_signed = is_decision or step.question.kind == "expectation"
        slack = is_signed * _CANCELLATION * Fraction(max(found.scale, 1e3 * is_decision))
        slack += _DOUBT_MARGIN * Fraction(found.doubt)
        tolerance = Fraction(NUMERICAL_TOLERANCE if found.doubt or step.kind == "numerical" else TOLERANCE)
        for label in claimed | truth:
            mine, its = truth.get(label, Fraction(0)), claimed.get(label, Fraction(0))
            if abs(mine - its) > step.is_rounded * (tolerance * abs(mine) + slack):
                self._excuse(step, label, mine, its)
        if step.is_rounded:
            self.lower("estimate" if step.kind == "estimate" else "checked numerically")
        if (found.doubt - 1e-12) / NUMERICAL_TOLERANCE > max(map(abs, truth.values())):
            raise Unchecked(f"the checker's own integral agrees, but is good only to about {found.doubt:.0e}")
        step.worked = value if step.kind == "exact" else step.value

    def _excuse(self, step: Node, label: str, mine: Fraction, its: Fraction) -> None:
        """The solver's own approximation need only be near what its interval allows."""
        low, high = step.interval.get(label, (its, its)) if step.interval and not step.uses else (its, its)
        if low <= its <= high and abs(mine - its) <= 2 * (high - low):
            self.lower("estimate" if high - low > NUMERICAL_TOLERANCE else "checked numerically")
            return
        fault = f"the value{f' for {label}' * bool(label)} should be {_shown(mine)}, not {_shown(its)}"
        raise (
            Unchecked(f"{fault}, unless the checker's integral errs")
            if self._found.may_miss
            else Rejected(fault)
        )

    def follows(self, step: Node, function: Callable[..., Any]) -> None:
        """The step's value is a function of those of the steps that it uses; for tables, row by row."""
        uses = step.uses
        kind = max((used.kind for used in uses), key=KINDS.index, default="exact")
        self.require(step.kind == kind, f"its kind should be {kind}")
        sizes = [float(min(abs(number), 1e300)) for used in uses for number in rows(used.worked).values()]
        self.noted(
            Found(None, all(u.is_exact and not u.is_rounded for u in uses), 1e3 * max(sizes, default=0))
        )
        labels = dict.fromkeys(
            label for used in uses if isinstance(used.worked, dict) for label in used.worked
        )

        def entries(label: str, of: Callable[[Node], Any], absent: Any) -> list[Any]:
            return [
                (of(used) or {}).get(label if isinstance(used.worked, dict) else "", absent) for used in uses
            ]

        def values(label: str) -> list[Fraction]:
            return entries(label, lambda used: rows(used.worked), Fraction(0))

        def row(label: str, *numbers: Any) -> Any:
            return function(*numbers) if labels else rows(_labelled(function(*numbers))).get(label, 0)

        try:
            value = {label: row(label, *values(label)) for label in labels} or _labelled(
                function(*values(""))
            )
        except ZeroDivisionError:
            raise Rejected("it divides by zero") from None
        self._match(step, value)
        for label, (low, high) in (step.interval or {}).items():
            intervals = entries(label, lambda used: used.interval, None)
            least, most = spread(lambda *moved, label=label: row(label, *moved), values(label), intervals)
            self.require(high - low >= (most - least) * 0.99 - 1e-12, "its interval is too narrow")

    def estimated(self, step: Node, truth: Any) -> None:
        """The value and its interval are those of the tally, which is not wildly far from the truth."""
        is_table = step.question.kind == "distribution"
        self.require(step.kind == "estimate", "a value from samples is an estimate")
        self.require(is_table == isinstance(step.value, dict), "its value has the wrong shape")
        written = step.field("tally", dict) if is_table else {"": step.field("tally", dict)}
        self.require(written.keys() == rows(step.value).keys(), "the tally has other outcomes")
        for label, its in rows(step.value).items():
            tally = Tally(**written[label])
            is_chance = step.question.kind == "expectation" or tally.bounds == [0, 1]
            is_sound = is_chance and 0 < tally.effective <= tally.samples and tally.variance >= 0
            self.require(is_sound, "the tally is impossible")
            for claimed, mine in zip((its, *step.interval[label]), (tally.mean, *tally.interval())):
                is_near = abs(claimed - Fraction(mine)) <= TOLERANCE * (abs(mine) + 1e-9)
                self.require(is_near, "the value or its interval is not that of the tally")
            if truth is not None and not self._found.may_miss:
                mine, (low, high) = (
                    rows(_labelled(truth)).get(label, Fraction(0)),
                    tally.interval(ESTIMATE_TAIL),
                )
                slack = TOLERANCE * abs(float(mine)) + _DOUBT_MARGIN * self._found.doubt
                # Samples of a quantity without bounds may all have missed a rare large value.
                is_fair = low - slack <= mine <= high + slack or (tally.bounds is None and low == high)
                self.require(is_fair, f"the estimate is too far from the true value, {_shown(mine)}")
        self.lower("estimate")
        if truth is None:
            self.take_on_trust()

    def take_on_trust(self) -> None:
        self.lower("estimate")
        self.caveat = "the checker could not work out the true value to hold it against"

    def truth_if_cheap(self, question: Question) -> Any:
        with suppress(Unchecked):
            self.require(self.possible(question.premise), "the premise is impossible")
            return self.solve(question)
        return None
