"""Drawing without replacement: all the variables of one statement are dealt from one deck."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from ponder.core.expressions import TRUTHS, Const, Expr, Lookup, State, Var, World, names_in
from ponder.core.model import Dealt, Deck, Defined, Variable
from ponder.errors import PonderError, TooLarge
from ponder.language.arithmetic import operate
from ponder.language.calls import arguments
from ponder.language.collections import as_collection, guarded_items, varies
from ponder.language.kinds import as_number, number
from ponder.language.models.definitions import HiddenVariables, in_each_world
from ponder.language.models.distributions import Recipe, as_state, checked_states
from ponder.language.models.members import Member, ModelScope
from ponder.language.models.random_variables import expressions_in, narrowed, picked, recipes_in
from ponder.language.models.statements import Statement, nodes_within
from ponder.language.possible import count_worlds
from ponder.language.scope import Scope
from ponder.language.syntax import CallNode, IfNode, IndexNode, NameNode, SyntaxNode
from ponder.language.values import Cases, Meaning, Quantity, as_expression, as_key, brief
from ponder.limits import MAX_COPIES, MAX_DEALT, MAX_POOL_CASES, MAX_STATES

_FORMS = "write deal(1..52), deal({red: 7, blue: 13}), or rank, suit ~ deal(1..13, {clubs, hearts})"


def is_deal(node: SyntaxNode) -> bool:
    """Whether what follows `~` is a deal, or cases of deals."""
    parts = nodes_within([node]) if type(node) in (IfNode, IndexNode) else (node,)
    return any(type(part) is CallNode and part.function == "deal" for part in parts)


def read_deal(scope: Scope, call: CallNode) -> Recipe | Cases:
    """A recipe whose parameters are the copies of its states. With several collections, a card has one value
    from each, and those are the recipe's `members`."""
    if not call.arguments:
        raise PonderError("deal needs something to deal from", hint=_FORMS)
    found = arguments(scope, CallNode(call.at, call.function, [], call.named), optional=["copies"])
    each = number(scope, found["copies"]) if found else 1

    def recipe(*decks: Meaning) -> Recipe | Cases:
        for place, deck in enumerate(decks):
            if type(deck) is Cases:
                return deck.apply(lambda case: recipe(*decks[:place], case, *decks[place + 1 :]))  # noqa: B023
        parts = [_copies(scope, deck) for deck in decks]
        scope.spend(min(math.prod(map(len, parts)), MAX_STATES + 1))
        if len(parts) == 1 and each == 1:
            weights = tuple(map(as_expression, parts[0].values()))
            return Recipe("deal", weights, checked_states(list(parts[0])), call.at)
        if math.prod(map(len, parts)) > MAX_STATES:
            raise TooLarge(f"a deck may have at most {MAX_STATES:,} kinds of card")
        cards = list(product(*parts))
        counts = (operate("*", each, *map(dict.__getitem__, parts, card)) for card in cards)
        states = checked_states([card if len(parts) > 1 else card[0] for card in cards])
        return Recipe("deal", tuple(map(as_expression, counts)), states, call.at, tuple(cards))

    collections = list(map(scope.value, call.arguments))
    if int in map(type, collections[1:]):
        hint = "the loop says how many are dealt: card[i] ~ deal(1..52) for i in 1..5"
        raise PonderError("deal does not take the number of cards", hint=hint)
    return recipe(*collections)


def _copies(scope: Scope, deck: Meaning) -> dict[Meaning, Quantity]:
    if type(deck) is dict:
        return {key: as_number(scope, count) for key, count in deck.items()}
    copies: dict[Meaning, Quantity] = {}
    for item, guard in guarded_items(scope, as_collection(scope, deck)):
        if varies(item):
            hint = "deal their places instead, and look the values up: x[place[1]]"
            raise PonderError("the cards of a deck cannot be variables", hint=hint)
        count = 1 if guard is True else operate("count", guard)
        copies[item] = operate("+", copies[item], count) if as_key(item) in copies else count
    return copies


