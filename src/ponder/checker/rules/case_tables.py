"""Tables of cases: total probability, Bayes' rule over hypotheses, and adjustment for a confounder.

Each row has the prior of its case, the likelihood of each part of the evidence, and the answer in that case.
An entry is either stated, and then the checker works it out, or it is the value of the next step used.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import product as combinations

from ponder.checker.agreement import TOLERANCE
from ponder.checker.answers import joint_weights, summary
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import ZERO, BoundedAnswer, Bounds, product, total
from ponder.checker.conditioned_model import fixed_by, outcome
from ponder.checker.meanings import meaning, parts_of
from ponder.checker.objections import OverBudget, require
from ponder.checker.saved_steps import JSON, SavedStep, as_rows
from ponder.core.derivations import outcome_key, read_number
from ponder.core.expressions import TRUTHS, Call, Const, Expr, Is, Premise, Question, Var, conjuncts, names_in
from ponder.core.expressions.rewriting import equation, is_truth
from ponder.core.model import exactly
from ponder.core.model.parts import scope_of
from ponder.language import parse_question
from ponder.limits import MAX_LISTED_STATES

Case = tuple[JSON, ...]  # a value for each of the expressions on which the cases are taken
Entry = BoundedAnswer | int  # an int is a place among the steps used


def require_stated(stated: JSON, truth: BoundedAnswer, what: str) -> None:
    """A number in a witness, or an object of them by outcome, agrees with the checker's own."""
    require(isinstance(stated, dict) == isinstance(truth, dict), f"{what} has the wrong shape")
    truths = {outcome_key(key): row for key, row in truth.items()} if isinstance(truth, dict) else {"": truth}
    rows = as_rows(stated)
    for label in rows.keys() | truths.keys():
        number, is_exact = read_number(rows.get(label, "0"))
        bounds = Bounds.around(number, 0 if is_exact else TOLERANCE)
        require(bounds.meets(truths.get(label, ZERO)), f"{what} is not {rows.get(label, 0)}")


