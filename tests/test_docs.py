"""The examples in the docs run as written, each page in a folder of its own.

A `pycon` block is a doctest. In a `console` block each `$ ponder ...` is run, and `...` in its output stands
for anything. A block opened with `file=NAME` is saved under that name first. Other blocks are not run.
"""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import pytest

from ponder.core import distributions

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(`{3,})([\w ]*?)(?: file=(\S+))?\n(.*?)^\1$", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
SOURCES = [
    path for path in sorted(ROOT.glob("src/ponder/**/*.py")) if ">>> " in path.read_text(encoding="utf-8")
]


def run_doctest(text, names, label):
    test = doctest.DocTestParser().get_doctest(text, names, label, label, 0)
    report = []
    doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.append, clear_globs=False)
    assert not report, "".join(report)
    return test.globs


def run_console(text, run_ponder):
    for step in re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, _, expected = step.partition("\n")
        words = shlex.split(command, comments=True)
        target = words.pop() if words[-2:-1] == [">"] and words.pop(-2) else None
        if words[0] == "cat":
            shown = Path(words[1]).read_text(encoding="utf-8")
        else:
            assert words[0] == "ponder", f"only ponder and cat can be run: {command}"
            result = run_ponder(*words[1:])
            assert result.status == 0 or expected.strip(), f"{command}\n{result.err}"
            if target:
                Path(target).write_text(result.out, encoding="utf-8")
            out = "" if target else result.out
            shown = next(
                (text for text in (out, out + result.err, result.err + out) if fits(expected, text)),
                out + result.err,
            )
        assert fits(expected, shown), f"$ {command}\n{shown}"


def fits(expected, shown):
    return doctest.OutputChecker().check_output(expected, shown, FLAGS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, run_ponder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(distributions, "_ENTRIES", dict(distributions._ENTRIES))  # a page registers one
    text, names = page.read_text(encoding="utf-8"), {}
    for _, language, file, content in BLOCK.findall(text):
        if file:
            Path(file).write_text(content, encoding="utf-8")
        elif language == "pycon":
            names = run_doctest(content, names, page.name)
        elif language == "console":
            run_console(content, run_ponder)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)", re.sub(r"`[^`\n]+`", "", prose(page)))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name} links to {path}"
        assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: str(path.relative_to(ROOT / "src")))
def test_docstrings(source):
    name = ".".join(source.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    results = doctest.testmod(importlib.import_module(name), optionflags=FLAGS)
    assert results.attempted
    assert not results.failed
