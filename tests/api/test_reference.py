"""Every public name is documented, and the reference page says what the docstrings say."""

import inspect
import re

import pytest

import ponder
from tools.api_reference import MODULES, PAGE, docstring, members, module_named, reference


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: make reference"


@pytest.mark.parametrize("name", MODULES)
def test_every_public_name_is_documented(name):
    module, undocumented = module_named(name), []
    for title in module.__all__:
        thing = getattr(module, title)
        if inspect.ismodule(thing):
            assert f"{name}.{title}" in MODULES
        elif inspect.isclass(thing) or inspect.isfunction(thing):
            undocumented += [] if docstring(thing) else [title]
        elif f"`{title}`" not in docstring(module):
            undocumented.append(title)
        if inspect.isclass(thing) and name in ("ponder", "ponder.study"):
            undocumented += [
                f"{title}.{own}" for own, member in members(thing).items() if not docstring(member)
            ]
    assert not undocumented


def test_the_model_is_one_class_that_explains_every_argument():
    assert ponder.Model.__mro__ == (ponder.Model, object)
    functions = [getattr(ponder.Model, name) for name in members(ponder.Model)]
    functions += [ponder.load, ponder.parse, ponder.check]
    for function in filter(callable, functions):
        explained = re.findall(r"`(\w+)", docstring(function) + docstring(ponder.Model))
        assert set(inspect.signature(function).parameters) - {"self"} <= set(explained), function.__name__
        assert "return" in docstring(function).lower(), function.__name__
