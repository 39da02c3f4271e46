"""Compiled kernels on disk, in place of Numba's own cache.

That one reads only from a folder that it can also write, and watches only the file of the outermost function.
This one reads from every folder, and names each file by all that its machine code depends on.
"""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from inspect import getmodule, getsource
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config as _config
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from ponder.runtime.atomic import write_atomically

_settings: Any = _config  # Numba fills it in as it starts
_CHECK_BYTES = sha256().digest_size


def fingerprint(functions: Iterable[Callable[..., object]]) -> str:
    """A digest of the functions' source files, and of the value of each global name that they use."""
    parts, modules = set(), set()
    for function in functions:
        modules.add(getmodule(function))
        names = sorted(_names_in(function.__code__))
        parts.add(f"{function.__name__} {_described(function.__defaults__, names)}")
        for name in function.__globals__.keys() & names:
            parts.add(f"{function.__name__} {name} {_described(function.__globals__[name], names)}")
    parts.update(getsource(module) for module in modules if module)
    return sha256("\0".join(sorted(parts)).encode()).hexdigest()


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(c) for c in code.co_consts if isinstance(c, CodeType)))


def _described(value: object, names: list[str]) -> str:
    """The same in every process. Of a module or a class, only the attributes in `names` count."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')} {[_described(item, names) for item in value]}"
    if value is np:  # its version stands for it, whichever of its parts have been loaded
        return np.__version__
    if isinstance(value, (ModuleType, type)):
        used = {n: vars(value)[n] for n in names if n in vars(value)}
        held = [_described(item, [other for other in names if other != n]) for n, item in used.items()]
        return (
            f"{value.__name__} {getattr(value, '_fields', '')} {getattr(value, '_field_defaults', '')} {held}"
        )
    return repr(value) if np.isscalar(value) else getattr(value, "__name__", type(value).__name__)


def _layout(kind: object) -> str:
    """An argument's type, with the order of a named tuple's fields."""
    if hasattr(kind, "types"):
        return f"{kind} {getattr(kind, 'fields', '')} {[_layout(item) for item in kind.types]}"
    return str(kind)


class KernelCache(NullCache):
    """The compiled forms of one function, whose `fingerprint` is `digest`."""

    def __init__(self, function: Callable[..., object], digest: str) -> None:
        self._name, self._digest = function.__name__, digest
        self._folders = [
            *([Path(_settings.CACHE_DIR, "ponder")] if _settings.CACHE_DIR else []),
            Path(function.__code__.co_filename).parent / "__pycache__",
            Path(user_cache_dir("numba", appauthor=False), "ponder"),
        ]

    def _paths(self, signature: Any, codegen: Any) -> Iterator[Path]:
        tools = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
        settings = codegen.magic_tuple(), int(_settings.OPT), _settings.BOUNDSCHECK
        key = repr((self._digest, list(map(_layout, signature)), tools, settings))
        return (
            folder / f"{self._name}.{sha256(key.encode()).hexdigest()[:24]}.kernel"
            for folder in self._folders
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError):
                content = path.read_bytes()
                check, code = content[:_CHECK_BYTES], content[_CHECK_BYTES:]
                if sha256(code).digest() == check:  # damaged machine code would crash
                    return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """In the first folder that can be written, if any can."""
        if result.library.has_dynamic_globals:  # it holds addresses of this process
            return
        code = dumps(result._reduce())
        for path in self._paths(signature, result.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, sha256(code).digest() + code)
                return
