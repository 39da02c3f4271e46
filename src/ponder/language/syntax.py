"""The tree that the parser builds, and the signs that it reads.

A node is a plain tuple, for speed: its kind, the index of the token that an error should point at, and:

| kind | parts |
|---|---|
| name, quoted, text, number, row | the word, the name in backticks, the text, the digits, the row's token |
| constant | a truth, or the vector of a compass direction |
| group, not, neg, percent | an operand (only a bare name is kept as a group) |
| and, or, tuple, set | a list of operands |
| sum, product | a list of (sign, operand) |
| compare | sign, left, right |
| implies, iff, xor, in, range, power | left, right |
| direction | a vector, left, right |
| if | condition, then, otherwise |
| map | a list of (key, value) |
| each | an operand and its clauses |
| map_each | a (key, value) and its clauses |
| call | name, a list of arguments, a dict of named arguments |
| index | an operand, a list of indices |
| axis | an operand, "x" or "y" |

A clause is `("for", at, names, collection)` or `("where", at, condition)`.
"""

from __future__ import annotations

from typing import Any

Node = tuple[Any, ...]

LOOSEST, IF, IFF, IMPLIES, OR, XOR, AND, NOT, COMPARISON, RANGE, SUM, PRODUCT, SIGN, POWER, SUFFIX = range(15)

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
KEYWORDS = frozenset({"not", "and", "or", "implies", "in", "if", "else", "for"})

STRAY_HINTS = {
    "|": "| means 'given' and stands once in a question; write or for a disjunction",
    "||": "write or for a disjunction, and one | for 'given'",
    "//": "a comment starts with #; floor(a / b) divides whole numbers",
    ":=": "each statement starts on a line of its own; = compares",
    "~": "each statement starts on a line of its own",
    "\\": "write and, or, not, or the signs ∧ ∨ ¬",
    "else": "write: A if CONDITION else B",
    "if": "write: A if CONDITION else B",
    "is": "= compares: x = sunny, or x % 2 = 0",
    "mod": "% gives the remainder: x % 2 = 0",
    "?": "write: A if CONDITION else B",
    "for": "a loop stands inside brackets, as in any(x[i] for i in 1..3), or ends a statement",
    **dict.fromkeys(("<", ">", "<=", ">="), 'a state with signs in it goes in double quotes: X = "<5"'),
}

# What textbooks and other languages write before a bracket, in lower case.
FOREIGN_WORDS = {
    word: f"write: {form}"
    for words, form in {
        "bernoulli bern flip": "x ~ chance(p)",
        "categorical discrete": "x ~ choice({a: 0.3, b: 0.7})",
        "u uniform": "x ~ uniform(18, 26) for an interval, or x ~ uniform(1..6) for whole numbers",
        "n gaussian": "x ~ normal(mean: 0, sd: 1)",
        "weibull": "u ~ exponential(1), and then x := scale * u ^ (1 / shape)",
        "hypergeometric": "x ~ choice({k: combinations(m, k) * combinations(t - m, n - k) for k in 0..n}, "
        "normalise: true)",
        "len": "size(collection)",
        "range": "1..10, which includes both ends",
        "pr prob": "P(a | b)",
        "e": "E(x | b)",
        "var variance": "E(x^2) and E(x); the variance is the first less the square of the second",
    }.items()
    for word in words.split()
}