class _Table:
    def __init__(self, step: SavedStep, audit: Audit) -> None:
        self.step, self.audit, spec = step, audit, audit.spec
        self.on = parse_question(f"distribution({', '.join(step.field('on', list))})", spec).targets
        require(all(isinstance(e, Var) or is_truth(e) for e in self.on), "the cases are not on variables")
        self.names = [each.name for each in self.on if isinstance(each, Var)]
        axes = [spec[each.name].states if isinstance(each, Var) else TRUTHS for each in self.on]
        is_proper = 0 < len(set(self.on)) == len(axes) and 0 < math.prod(map(len, axes)) <= MAX_LISTED_STATES
        require(is_proper, "the cases are not the values of distinct variables with listed states")
        self.cases: dict[str, Case] = {outcome_key(case): case for case in combinations(*axes)}
        self.rows = step.field("rows", dict)
        require(self.rows.keys() <= self.cases.keys(), "a row is not one of the cases")
        self.evidence = audit.propositions(step.field("evidence", list))
        self.order = step.field("order", list) if "order" in step.witness else audit.order
        require(spec.by_name.keys() >= set(self.order), "the order is not one of the model's variables")
        self.goals: list[Question] = []
        self._columns: dict[Question, dict[Case, BoundedAnswer]] = {}
        self._priors: dict[Case, Bounds] | None = None

    def supposing(self, case: Case, premise: Premise) -> Premise:
        return premise.assuming(*conjuncts(self._proposition(case)))

    def _proposition(self, case: Case) -> Expr:
        parts = tuple(map(equation, self.on, case))
        return Call("and", parts) if parts[1:] else parts[0]

    def _joint(self, targets: Sequence[Expr], premise: Premise) -> dict[Case, Bounds]:
        asked = (*self.on, *targets)
        table = self.audit.solve(Question("distribution", asked, premise), self.order)
        assert isinstance(table, dict)
        return {row if isinstance(row, tuple) else (row,): chance for row, chance in table.items()}

    def _prior(self, case: Case, premise: Premise) -> Bounds:
        if self._priors is None:
            self._priors = self._joint((), premise)
        return self._priors.get(case, ZERO)

    def _column(self, goal: Question) -> dict[Case, BoundedAnswer]:
        """The goal's answer in each possible case, from one joint distribution."""
        require(goal.kind != "density", "a density needs a step of its own")
        if goal not in self._columns:
            try:
                self._columns[goal] = self._from_joint(goal)
            except OverBudget:
                if goal.kind != "probability" or len(findings := conjuncts(goal.targets[0])) < 2:
                    raise
                # As evidence, many findings narrow the network, whereas a gate over them ties it together.
                before, after = (
                    joint_weights(self.on, premise, self.audit, self.order)
                    for premise in (goal.premise, goal.premise.assuming(*findings))
                )
                self._columns[goal] = {case: after.get(case, ZERO) / whole for case, whole in before.items()}
        return self._columns[goal]

    def _from_joint(self, goal: Question) -> dict[Case, BoundedAnswer]:
        groups: dict[Case, dict[Hashable, Bounds]] = defaultdict(dict)
        for row, chance in self._joint(goal.targets, goal.premise).items():
            case, values = row[: len(self.on)], row[len(self.on) :]
            groups[case][values if values[1:] else values[0]] = chance
        return {case: _conditional(goal.kind, group) for case, group in groups.items()}

    def _used(self, goal: Question) -> int:
        self.goals.append(goal)
        return len(self.goals) - 1

    def _entry(self, stated: JSON, goal: Question, case: Case) -> Entry:
        given = goal._replace(premise=self.supposing(case, goal.premise))
        if stated is None:
            return self._used(given)
        if stated == "0" and goal.kind == "probability" and self.step.uses:
            require(self.audit.never(goal.targets[0], given.premise), f"{given} is not 0")
            return ZERO
        column = self._column(goal)
        require(case in column, f"the case {outcome_key(case)} is impossible")
        require_stated(stated, column[case], str(given))
        return column[case]

    def _settled(self, case: Case) -> BoundedAnswer:
        question, spec = self.step.question, self.audit.spec
        for each, value in zip(self.on, case) if question.kind == "probability" else ():
            if not isinstance(each, Var) and meaning(each, spec) == meaning(question.targets[0], spec):
                return Bounds.around(bool(value))
        world = {each.name: value for each, value in zip(self.on, case) if isinstance(each, Var)}
        is_settled = question.kind != "density" and world.keys() >= set(names_in(*question.targets))
        require(is_settled, f"the case {outcome_key(case)} does not settle what is asked")
        return summary(question.kind, {outcome(question, world): 1})

    def read(self, before: Premise, within: Premise) -> list[tuple[list[Entry], Entry]]:
        """The factors of each possible row's weight, and its answer."""
        audit, columns, found = self.audit, [], []
        for part in self.evidence:
            columns.append(Question(self._kind_of(part), (part,), within))
            within = within.assuming(*conjuncts(part))
        asked = self.step.question._replace(premise=within)
        are_stated = all(row[0] is not None for row in self.rows.values())
        for label, case in self.cases.items():
            audit.spend(100)
            holds = self._proposition(case)
            if label not in self.rows:
                never = self._prior(case, before).is_zero() if are_stated else audit.never(holds, before)
                require(never, f"the case {holds} is possible, and has no row")
                continue
            first, *others = self.rows[label]
            weight: list[Entry] = []
            if first is None:
                weight.append(self._used(Question("probability", (holds,), before)))
            else:
                require_stated(first, prior := self._prior(case, before), f"the probability of {holds}")
                weight.append(prior)
            weight += [self._entry(stated, column, case) for stated, column in zip(others, columns)]
            extra = len(others) - len(columns)
            if extra <= 0 and isinstance(weight[-1], Bounds) and weight[-1].is_zero():
                continue
            require(extra in (0, 1), f"the row of {holds} has the wrong length")
            found.append((weight, self._entry(others[-1], asked, case) if extra else self._settled(case)))
        return found

    def _kind_of(self, part: Expr) -> JSON:
        """The likelihood of a continuous variable's exact value is a density."""
        spec, premise = self.audit.spec, self.step.question.premise
        match part:
            case Call("=", (Var(name), Const())) if (
                spec[name].kind == "real" and name not in spec.definitions
            ):
                mentions = sum(name in names_in(finding) for finding in spec.findings(premise))
                is_alone = mentions == self.evidence.count(part) == 1 and name not in premise.intervened
                require(is_alone, f"more than a reading is given of {name}")
                return "density"
        return "probability"

    def conclude(self, before: Premise, within: Premise) -> None:
        rows = self.read(before, within)
        self.audit.expect_goals(self.step, self.goals)
        is_mixed = self.step.is_table and len({isinstance(answer, int) for _, answer in rows}) != 1
        require(not is_mixed, "some distributions are stated, and some are not")

        def combined(*values: Bounds) -> BoundedAnswer:
            def value(entry: Entry) -> JSON:
                return values[entry] if isinstance(entry, int) else entry

            weights = [product(map(value, factors)) for factors, _ in rows]
            whole = total(weights) if self.evidence else 1
            sums: dict[Hashable, Bounds] = defaultdict(lambda: ZERO)
            for weight, answer in zip(weights, (value(answer) for _, answer in rows)):
                for key, each in answer.items() if isinstance(answer, dict) else [((), answer)]:
                    sums[key] += weight * each
            shares = {key: each / whole for key, each in sums.items()}
            return shares.get((), shares)

        self.audit.follows(self.step, combined)


