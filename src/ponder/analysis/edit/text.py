"""An edit, written into the model's own text. Only the statements that it touches change."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import product

from ponder.analysis.edit.edits import with_variables
from ponder.analysis.edit.likeness import alike
from ponder.analysis.edit.renaming import Renaming
from ponder.analysis.edit.words import last_token, reworded, spliced
from ponder.core.expressions import show_exactly, show_name
from ponder.core.expressions.questions import DERIVED_KINDS
from ponder.core.model import Dealt, Joint, Spec, jointly_drawn
from ponder.errors import ModelError, PonderError, listing
from ponder.formats import prob
from ponder.formats.tokens import has_comment, quoted
from ponder.inference.normalisation import normalised
from ponder.language import parse_model, parse_question, syntax
from ponder.language.lexer import ModelSource
from ponder.language.models.compiler import compiled
from ponder.language.models.members import Member
from ponder.language.models.statements import Statement, nodes_within, read_script, word_of
from ponder.language.parser import Parser

Lines = Mapping[str, list[str]]

_TABLES = ("conditional", "table", "chance", "choice")
_NUMERALS = (syntax.LeafNode, syntax.ConstantNode, syntax.PercentNode, syntax.NotNode)
_LISTS = (syntax.MapNode, syntax.SetNode, syntax.TupleNode)
_VERBS = {"observations": ("observe",), "potentials": ("weigh",), "utilities": ("maximize", "minimize")}


def with_text(
    before: Spec, edited: Spec, renaming: Renaming | None = None, ready: Lines | None = None
) -> Spec:
    """The `edited` model, read from the text of `before` with the edit made in it, if there was a text.

    `ready` has the lines to write for some variables, such as one loop for all the members of a family.
    """
    if edited is before:
        return before
    questions = [_question(text, edited, renaming) for text in before.questions]
    notices = list(edited.notices)
    if lost := [text for text, now in zip(before.questions, questions) if not now]:
        notices.append(f"these questions no longer fit the model: {listing(lost)}")
    if before.source:
        texts = [reworded(before.source, renaming), before.source] if renaming else [before.source]
        for text, is_thorough in product(texts, (False, True)):
            with suppress(PonderError):
                # A statement that reads a variable's states may stop making sense once they are renamed.
                readers = (c for name in renaming.states for c in before.children[name]) if renaming else ()
                forced = {renaming.name(name) for name in readers} if renaming and is_thorough else set()
                revision = _Revision(
                    text, before, edited, forced | set(ready or ()), is_thorough, ready or {}
                )
                return revision.spec(questions, notices)
        notices.append("the edit could not be made in the model's text, whose formulas and comments are lost")
    return replace(edited, questions=tuple(filter(None, questions)), notices=tuple(notices))


def with_lines(spec: Spec, ready: Lines) -> Spec:
    """The model that a text says once some variables have these lines, which may give others more states."""
    return _Revision(spec.source, spec, spec, set(ready), False, ready).spec(list(spec.questions), [], False)


def _question(text: str, spec: Spec, renaming: Renaming | None) -> str:
    """The question in the words of the edited model, or nothing if it cannot be asked."""
    now = reworded(text, renaming) if renaming else text
    meant = renaming.question(parse_question(text, renaming.spec)) if renaming and renaming.states else None
    for candidate in [now, *([str(meant)] if meant else [])]:
        with suppress(PonderError):
            asked = parse_question(candidate, spec)
            if meant is None or asked.kind == meant.kind in DERIVED_KINDS:
                return candidate
            if alike(
                (asked.kind, spec.findings(asked.premise)), (meant.kind, spec.findings(meant.premise))
            ) and (asked.kind == "distribution" or alike(asked.targets, meant.targets)):
                return candidate
    return ""


def with_statements(spec: Spec, text: str) -> Spec:
    """The model with the variables that some further statements make."""
    source = spec.source or prob.write(replace(spec, unfilled=()), [])
    try:
        read = parse_model(f"{source.rstrip()}\n{text.strip()}\n", spec.name, overrides=spec.overrides)
    except PonderError as error:
        if error.place and (line := error.place.line - source.rstrip().count("\n") - 1) > 0:
            error.place = error.place._replace(line=line)
        raise
    if spec.source:
        return read
    added = [variable for variable in read.variables if variable.name not in spec.by_name]
    if not added or any(len(getattr(read, part)) != len(getattr(spec, part)) for part in _VERBS):
        raise ModelError("only statements that make variables can be added to a model that has no text")
    return with_variables(spec, added)


class _Revision:
    """The changes to a text that make it say `wanted`. The variables in `forced` are written anew in any
    case. Unless it `is_thorough`, the untouched members of a family stay in their loop."""

    def __init__(
        self, text: str, before: Spec, wanted: Spec, forced: set[str], is_thorough: bool, ready: Lines
    ) -> None:
        self.source = source = ModelSource(text, ModelError)
        self.script = read_script(Parser(source))
        self.starts = list(source.offsets())
        self.wanted, self.overrides, self.is_thorough = wanted, before.overrides, is_thorough
        said, scope = compiled(source, self.script, before.overrides)
        self.said, self.members = normalised(said), scope.listed
        self.ready = {} if is_thorough else ready
        self.touched = forced | {
            name
            for name, variable in self.said.by_name.items()
            if not alike(variable, wanted.by_name.get(name))
        }
        self.changes: list[tuple[int, int, str]] = []
        self.written: set[str] = set()
        self.formulas: list[str] = []

    def spec(self, questions: list[str], notices: list[str], is_checked: bool = True) -> Spec:
        wanted = self.wanted
        for statement in self.script.statements:
            if statement in self.members:
                self._revise(statement)
            elif statement.verb == "describe" and word_of(statement.targets[0]) in self.touched:
                self._replace(statement.at, [])
        closing: list[str] = []
        for part, verbs in _VERBS.items():
            if not alike(getattr(self.said, part), getattr(wanted, part)):
                lines = prob.closing_statements(wanted, part)
                for statement in (s for s in self.script.statements if s.verb in verbs):
                    self._replace(statement.at, lines, statement)
                    lines = []
                closing += lines
        for (_, span), said, question in zip(self.script.questions, self.said.questions, questions):
            if said != question:
                self._replace(span.start, [question] if question else [], keep=not question)
        if added := self._lines(name for name in wanted.by_name if name not in self.said.by_name) + closing:
            last = next(s for s in reversed(self.script.statements) if s.verb != "describe")
            end = self.source.text.find("\n", self._offset(last_token(self.source, last.at)))
            if end < 0:  # the last line has no line feed
                end, added = len(self.source.text), [*added, ""]
            self.changes.append((end, end, "\n" + "\n".join(added)))
        text = spliced(self.source.text, self.changes)
        read = normalised(parse_model(text, wanted.name))
        kept = (variable for variable in wanted.variables if variable.name not in self.written)
        is_same = {v.name for v in read.visible} == {v.name for v in wanted.visible}
        if is_checked and not (is_same and all(alike(v, read.by_name.get(v.name)) for v in kept)):
            raise ModelError("the text does not say what was meant")
        if self.formulas:
            notices = [
                *notices,
                f"the formulas of {listing(dict.fromkeys(self.formulas))} are now only comments in the text",
            ]
        return replace(read, notices=tuple(notices), original=wanted.original).read_from(
            text, wanted.name, {}
        )

    def _offset(self, at: int) -> int:
        """Where a token ends."""
        return self.starts[at] + len(self.source.tokens[at])

    def _lines(self, names: Iterable[str]) -> list[str]:
        variables = [self.wanted[name] for name in names if name in self.wanted.by_name]
        self.written.update(variable.name for variable in variables)
        return [line for v in variables for line in self.ready.get(v.name, prob.statements(self.wanted, v))]

    def _is_formula(self, statement: Statement) -> bool:
        """Whether the statement says more than the numbers that a table can hold."""
        body = statement.body[0]
        if statement.verb == "choose":
            return False
        if statement.clauses or type(body) is not syntax.CallNode or body.function not in _TABLES:
            return True
        named = self.said.constants.keys() | (self.said.by_name.keys() if body.function == "chance" else ())
        inside = nodes_within(syntax.children(body))
        return any(not isinstance(node, _NUMERALS + _LISTS) or word_of(node) in named for node in inside)

    def _replace(
        self, at: int, lines: list[str], statement: Statement | None = None, keep: bool = False
    ) -> None:
        """Put the lines in place of the statement at a token. Its comments stay, and so does a formula, as
        one."""
        text, last = self.source.text, last_token(self.source, at)
        start, end = self.starts[at], self._offset(last)
        if statement and lines and self._is_formula(statement):
            keep = True
            self.formulas += [show_name(word_of(target)) for target in statement.targets] or [statement.verb]
        old = text[start:end].split("\n")
        comments = [f"# was: {line.strip()}" for line in old if keep or has_comment(line)]
        lead = text[text.rfind("\n", 0, start) + 1 : start]
        indent = "" if lead.strip() else lead
        new = "\n".join([*comments, *lines]) + "\n" * (
            not lines and bool(comments) and text[end:][:1] != "\n"
        )
        if not new and not lead.strip() and text[end : end + 1] == "\n":
            start, end = start - len(lead), end + 1
        self.changes.append((start, end, new.replace("\n", "\n" + indent)))

    def _revise(self, statement: Statement) -> None:
        members = self.members[statement]
        names = {member: [variable.name for variable in member.variables or ()] for member in members}
        for member in members:
            if member.names[0] in self.overrides and not member.bound:
                self._replace(
                    statement.at, [f"{member.names[0]} := {show_exactly(self.overrides[member.names[0]])}"]
                )
        touched = [member for member in members if not self.touched.isdisjoint(names[member])]
        if not touched:
            return
        every = [name for member in members for name in names[member]]
        cpds = (self.said[name].cpd for name in every)
        is_whole = self.is_thorough or any(
            isinstance(cpd, (Joint, Dealt)) or jointly_drawn(cpd) for cpd in cpds
        )
        last = last_token(self.source, statement.at)
        if not is_whole and len(touched) < len(members):
            at = statement.clauses[-1].at
            while at < last and self.source.tokens[at + 1] != "with":
                at += 1
            rest = self.source.text[self._offset(at) : self._offset(last)]
            lines = self._lines(name for member in touched for name in names[member])
            new = "\n".join(["".join(map(_exclusion, touched)) + rest, *lines])
            self.changes.append((self._offset(at), self._offset(last), new))
        elif (
            not is_whole
            and len(members) == 1
            and tuple(every) == members[0].names
            and set(every) - self.touched
        ):
            sign = next(at for at in range(statement.at, last) if self.source.tokens[at] in ("~", "∼"))
            rest = self.source.text[self.starts[sign] : self._offset(last)]
            each = (self._lines([n]) if n in self.touched else [f"{show_name(n)} {rest}"] for n in every)
            self._replace(statement.at, [line for lines in each for line in lines])
        else:
            self._replace(statement.at, self._lines(every), statement)


def _exclusion(member: Member) -> str:
    """The clause that takes one turn out of a loop."""
    values = {word: quoted(v) if isinstance(v, str) else show_exactly(v) for word, v in member.bound.items()}
    return " if " + " or ".join(f"{word} != {value}" for word, value in values.items())
