"""The one way to read XML, which is safe for a file from anywhere."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser, fromstring
from xml.parsers import expat

from ponder import limits
from ponder.errors import ModelError, Place
from ponder.formats.registry import ModelFile

# People put blank lines before the declaration, and JavaBayes writes it in capitals. XML allows neither.
_DECLARATION = re.compile(r"\A(\s*+)<\?xml\b[^>]*+>", re.I)
_DECLARED_ENCODING = re.compile(rb"(\s*+)(<\?xml\b[^>]*?\bencoding\b[^>]*+>)")


class _RootReached(Exception):
    pass


def _refuse_entity(name: str, *details: object) -> None:
    raise ModelError(
        f"the XML declares the entity {name[:40]}; entities are not allowed",
        hint="save it as plain XML or SVG",
    )


def _check_prolog(data: bytes | str) -> None:
    """Whatever can make XML grow, or reach for other files, is declared before the root element."""
    defaults = 0

    def count_default(element: str, name: str, kind: str, default: str | None, required: int) -> None:
        nonlocal defaults
        defaults += 0 if default is None else len(name) + len(default)
        if defaults > limits.MAX_DOCTYPE_DEFAULT:
            raise ModelError(
                f"the XML declares over {limits.MAX_DOCTYPE_DEFAULT} characters of default attributes"
            )

    def stop(name: str, attributes: object) -> None:
        raise _RootReached

    parser = expat.ParserCreate()
    parser.EntityDeclHandler = _refuse_entity
    parser.AttlistDeclHandler = count_default
    parser.StartElementHandler = stop
    with suppress(_RootReached, expat.ExpatError):  # the real parse reports bad syntax
        parser.Parse(data, True)


def parse(file: ModelFile, comments: bool = False) -> Element:
    """The root element. Every tag is in lower case, and without its namespace. With `comments`, those are
    elements too.

    The XML parser decodes a file that starts by declaring its encoding. Any other is read like all text.
    """
    declared = _DECLARED_ENCODING.match(file.data)
    data = (
        declared.expand(rb"\2\1") + file.data[declared.end() :]
        if declared
        else _DECLARATION.sub(r"\1", file.text)
    )
    try:
        _check_prolog(data)
        root = fromstring(data, XMLParser(target=TreeBuilder(insert_comments=True)) if comments else None)
    except ParseError as error:
        line, column = error.position
        reason = expat.ErrorString(error.code)
        raise ModelError(f"the XML is not well formed: {reason}", Place(line, column + 1)) from None
    except (ValueError, LookupError) as error:
        raise ModelError(f"the XML's encoding cannot be read: {error}", hint="save it as UTF-8") from None
    plain: dict[str, str] = {}
    for element in root.iter():
        if isinstance(tag := element.tag, str):
            element.tag = plain.get(tag) or plain.setdefault(tag, tag.rpartition("}")[2].lower())
    return root


def attribute(element: Element, name: str) -> str:
    return next((value.strip() for key, value in element.items() if key.lower() == name), "")


def parts(element: Element, known: Collection[str], owner: str) -> dict[str, list[Element]]:
    """The children by tag. One that is not known could change the model's meaning, so it is an error."""
    found: dict[str, list[Element]] = {tag: [] for tag in known}
    for child in element:
        if child.tag not in found:
            raise ModelError(f"{owner} holds <{child.tag[:40]}>, which Ponder does not understand")
        found[child.tag].append(child)
    return found


def text_of(element: Element) -> str:
    if len(element):
        raise ModelError(f"<{element.tag}> holds <{element[0].tag[:40]}> where text should be")
    return (element.text or "").strip()


def texts(elements: list[Element]) -> list[str]:
    return list(map(text_of, elements))


def only_text(elements: list[Element], owner: str) -> str | None:
    if len(elements) > 1:
        raise ModelError(f"{owner} has <{elements[0].tag}> twice")
    return text_of(elements[0]) if elements else None
