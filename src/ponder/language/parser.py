"""Tokens to a tree, by precedence climbing. A run of one operator is one node, however long."""

from __future__ import annotations

from dataclasses import dataclass

from ponder.core.expressions import COMPARISONS
from ponder.language import syntax
from ponder.language.cursor import Cursor
from ponder.language.lexer import CLOSERS, END, NEWLINE
from ponder.language.syntax import SyntaxNode
from ponder.limits import MAX_EXPRESSION_DEPTH

# How tightly the operators bind.
LOOSEST, SUPPOSING, IF, IFF, IMPLIES, OR, XOR, AND, NOT = range(9)
COMPARISON, RANGE, SUM, PRODUCT, SIGN, POWER, SUFFIX = range(9, 16)

COMPASS = {
    "east": (1, 0),
    "west": (-1, 0),
    "north": (0, 1),
    "south": (0, -1),
    "northeast": (1, 1),
    "northwest": (-1, 1),
    "southeast": (1, -1),
    "southwest": (-1, -1),
}

_SPELLINGS = [
    (IF, "if", ""),
    (IFF, "iff", "<-> <=> ↔ ⇔ ⟺ ≡"),
    (IMPLIES, "implies", "IMPLIES -> => → ⇒ ⟹"),
    (OR, "or", "OR Or ∨ ⋁"),
    (XOR, "xor", "XOR ⊕"),
    (AND, "and", "AND And & && ∧ ⋀"),
    (COMPARISON, "=", "=="),
    (COMPARISON, "!=", "≠ <>"),
    (COMPARISON, "<", ""),
    (COMPARISON, "<=", "≤ ⩽"),
    (COMPARISON, ">", ""),
    (COMPARISON, ">=", "≥ ⩾"),
    (COMPARISON, "in", "IN ∈"),
    (COMPARISON, "not", "NOT ∉"),
    (COMPARISON, "toward", " ".join(COMPASS)),
    (RANGE, "..", ""),
    (SUM, "+", ""),
    (SUM, "-", "− –"),
    (PRODUCT, "*", "× · ⋅"),
    (PRODUCT, "/", "÷"),
    (PRODUCT, "%", ""),
    (POWER, "^", "**"),
    (SUFFIX, "[", ""),
    (SUFFIX, ".", ""),
]
INFIX = {token: (binding, sign) for binding, sign, others in _SPELLINGS for token in (sign, *others.split())}
NEGATIONS = frozenset({"not", "¬", "!", "~", "￢"})
BARS = frozenset({"|", "∣", "│", "given"})

# The words that ask a question when a bracket follows them, each with its usual spelling.
HEADS = {
    word: head
    for head, others in {
        "P": "p Pr",
        "E": "",
        "density": "",
        "distribution": "",
        "Var": "var variance Variance",
        "SD": "sd Sd std",
        "Cov": "cov covariance Covariance",
        "Corr": "corr correlation Correlation",
        "median": "Median",
        "quantile": "Quantile",
    }.items()
    for word in (head, *others.split())
}

_NO_OPERATOR = (LOOSEST, "")
_ENDS_ITEM = frozenset({",", ":", ")", "]", "}", END, NEWLINE})
_ENDS_COMPARISON = _ENDS_ITEM | BARS | {token for token, (binding, _) in INFIX.items() if binding < NOT}
_ENDS_PERCENTAGE = _ENDS_COMPARISON | {"else", "for"}


@dataclass(slots=True, eq=False, repr=False)
class QuestionNode(SyntaxNode):
    """`head(targets | given)`. `bar` is the index of the token after the targets, and `end` of the last."""

    head: str
    targets: list[SyntaxNode]
    given: list[SyntaxNode]
    bar: int
    end: int


