"""Questions and premises, from text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ponder.core.expressions import (
    NOTHING,
    Call,
    Const,
    Expr,
    Intervention,
    Is,
    Likelihood,
    Premise,
    Question,
    Var,
    conjoin,
    conjuncts,
    show_value,
)
from ponder.core.expressions.rewriting import fixed_value
from ponder.core.model import Spec, Variable
from ponder.core.numbers.reals import ExactNumber
from ponder.errors import PonderError, QuestionError, listing
from ponder.language import arithmetic, collections, comparisons, connectives, kinds, names, sets
from ponder.language.calls import arguments, plain_arguments
from ponder.language.functions import read_call
from ponder.language.kinds import fixed_weight, read, reading_as_truth, truth, variable_of
from ponder.language.lexer import END, Source
from ponder.language.parser import BARS, Parser
from ponder.language.scope import Handlers, Scope
from ponder.language.syntax import CallNode, JunctionNode, SyntaxNode
from ponder.language.values import Meaning, as_expression, brief, is_scalar

HANDLERS: Handlers = {
    **names.HANDLERS,
    **arithmetic.HANDLERS,
    **connectives.HANDLERS,
    **comparisons.HANDLERS,
    **collections.HANDLERS,
    **sets.HANDLERS,
    CallNode: read_call,
}
HEADS = frozenset({"P", "p", "Pr", "E", "density", "distribution"})

Asked = tuple[str, list[SyntaxNode], list[SyntaxNode]]  # the head, and what stands left and right of the bar


def parse_question(text: str, spec: Spec) -> Question:
    """Read `P(a | b)`, `E(x | b)`, `density(x = 1 | b)`, `distribution(a, b | c)`, or a bare `a | b`."""
    parser, scope = _open(text, spec)
    asked = read_question(parser)
    parser.take("?")
    _finish(parser)
    return resolve_question(scope, asked)


def parse_premise(text: str, spec: Spec) -> Premise:
    """Read what may stand right of the bar."""
    parser, scope = _open(text, spec)
    if parser.tokens[0] == END:
        return NOTHING
    nodes = parser.expressions()
    _finish(parser)
    return _premise(scope, nodes)


def parse_expression(text: str, spec: Spec) -> Expr:
    """Read one expression of any kind. A lone variable is its `Var`, even if it is a proposition."""
    scope, node = _only_expression(text, spec)
    return as_expression(read(scope, node, _as_single_value))


def parse_proposition(text: str, spec: Spec) -> Expr:
    scope, node = _only_expression(text, spec)
    return as_expression(truth(scope, node))


def _open(text: str, spec: Spec) -> tuple[Parser, Scope]:
    if not isinstance(text, str):
        raise QuestionError(f"expected text, not {type(text).__name__}", hint='write it as "P(a | b)"')
    source = Source(text, QuestionError)
    return Parser(source), Scope(source, spec, HANDLERS)


def _finish(parser: Parser) -> None:
    if parser.tokens[parser.at] != END:
        hint = "ask one question at a time; join propositions with and, or, or a comma"
        raise parser.unexpected("the end", hint)


def _only_expression(text: str, spec: Spec) -> tuple[Scope, SyntaxNode]:
    parser, scope = _open(text, spec)
    node = parser.expression()
    _finish(parser)
    return scope, node


def read_question(parser: Parser) -> Asked:
    start = parser.at
    head = parser.tokens[start]
    is_wrapped = head in HEADS and parser.tokens[start + 1] == "("
    parser.at += 2 * is_wrapped
    if parser.tokens[parser.at] in (END, ")"):
        raise parser.source.error("the question is empty", parser.at, "write: P(a | b)")
    targets, given = parser.expressions(), []
    if parser.tokens[parser.at] in BARS:
        parser.at += 1
        given = parser.expressions()
    if is_wrapped:
        parser.close(start + 1)
    return head if is_wrapped else "P", targets, given


def is_question_line(parser: Parser) -> bool:
    return parser.tokens[parser.at] in HEADS and parser.tokens[parser.at + 1] == "("


def read_question_line(parser: Parser) -> Asked:
    asked = read_question(parser)
    if parser.tokens[parser.at] == "=":
        hint = "to give a probability, write x ~ chance(0.2), or x ~ chance(0.6 if y else 0.1)"
        raise parser.source.error("P(...) asks a question and cannot be set", parser.at, hint)
    return asked


def resolve_question(scope: Scope, asked: Asked) -> Question:
    head, targets, given = asked
    if head in ("E", "density"):
        if len(targets) > 1:
            hint = scope.source.comma_hint(targets[1].at, "write: E(x + y | b), or density(x = 1 | b)")
            raise scope.source.error(f"{head} takes one thing left of the bar", targets[1].at, hint)
        if head == "E":
            target = as_expression(kinds.number(scope, targets[0]))
            return Question("expectation", (target,), _premise(scope, given))
        return Question("density", (read(scope, targets[0], _as_reading),), _premise(scope, given))
    values = [read(scope, node, _as_target) for node in targets]
    truths = [reading_as_truth(scope, value) for value in values]
    if head == "distribution" or any(part is None for part in truths):
        return Question("distribution", tuple(map(as_expression, values)), _premise(scope, given))
    target = as_expression(truths[0]) if len(truths) == 1 else conjoin(map(as_expression, truths))
    return Question("probability", (target,), _premise(scope, given))


def _as_single_value(scope: Scope, value: Meaning) -> Meaning:
    if not is_scalar(value):
        hint = "pick one member by its index, or use any(...), all(...) or count(...)"
        raise kinds.mismatch(scope, value, "a single value", hint)
    return value


def _as_target(scope: Scope, value: Meaning) -> Meaning:
    if type(_as_single_value(scope, value)) is not bool and not isinstance(value, Expr):
        raise kinds.mismatch(
            scope, value, "a proposition or a variable", "a name with signs goes in backticks"
        )
    return value


def _as_reading(scope: Scope, value: Meaning) -> Expr:
    setting = fixed_value(value)
    if setting is None or scope.variables[setting[0]].kind not in ("real", "point"):
        hint = "write: density(x = 20.5); for a variable with states, ask P(x = state)"
        raise PonderError("a density is asked of a continuous variable at a fixed value", hint=hint)
    return Call("=", (Var(setting[0]), Const(setting[1])))


def _may_hold_a_call(node: SyntaxNode) -> bool:
    return type(node) is CallNode or (type(node) is JunctionNode and node.sign == "and")


def _parts(nodes: list[SyntaxNode]) -> Iterator[SyntaxNode]:
    for node in nodes:
        if type(node) is JunctionNode and node.sign == "and" and any(map(_may_hold_a_call, node.parts)):
            yield from _parts(node.parts)
        else:
            yield node


def _premise(scope: Scope, nodes: list[SyntaxNode]) -> Premise:
    findings: list[Expr] = []
    likelihoods = []
    interventions: dict[str, Intervention] = {}
    for node in _parts(nodes):
        if type(node) is CallNode and node.function == "likelihood":
            likelihoods.append(_likelihood(scope, node))
        elif type(node) is CallNode and node.function == "do":
            for part in _parts(plain_arguments(scope, node)):
                for done in read(scope, part, _as_interventions):
                    if interventions.setdefault(done.name, done) != done:
                        raise scope.source.error(f"{done.name} is set twice", part.at, "keep one value")
        elif type(finding := truth(scope, node)) is Is:
            findings.append(finding)
        else:
            findings += conjuncts(as_expression(finding))
    return Premise(tuple(findings), tuple(likelihoods), tuple(interventions.values()))


def _as_interventions(scope: Scope, value: Meaning) -> list[Intervention]:
    proposition = as_expression(kinds.as_truth(scope, value))
    return [_intervention(scope, part) for part in conjuncts(proposition) or (proposition,)]


def _intervention(scope: Scope, proposition: Expr) -> Intervention:
    match proposition:
        case Call("not", (Is(name, excluded),)):
            proposition = Is(name, tuple(s for s in scope.variables[name].states if s not in excluded))
    setting = fixed_value(proposition)
    if setting is None:
        raise PonderError("do sets a variable to one fixed value", hint="write: do(sprinkler = on)")
    variable = scope.variables[setting[0]]
    if variable.states:
        variable.state_index(setting[1])
    return Intervention(*setting)


def _likelihood(scope: Scope, call: CallNode) -> Likelihood:
    found = arguments(scope, call, "variable", "weights")
    variable = variable_of(scope, scope.value(found["variable"]))
    if variable is None:
        hint = "write: likelihood(lamp, {on: 0.7, off: 0.3})"
        raise scope.source.error(
            "a likelihood is on a variable with listed states", found["variable"].at, hint
        )
    given = scope.value(found["weights"])
    with scope.pointing_at(found["weights"]):
        if type(given) is not dict:
            raise kinds.mismatch(scope, given, "a map from state to weight", "write: {on: 0.7, off: 0.3}")
        return likelihood_on(variable, [(key, fixed_weight(scope, value)) for key, value in given.items()])


def likelihood_on(variable: Variable, given: Sequence[tuple[object, ExactNumber]]) -> Likelihood:
    """Virtual evidence, from pairs of a state and its weight."""
    weights = {variable.state_index(state): weight for state, weight in given}
    hint = f"give each of {listing(map(show_value, variable.states))} one weight of 0 or more"
    for index, state in enumerate(variable.states):
        if index not in weights or weights[index] < 0:
            fault = f"the weight {brief(weights[index])}" if index in weights else "no weight"
            raise QuestionError(
                f"the likelihood on {variable.name} has {fault} for {brief(state)}", hint=hint
            )
    if len(weights) < len(given):
        raise QuestionError(f"the likelihood on {variable.name} names a state twice", hint=hint)
    return Likelihood(variable.name, variable.states, tuple(weights[i] for i in sorted(weights)))