def _conditional(kind: str, joint: dict[JSON, Bounds]) -> BoundedAnswer:
    whole = total(joint.values())
    if kind == "distribution":
        return {value: chance / whole for value, chance in joint.items()}
    if kind == "probability":
        return total(chance for value, chance in joint.items() if value) / whole
    return total(chance * exactly(value) for value, chance in joint.items()) / whole


@rule("cases.table", "bayes.table", "bayes.ratios")
def table_of_cases(step: SavedStep, audit: Audit) -> None:
    """Σ P(case) P(evidence | case) × the answer in the case / Σ P(case) P(evidence | case)"""
    table = _Table(step, audit)
    if step.question.kind == "density":
        # It is taken at one value, which has probability 0, so no case may turn on that value.
        is_apart = audit.spec.ancestors(names_in(*table.on)).isdisjoint(names_in(*step.question.targets))
        require(is_apart and not table.evidence, "the cases depend on the variable whose density is asked")
    # A finding that the evidence merely implies stays with the priors.
    premise, spec = step.question.premise, audit.spec
    is_given = parts_of(table.evidence, spec) <= parts_of(premise.findings, spec)
    require(is_given, "the evidence is not part of the premise")
    moved = {meaning(part, spec) for group in table.evidence for part in conjuncts(group)}
    rest = premise._replace(findings=tuple(f for f in premise.findings if meaning(f, spec) not in moved))
    table.conclude(rest, rest)


@rule("cases.adjust")
def adjustment(step: SavedStep, audit: Audit) -> None:
    """P(y | do(x), e) = Σ P(z | e) P(y | x, z, e), if z and e together meet the back-door criterion."""
    table, spec, premise = _Table(step, audit), audit.spec, step.question.premise
    require(len(premise.interventions) == 1, "an adjustment is for one intervention")
    require(step.question.kind != "density" and not table.evidence, "it is not an adjustment")
    require(not (spec.potentials or spec.observations or premise.likelihoods), "there is further evidence")
    ((cause, value),), seen = premise.interventions, premise._replace(interventions=())
    fixed, asked = fixed_by(seen.findings, spec), names_in(*step.question.targets)
    require(len(fixed) == len(seen.findings), "a finding does not fix a variable of its own")
    given = {*table.names, *fixed}
    require(len(table.names) == len(table.on) and spec[cause].states, "it adjusts for what is not a variable")
    require(cause not in (*spec.ancestors(given), *asked), f"{cause} is a cause of what it adjusts for")
    # Without the arrows that leave the cause, no path may join it to what is asked in the moral graph.
    links: dict[str, set[str]] = defaultdict(set)
    for name in spec.ancestors([cause, *given, *asked]):
        family = set(scope_of(spec[name])) - ({cause} - {name})
        for member in family:
            links[member] |= family
    reached, stack = {cause}, [cause]
    while stack:
        stack += (fresh := links[stack.pop()] - reached - given)
        reached |= fresh
    require(reached.isdisjoint(asked), "a back-door path is left open")
    observed = seen.assuming(Is(cause, (spec[cause].states[spec[cause].states.index(value)],)))
    for label, case in table.cases.items():
        is_seen = label not in table.rows or audit.possible(table.supposing(case, observed))
        require(is_seen, f"the intervention's value is never seen in the case {label}")
    table.conclude(seen, observed)
