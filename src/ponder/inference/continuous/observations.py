"""What a premise says outright: which variables it sets, and which it reads as densities."""

from __future__ import annotations

from collections.abc import Container, Iterable

from ponder.core.expressions import (
    FALSE,
    TRUE,
    Call,
    Const,
    Expr,
    Is,
    Lookup,
    Premise,
    State,
    Value,
    Var,
    conjuncts,
    negate,
)
from ponder.core.expressions.rewriting import among, call, fixed_value
from ponder.core.model import Branch, Defined, Draw, Spec
from ponder.core.numbers.duck_arrays import Numbers


class Observed:
    """`done` has the values that interventions set, and `allowed` the states that findings leave.

    `seen` has the values of variables with no list of states: each is weighed by its distribution, or by its
    entry in `mixed` if it is drawn continuous in some cases only. Where such a variable could also take the
    value seen with a probability above 0, that is what is meant, unless `as_densities`.

    A definition outside `finite` whose value is known is `opened`: its expression is among the `findings`.
    """

    def __init__(self, spec: Spec, premise: Premise, finite: Container[str], as_densities: bool) -> None:
        self.spec, self.as_densities = spec, as_densities
        self.done = {
            name: spec[name].states[spec[name].state_index(value)] if spec[name].states else value
            for name, value in premise.interventions
        }
        self.allowed: dict[str, tuple[State, ...]] = {}
        self.seen: dict[str, Expr] = {}
        self.mixed: dict[str, Draw | Branch] = {}
        self.opened: dict[str, State] = {}
        self.findings: list[Expr] = []
        self.is_ambiguous = False
        pending = _parts(premise.findings)[::-1]
        while pending:
            self.findings.append(finding := pending.pop())
            match finding:
                case Is(name, states) if name not in self.done:
                    self.allowed[name] = tuple(s for s in self.allowed.get(name, states) if s in states)
                    cpd = spec[name].cpd
                    is_closed = isinstance(cpd, Defined) and name not in finite and name not in self.opened
                    if is_closed and isinstance(cpd, Defined) and len(states) == 1:
                        self.opened[name] = states[0]
                        pending += _parts([among(cpd.expression, states)])
                case Call() if fixed := fixed_value(finding):
                    self.see(fixed[0], Const(fixed[1]))

    @property
    def known(self) -> dict[str, Value]:
        return {name: states[0] for name, states in self.allowed.items() if len(states) == 1} | self.done

    def see(self, name: str, value: Const, as_density: bool = False) -> bool:
        """Take the value as a reading, if the variable is drawn and has no value yet."""
        cpd = self.spec[name].cpd
        if name in self.done or name in self.seen or self.spec[name].states:
            return False
        if isinstance(cpd, Defined) and type(cpd.expression) is Var:
            return self.see(cpd.expression.name, value, as_density)
        if isinstance(cpd, Defined):
            others: list[Expr] = []
            mixture, is_continuous = self._mixture(cpd.expression, others)
            if mixture is None:
                return False
            if not (as_density or self.as_densities) and any(self._may_be(o, value.value) for o in others):
                self.is_ambiguous = True
                return False
            self.mixed[name] = mixture
            self.findings += conjuncts(is_continuous)
        self.seen[name] = value
        return True

    def _mixture(self, expression: Expr, others: list[Expr]) -> tuple[Draw | Branch | None, Expr]:
        """The distribution in the cases that are continuous draws of the variable's own, and when those
        hold."""
        match expression:
            case Var(name) if (drawn := self.spec[name]).hidden and drawn.kind == "real":
                if isinstance(drawn.cpd, (Draw, Branch)):
                    return drawn.cpd, TRUE
            case Lookup(_, (_,), (only,)):
                return self._mixture(only, others)
            case Lookup(subject, keys, options):
                half = len(keys) // 2
                halves = (
                    Lookup(subject, keys[:half], options[:half]),
                    Lookup(subject, keys[half:], options[half:]),
                )
                return self._mixture(Call("if", (among(subject, keys[:half]), *halves)), others)
            case Call("if", (condition, *sides)):
                (then, first), (otherwise, second) = (self._mixture(side, others) for side in sides)
                cpd = Branch(condition, then, otherwise) if then and otherwise else then or otherwise
                return cpd, call("or", call("and", condition, first), call("and", negate(condition), second))
        others.append(expression)
        return None, FALSE

    def _may_be(self, expression: Expr, value: Numbers) -> bool:
        match expression:
            case Const(constant):
                return constant == value
            case Var(name) if (variable := self.spec[name]).kind != "real":
                return value in variable.states if variable.states else value == int(value)
        return True


def _parts(findings: Iterable[Expr]) -> list[Expr]:
    parts = []
    for finding in (part for whole in findings for part in conjuncts(whole)):
        match finding:
            case Call("not", (Call("or", options),)):
                parts += _parts(map(negate, options))
            case Call("not", (Call("!=", sides),)):
                parts.append(Call("=", sides))
            case _:
                parts.append(finding)
    return parts
