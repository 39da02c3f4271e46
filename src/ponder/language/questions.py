"""Questions and premises, from text."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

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
    names_in,
    show_value,
)
from ponder.core.expressions.questions import HALF, Rows
from ponder.core.expressions.rewriting import fixed_value, is_truth
from ponder.core.model import Spec, Variable
from ponder.core.numbers.reals import ExactNumber
from ponder.errors import PonderError, QuestionError, listing
from ponder.language import (
    arithmetic,
    calculations,
    collections,
    comparisons,
    connectives,
    kinds,
    names,
    sets,
    suppositions,
)
from ponder.language.calls import arguments, plain_arguments
from ponder.language.functions import read_call
from ponder.language.kinds import fixed_weight, read, reading_as_truth, truth, variable_of
from ponder.language.lexer import END, NEWLINE, Source
from ponder.language.parser import BARS, HEADS, INFIX, Parser, QuestionNode
from ponder.language.scope import Handlers, Scope
from ponder.language.syntax import (
    CallNode,
    ComparisonNode,
    GroupNode,
    IndexNode,
    JunctionNode,
    NameNode,
    QuotedNode,
    SupposingNode,
    SyntaxNode,
)
from ponder.language.values import Meaning, as_expression, brief, is_scalar

HANDLERS: Handlers = {
    **names.HANDLERS,
    **arithmetic.HANDLERS,
    **connectives.HANDLERS,
    **comparisons.HANDLERS,
    **collections.HANDLERS,
    **sets.HANDLERS,
    CallNode: read_call,
    QuestionNode: lambda scope, node: _refuse_question(scope, node),
    SupposingNode: lambda scope, node: _read_supposing(scope, node),
}

Asked = QuestionNode

_BEFORE_ANY_QUESTION = frozenset({END, NEWLINE, ";", "~", "∼", ":=", "≔"})
_THINGS = {1: "one thing", 2: "two things"}
_USAGES = {  # how many things stand left of the bar, and an example
    **dict.fromkeys(("E", "density"), (1, "E(x + y | b), or density(x = 1 | b)")),
    **{head: (1, f"{head}(x + y | b)") for head in ("Var", "SD", "median")},
    **{head: (2, f"{head}(x, y | b)") for head in ("Cov", "Corr")},
    "quantile": (2, "quantile(x, 0.95 | b)"),
    "calculation": (1, "P(a) - P(b), one question at a time"),
}


def parse_question(text: str, spec: Spec) -> Question:
    """Read `P(a | b)`, `E(x | b)`, `density(x = 1 | b)`, a question with another head, a bare `a | b`, or
    a calculation on answers."""
    parser, scope = _open(text, spec)
    asked = read_question(parser)
    parser.take("?")
    _finish(parser)
    return resolve_question(scope, asked)


def with_answers(part: Question, spec: Spec, value_of: Callable[[Expr], ExactNumber]) -> Question:
    """As `calculations.filled_in`, in the form that the question's text is read in."""
    filled = calculations.filled_in(part, value_of)
    return part if filled is part else parse_question(str(filled), spec)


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


def read_question(parser: Parser) -> QuestionNode:
    """A calculation on answers comes as a question with the head "calculation"."""
    start, before = parser.at, parser.questions
    if (head := HEADS.get(parser.tokens[start])) and parser.tokens[start + 1] == "(":
        parser.at += 2
        asked = parser.asking(start, head)
        is_whole = parser.tokens[parser.at] not in INFIX and parser.tokens[parser.at] not in BARS
        if is_whole and parser.questions == before + 1:
            return asked
        parser.at = start
    asked = parser.asking(start, None)
    if parser.questions > before and calculations.questions_in(asked.targets):
        asked.head = "calculation"
    return asked


def is_question_line(parser: Parser) -> bool:
    """Whether the line of a model that starts here has a question in it, and neither draws nor defines."""
    tokens = parser.tokens
    for at in range(parser.at, len(tokens)):
        if tokens[at] in _BEFORE_ANY_QUESTION:
            break
        if tokens[at] in HEADS and tokens[at + 1] == "(":
            return True
    return False


def read_question_line(parser: Parser) -> QuestionNode:
    asked = read_question(parser)
    match asked.targets:
        case [ComparisonNode(at, "=", QuestionNode(head=head), right)] if asked.head == "calculation":
            if not calculations.questions_in([right]):
                hint = "to give a probability, write x ~ chance(0.2), or x ~ chance(0.6 if y else 0.1)"
                raise parser.source.error(f"{head}(...) asks a question and cannot be set", at, hint)
    return asked


def resolve_question(scope: Scope, asked: QuestionNode) -> Question:
    scope.is_asking = True
    question = _subject(scope, asked)
    if not asked.given:
        return question
    suppositions.refuse_open_settings(scope, asked.given)
    axes: dict[Expr, SyntaxNode] = {}
    premise = _premise(scope, asked.given, axes)
    if not axes:
        return question._replace(premise=premise)
    names = [names_in(axis)[0] for axis in axes]
    for name, node in zip(names, axes.values()):
        if names.count(name) > 1 or name in premise.intervened:
            raise scope.source.error(f"{name} is both given and set", node.at, "keep one of the two")
    if question.kind == "calculation" and is_truth(question.calculation.formula):
        hint = "ask for the difference of the two sides, or fix the variable's state"
        raise scope.source.error("a table holds numbers, and this is true or false", asked.at, hint)
    is_joint = question.kind == "distribution" and all(
        reading_as_truth(scope, target) is not None for target in question.targets
    )
    return Question("table", (Rows(question, tuple(axes), is_joint),), premise)