class Parser(Cursor):
    chains = 0  # The middle of `a < b < c` is read twice, so such chains must not nest.
    questions = 0  # how many have been read

    is_drawing = False  # right of `~`, where `density` is a distribution and no question

    def expression(self, above: int = LOOSEST) -> SyntaxNode:
        """Read operands and the operators between them that bind more tightly than `above`."""
        tokens, at = self.tokens, self.at
        outer = self.depth
        if outer >= MAX_EXPRESSION_DEPTH:
            raise self.too_deep()
        left = self.leaf(at)
        following = tokens[at + 1]
        if left is not None and following in _ENDS_ITEM:
            self.at = at + 1
            return left
        self.depth = outer + 1
        if left is None:
            left = self._compound()
        elif (
            following in ("=", "!=")
            and tokens[at + 3] in _ENDS_COMPARISON
            and above < COMPARISON
            and (right := self.leaf(at + 2))
        ):
            # Most of what is ever asked is `X = state`.
            left = syntax.ComparisonNode(at + 1, following, left, right)
            self.at = at + 3
        else:
            self.at = at + 1
            left = self._after_leaf(left, following)
        binding, sign = INFIX.get(tokens[self.at], _NO_OPERATOR)
        while binding > above:
            left = self._infix(left, binding, sign)
            binding, sign = INFIX.get(tokens[self.at], _NO_OPERATOR)
        if above == LOOSEST and self.take("supposing"):  # not in INFIX, since it may be a name
            left = syntax.SupposingNode(self.at - 1, "supposing", left, self.expression(SUPPOSING))
        self.depth = outer
        return left

    def expressions(self) -> list[SyntaxNode]:
        """Read one or more, separated by commas."""
        nodes = [self.expression()]
        while self.tokens[self.at] == ",":
            self.at += 1
            nodes.append(self.expression())
        return nodes

    def asking(self, at: int, head: str | None) -> QuestionNode:
        """Read what stands left and right of a bar, and if there is a `head`, the bracket that ends them."""
        if self.tokens[self.at] in (END, ")"):
            raise self.source.error("the question is empty", self.at, "write: P(a | b)")
        targets, given = self.expressions(), []
        bar = self.at
        if self.tokens[bar] in BARS:
            self.at += 1
            given = self.expressions()
        if head:
            if self.tokens[self.at] == "for":
                hint = "a question is about one quantity, as in E(sum(x[i] for i in 1..3))"
                raise self.source.error(f"a loop cannot stand directly in {head}(...)", self.at, hint)
            self.close(at + 1)
            self.questions += 1
        return QuestionNode(at, head or "P", targets, given, bar, self.at - 1)

    def clauses(self) -> list[syntax.Clause]:
        """Read `for NAMES in COLLECTION` and `if CONDITION`, as many as follow."""
        clauses: list[syntax.Clause] = []
        outer, self.depth = self.depth, self.depth + 1  # A loop, like a call, takes twice the stack to read.
        while True:
            at = self.at
            if self.take("for") or (clauses and self.tokens[at + 2] in ("in", "∈") and self.take(",")):
                names = self._loop_names()
                if not self.take("∈"):
                    self.expect("in", "write: for i in 1..10")
                clauses.append(syntax.Clause(at + 1, names, self.expression(IF)))
            elif clauses and self.take("if"):
                clauses.append(syntax.Clause(at + 1, [], self.expression(IF)))
            else:
                self.depth = outer
                return clauses

    def named_arguments(self) -> dict[str, SyntaxNode]:
        """Read `name: value, ...`."""
        named: dict[str, SyntaxNode] = {}
        while self.tokens[self.at + 1] == ":":
            name = self.name("a name")
            if name.text in named:
                raise self.source.error(f"{name.text} is given twice", name.at, "keep one of them")
            self.at += 1
            named[name.text] = self.expression()
            if not self.take(","):
                break
        return named

    def _loop_names(self) -> list[str]:
        opened_at = self.at
        bracketed = self.take("(")
        names = [self.name("a name for the loop").text]
        while self.take(","):
            names.append(self.name("a name for the loop").text)
        if bracketed:
            self.close(opened_at)
        return names

    def _after_leaf(self, leaf: SyntaxNode, following: str) -> SyntaxNode:
        if type(leaf) is syntax.NameNode:
            if leaf.text in ("NOT", "Not") and following not in INFIX and following not in BARS:
                return syntax.NotNode(leaf.at, self.expression(NOT))
            return self._call(leaf.at, leaf.text) if following == "(" else leaf
        if (
            type(leaf) is syntax.NumberNode
            and following == "%"
            and self.tokens[leaf.at + 2] in _ENDS_PERCENTAGE
        ):
            self.at += 1
            return syntax.PercentNode(leaf.at, leaf)
        return leaf

    def _compound(self) -> SyntaxNode:
        at = self.at
        token = self.tokens[at]
        self.at += 1
        if token in CLOSERS:
            return self._braces(at) if token == "{" else self._brackets(at)
        if token in NEGATIONS:
            return syntax.NotNode(at, self.expression(NOT))
        if token.startswith("["):
            return syntax.RowNode(at, token)
        if INFIX.get(token) == (SUM, "-"):
            return syntax.MinusNode(at, self.expression(SIGN))
        if token == "+":
            return syntax.ArithmeticNode(at, [("+", self.expression(SIGN))])
        self.at = at
        hint = "write inf" if token == "∞" else "something is missing here"
        raise self.unexpected("a name, a number or a bracket", hint)

    def _items(self, first: SyntaxNode, opened_at: int) -> list[SyntaxNode]:
        items = [first]
        while self.take(",") and self.tokens[self.at] not in (")", "]", "}"):
            items.append(self.expression())
        self.close(opened_at)
        return items

    def _brackets(self, at: int) -> SyntaxNode:
        if self.take(CLOSERS[self.tokens[at]]):
            return syntax.TupleNode(at, [])
        first = self.expression()
        if self.tokens[at] == "(" and self.take(")"):
            return syntax.GroupNode(at, first) if type(first) is syntax.NameNode else first
        if self.tokens[self.at] == "for":
            return self._loop(first, at)
        return syntax.TupleNode(at, self._items(first, at))

    def _loop(self, body: SyntaxNode, opened_at: int) -> syntax.EachNode:
        node = syntax.EachNode(opened_at, body, self.clauses())
        self.close(opened_at)
        return node

    def _braces(self, at: int) -> SyntaxNode:
        self.depth += 1
        if self.take("}"):
            return syntax.SetNode(at, [])
        first = self.expression()
        if not self.take(":"):
            if self.tokens[self.at] == "for":
                return syntax.SetNode(at, [self._loop(first, at)])
            return syntax.SetNode(at, self._items(first, at))
        entries = [(first, self.expression())]
        if self.tokens[self.at] == "for":
            each = self._loop(entries[0][1], at)
            return syntax.MapEachNode(at, each.body, each.clauses, first)
        while self.take(",") and self.tokens[self.at] != "}":
            key = self.expression()
            if not self.take(":"):
                raise self.unexpected(":", self.source.comma_hint(key.at, "write: {key: value, key: value}"))
            entries.append((key, self.expression()))
        self.close(at)
        return syntax.MapNode(at, entries)

    def _call(self, at: int, name: str) -> SyntaxNode:
        self.at += 1
        self.depth += 1
        if name in HEADS and not (name == "density" and self.is_drawing):
            return self.asking(at, HEADS[name])
        arguments: list[SyntaxNode] = []
        while self.tokens[self.at] != ")" and self.tokens[self.at + 1] != ":":
            argument = self.expression()
            if self.tokens[self.at] == "for":
                argument = syntax.EachNode(argument.at, argument, self.clauses())
            arguments.append(argument)
            if not self.take(","):
                break
        named = self.named_arguments() if self.tokens[self.at - 1] in ("(", ",") else {}
        self.close(at + 1)
        return syntax.CallNode(at, name, arguments, named)

    def _infix(self, left: SyntaxNode, binding: int, sign: str) -> SyntaxNode:
        at = self.at
        if binding in (AND, OR):
            parts = [left]
            while INFIX.get(self.tokens[self.at], _NO_OPERATOR)[0] == binding:
                self.at += 1
                parts.append(self.expression(binding))
            return syntax.JunctionNode(at, sign, parts)
        self.depth += 1
        if self.depth > MAX_EXPRESSION_DEPTH:
            raise self.too_deep()
        if binding in (SUM, PRODUCT):
            return self._arithmetic(left, binding)
        self.at += 1
        if binding == COMPARISON:
            return self._comparison(left, sign, at)
        if binding == SUFFIX:
            return self._suffix(left, at)
        if binding == IF:
            condition = self.expression(IF)
            self.expect("else", "write: A if CONDITION else B")
            self.depth -= 1
            return syntax.IfNode(at, condition, left, self.expression(SUPPOSING))
        kind = (
            syntax.RangeNode
            if binding == RANGE
            else syntax.PowerNode
            if binding == POWER
            else syntax.ConnectiveNode
        )
        groups_rightwards = binding in (IMPLIES, POWER)
        return kind(at, sign, left, self.expression(binding - groups_rightwards))

    def _arithmetic(self, first: SyntaxNode, binding: int) -> SyntaxNode:
        at = self.at
        terms = [("+" if binding == SUM else "*", first)]
        while (operator := INFIX.get(self.tokens[self.at], _NO_OPERATOR))[0] == binding:
            self.at += 1
            terms.append((operator[1], self.expression(binding)))
        return syntax.ArithmeticNode(at, terms)

    def _comparison(self, left: SyntaxNode, sign: str, at: int) -> SyntaxNode:
        if sign == "toward":
            return self._direction(left, at)
        if sign == "not":
            if self.tokens[self.at] == "toward" or self.tokens[self.at] in COMPASS:
                self.at += 1
                return syntax.NotNode(at, self._direction(left, at + 1))
            if self.tokens[at] != "∉" and not self.take("in") and not self.take("IN"):
                self.at = at
                raise self.unexpected("an operator", "join propositions with and, or, or a comma")
            return syntax.NotNode(at, syntax.InNode(at, "in", left, self.expression(COMPARISON)))
        chains = self.chains
        right = self.expression(COMPARISON)
        if sign == "in":
            return syntax.InNode(at, "in", left, right)
        links: list[SyntaxNode] = [syntax.ComparisonNode(at, sign, left, right)]
        while (sign := INFIX.get(self.tokens[self.at], _NO_OPERATOR)[1]) in COMPARISONS:
            at = self.at
            if chains != self.chains:
                raise self.source.error(
                    "a chain of comparisons cannot contain another", at, "join them with and"
                )
            self.at += 1
            left, right = right, self.expression(COMPARISON)
            links.append(syntax.ComparisonNode(at, sign, left, right))
        self.chains += len(links) > 1
        return links[0] if len(links) == 1 else syntax.JunctionNode(at, "and", links)

    def _direction(self, left: SyntaxNode, at: int) -> SyntaxNode:
        word = self.tokens[at]
        vector = syntax.ConstantNode(at, COMPASS[word]) if word in COMPASS else self.expression(COMPARISON)
        self.expect("of", "write: blue east of gold, or blue toward (2, 1) of gold")
        return syntax.DirectionNode(at, vector, left, self.expression(COMPARISON))

    def _suffix(self, left: SyntaxNode, at: int) -> SyntaxNode:
        if self.tokens[at] == "[":
            return syntax.IndexNode(left.at, left, self._items(self.expression(), at))
        if self.tokens[self.at] not in ("x", "y"):
            hint = 'a name with a dot goes in backticks, and a state in double quotes: `a.b` = "c.d"'
            raise self.unexpected("x or y", hint)
        self.at += 1
        return syntax.AxisNode(at, left, self.tokens[self.at - 1])