def dealt_variables(scope: ModelScope, statement: Statement) -> dict[Member, list[Variable]]:
    """The variables of every turn of the statement."""
    members, node = scope.listed[statement], statement.body[0]
    for part in nodes_within([node]):
        if type(part) is NameNode and part.text in members[0].bound and not _is_rebound(part.text, node):
            message = f"the variables of one statement share one deck, so it cannot depend on {part.text}"
            raise scope.source.error(message, part.at, "give each deck a statement of its own")
    auxiliary = HiddenVariables(scope, members[0].names[0])
    cpd = narrowed(_only_deals(scope.value(node)), auxiliary)
    recipes = list(recipes_in(cpd))
    widths = {len(recipe.members[0]) if recipe.members else 1 for recipe in recipes}
    if len(statement.targets) % (width := max(widths)) or len(widths) > 1:
        raise PonderError(
            f"each card of this deck has {width} parts, and each part needs a name", hint=_FORMS
        )
    hands = [(m, m.names[at : at + width]) for m in members for at in range(0, len(m.names), width)]
    if len(hands) > MAX_DEALT:
        hint = "for one count among so many, use hypergeometric(population, successes, draws)"
        raise TooLarge(f"one statement may deal at most {MAX_DEALT:,} cards", hint=hint)
    names = [
        hand[0] if width == 1 else HiddenVariables(scope, hand[0]).next_name() + "card" for _, hand in hands
    ]
    states = _in_order([state for recipe in recipes for state in recipe.states])
    deck = _deck(scope, tuple(names), states, cpd)
    parts = {state: card for recipe in recipes for state, card in zip(recipe.states, recipe.members)}
    columns = [
        tuple(as_state(parts[state][at]) for state in states) for at in range(width if width > 1 else 0)
    ]
    options = [(_in_order(column), tuple(map(Const, column))) for column in columns]
    variables: dict[Member, list[Variable]] = {member: [] for member in members}
    variables[members[0]] += auxiliary.variables
    for place, (name, (member, hand)) in enumerate(zip(names, hands)):
        variables[member].append(Variable(name, states, Dealt(deck, place), hidden=width > 1))
        for part_name, (listed, values) in zip(hand, options):
            variables[member].append(Variable(part_name, listed, Defined(Lookup(Var(name), states, values))))
    return variables


def _is_rebound(word: str, node: SyntaxNode) -> bool:
    """Whether a loop inside the deck has a name of its own that is spelt the same."""
    return any(
        word in clause.names for part in nodes_within([node]) for clause in getattr(part, "clauses", ())
    )


def _only_deals(cpd: Meaning) -> Recipe | Cases:
    if type(cpd) is Cases:
        return cpd.apply(_only_deals)
    if type(cpd) is not Recipe or cpd.family != "deal":
        hint = "deal in a statement of its own, and then choose between the variables with :="
        raise PonderError("this is a deal in one case and not in another", hint=hint)
    return cpd


def _in_order(values: Sequence[State]) -> tuple[State, ...]:
    if all(type(value) is bool for value in values):
        return TRUTHS
    if any(type(value) is bool for value in values):
        raise PonderError("this deck mixes true and false with other values", hint="use one kind of value")
    return checked_states(list(dict.fromkeys(values)))


def _deck(scope: ModelScope, names: tuple[str, ...], states: tuple[State, ...], cpd: Recipe | Cases) -> Deck:
    written: list[Expr] = expressions_in(cpd)
    parents = names_in(*written)
    if not (cases := count_worlds(map(scope.variables.__getitem__, parents), MAX_POOL_CASES)):
        hint = f"it may depend on variables with up to {MAX_POOL_CASES:,} combinations of listed values"
        raise PonderError("this deck depends on variables with too many values", hint=hint)
    scope.spend(cases * len(states))

    def row(world: World) -> list[int]:
        recipe, counts = picked(cpd, world)
        for state, count in zip(recipe.states, counts):
            if not 0 <= count <= MAX_COPIES or count != int(count):
                hint = f"a number of copies is a whole number from 0 to {MAX_COPIES:,}"
                raise PonderError(f"the deck cannot have {brief(count)} copies of {brief(state)}", hint=hint)
        if sum(counts) < len(names):
            hint = "deal fewer; to draw with replacement, use uniform(...) or choice(...)"
            raise PonderError(f"{len(names):,} cannot be dealt from a deck of {sum(counts)}", hint=hint)
        copies = dict(zip(recipe.states, map(int, counts)))
        return [copies.get(state, 0) for state in states]

    # A case that cannot occur gets any deck that is large enough.
    rows = [found or [len(names)] * len(states) for found in in_each_world(scope, parents, row)]
    shape = [*(len(scope.variables[name].states) for name in parents), len(states)]
    return Deck(names, parents, np.array(rows, np.int64).reshape(shape))