def _subject(scope: Scope, asked: QuestionNode) -> Question:
    """The question without its premise."""
    head, targets = asked.head, asked.targets
    if head in ("P", "distribution"):
        suppositions.refuse_open_settings(scope, targets)
        values = [read(scope, node, _as_target) for node in targets]
        truths = [reading_as_truth(scope, value) for value in values]
        if head == "distribution" or any(part is None for part in truths):
            return Question("distribution", tuple(map(as_expression, values)))
        target = as_expression(truths[0]) if len(truths) == 1 else conjoin(map(as_expression, truths))
        return Question("probability", (target,))
    count, usage = _USAGES[head]
    if len(targets) != count:
        at = targets[count].at if len(targets) > count else asked.at
        message = (
            f"{'a calculation' if head == 'calculation' else head} takes {_THINGS[count]} left of the bar"
        )
        raise scope.source.error(message, at, scope.source.comma_hint(at, f"write: {usage}"))
    if head == "calculation":
        return calculations.read_calculation(scope, asked, resolve_question)
    if head == "density":
        return Question("density", (read(scope, targets[0], _as_reading),))
    quantity = as_expression(kinds.number(scope, targets[0]))
    if head in ("median", "quantile"):
        return Question(
            "quantile", (quantity, HALF if head == "median" else read(scope, targets[1], _as_level))
        )
    if head in ("E", "Var"):
        return Question("expectation" if head == "E" else "variance", (quantity,))
    if head == "SD":
        return calculations.standard_deviation(scope, asked, quantity)
    pair = quantity, as_expression(kinds.number(scope, targets[1]))
    return Question("covariance", pair) if head == "Cov" else calculations.correlation(scope, asked, *pair)


def _as_level(scope: Scope, value: Meaning) -> Expr:
    level = kinds.as_fixed_number(scope, value)
    if not 0 < level < 1:
        hint = "the 95th percentile is quantile(x, 0.95)"
        raise PonderError(f"a quantile's level is above 0 and below 1, and {brief(level)} is not", hint=hint)
    return Const(level)


def _refuse_question(scope: Scope, node: QuestionNode) -> NoReturn:
    hint = "an answer can be part of another question, but not of a model or of evidence; put in the number"
    raise PonderError(f"{node.head}(...) is a question, and cannot be used here", hint=hint)


def _read_supposing(scope: Scope, node: SupposingNode) -> Meaning:
    if not scope.is_asking:
        raise PonderError("supposing can be used only in a question", hint="write: P(a supposing x | b)")
    with scope.pointing_at(node.right):
        settings = _as_interventions(scope, comparisons.observed(scope, node.right), "supposing {}")
    return suppositions.supposed(scope, read(scope, node.left, _as_single_value), settings)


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
    reading = Call("=", (Var(setting[0]), Const(setting[1])))
    return value if value == reading else reading  # the one that was read remembers how it was typed


def _parts(scope: Scope, nodes: list[SyntaxNode]) -> Iterator[SyntaxNode]:
    """A conjunction is taken apart only if some part of it may be no proposition."""

    def stands_alone(node: SyntaxNode) -> bool:
        if type(node) is NameNode:
            return scope.has(node.text) and bool(_axis(scope, node))
        return type(node) is CallNode or (type(node) is JunctionNode and node.sign == "and")

    for node in nodes:
        if type(node) is JunctionNode and node.sign == "and" and any(map(stands_alone, node.parts)):
            yield from _parts(scope, node.parts)
        else:
            yield node


def _axis(scope: Scope, node: SyntaxNode) -> Expr | None:
    """The variable that a node names, if it has listed states and is no proposition."""
    if type(node) not in (NameNode, QuotedNode, IndexNode, GroupNode):
        return None
    variable = variable_of(scope, scope.value(node))
    return Var(variable.name) if variable and variable.true_state is None else None


def _premise(scope: Scope, nodes: list[SyntaxNode], axes: dict[Expr, SyntaxNode] | None = None) -> Premise:
    """The variables that would give a table its rows are put in `axes`, or without that are an error."""
    findings: list[Expr] = []
    likelihoods = []
    interventions: dict[str, Intervention] = {}
    for node in _parts(scope, nodes):
        if type(node) is CallNode and node.function == "likelihood":
            likelihoods.append(_likelihood(scope, node))
        elif type(node) is CallNode and node.function == "do":
            for part in _parts(scope, plain_arguments(scope, node)):
                if axes is not None and (axis := _axis(scope, part)):
                    axes[Call("do", (axis,))] = part
                    continue
                with scope.pointing_at(part):
                    settings = _as_interventions(scope, comparisons.observed(scope, part))
                for done in settings:
                    if interventions.setdefault(done.name, done) != done:
                        raise scope.source.error(f"{done.name} is set twice", part.at, "keep one value")
        elif axes is not None and (axis := _axis(scope, node)):
            axes[axis] = node
        elif type(finding := comparisons.observed(scope, node)) is Is:
            findings.append(finding)
        else:
            findings += conjuncts(as_expression(finding))
    return Premise(tuple(findings), tuple(likelihoods), tuple(interventions.values()))


def _as_interventions(scope: Scope, value: Meaning, form: str = "do({})") -> list[Intervention]:
    proposition = as_expression(kinds.as_truth(scope, value))
    return [_intervention(scope, part, form) for part in conjuncts(proposition) or (proposition,)]


def _intervention(scope: Scope, proposition: Expr, form: str) -> Intervention:
    match proposition:
        case Call("not", (Is(name, excluded),)):
            proposition = Is(name, tuple(s for s in scope.variables[name].states if s not in excluded))
    setting = fixed_value(proposition)
    if setting is None:
        hint = f"write: {form.format('sprinkler = on')}"
        raise PonderError(f"{form.strip(' ({})')} sets a variable to one fixed value", hint=hint)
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
