"""Kernels: plain functions that run as they are until the work pays for loading Numba.

Mark a function with `@kernel`. Call it directly to run it uncompiled, on floats or on exact numbers, or call
`fastest(function, seconds)(...)` to have it compiled, with the kernels that it calls, when that is quicker.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache, partial
from threading import RLock
from types import FunctionType, NoneType
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

from ponder.runtime.signals import aside, stop_if_abandoned, uninterrupted

if TYPE_CHECKING:
    from numba.core.dispatcher import Dispatcher

Kernel = Callable[..., Any]
Function = TypeVar("Function", bound=Kernel)
Array = TypeVar("Array")

LOADING_SECONDS = 0.6  # about what importing Numba and reading its cache take

_lock = RLock()
_options: dict[Kernel, dict[str, Any]] = {}
_registered: set[Kernel] = set()
_compiled: dict[Kernel, Any] = {}
_dispatchers: dict[Kernel, Dispatcher] = {}
_uncompiled_seconds: dict[Kernel, float] = {}


def kernel(function: Function) -> Function:
    """Mark a function as fit for Numba, and return it unchanged."""
    _options[function] = {"forceinline": True}
    return function


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no arrays, and so is spared Numba's reference counting."""
    _options[function] = {"_nrt": False}
    return function


def inline_kernel(function: Function) -> Function:
    """A lean kernel whose call would cost much beside its body, as it does to pass tuples of arrays."""
    _options[function] = {"_nrt": False, "forceinline": True}
    return function


def vector_kernel(function: Function) -> Function:
    """A lean kernel that meets no NaN, and whose sums may be taken in any order so that they vectorise."""
    _options[function] = {"_nrt": False, "fastmath": {"nnan", "nsz", "reassoc", "contract"}}
    return function


def unowned(array: Array) -> Array:
    """Within a kernel, the array without a reference count. Neither it nor a slice may be returned."""
    return array


def pays(function: Kernel, seconds: float) -> bool:
    """Whether to compile for a job that would take `seconds` uncompiled. Small jobs add up."""
    spent = _uncompiled_seconds[function] = _uncompiled_seconds.get(function, 0.0) + seconds
    return spent > LOADING_SECONDS or function in _compiled


def fastest(function: Function, seconds: float) -> Function:
    """The kernel, compiled if that pays for a job that would take `seconds` uncompiled."""
    return compiled(function) if pays(function, seconds) else function


def compiled(function: Function) -> Function:
    """The kernel as machine code that releases the GIL, cached on disk. Division by zero gives infinity.

    A signal's handler may raise at any moment, even while the kernel is being compiled.
    """
    if function not in _compiled:
        aside(_compile, function)
    return _compiled[function]


def stop_compiling(function: Kernel) -> None:
    """From now on, callers convert their arguments to the types that the kernel has been compiled for."""
    _dispatchers[function].disable_compile()


def _compile(function: Kernel) -> None:
    with _lock:
        if function not in _compiled:
            dispatcher = _dispatchers[function] = _dispatcher(function)
            _compiled[function] = partial(_call_whole, dispatcher) if _runs_python(function) else dispatcher


def _dispatcher(function: Kernel) -> Dispatcher:
    from numba import njit
    from numba.extending import register_jitable

    from ponder.runtime.kernel_cache import KernelCache, fingerprint
    from ponder.runtime.vectors import define_vectors, vector

    _listen_to_compilations()
    _define_unowned()
    define_vectors()
    reached = _reached_from(function)
    for callee in reached & _options.keys() - _registered:
        register_jitable(error_model="numpy", no_cfunc_wrapper=True, **_options[callee])(callee)
        _registered.add(callee)
    digest = fingerprint([*reached, unowned, vector])  # the last two bring in their files
    # A callee that is compiled already is linked in as it is.
    linked = {
        name: _dispatchers[callee] for name, callee in _callees(function).items() if callee in _compiled
    }
    twin = FunctionType(function.__code__, function.__globals__ | linked, None, function.__defaults__)
    twin.__qualname__ = f"{function.__name__}_{digest[:12]}"
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **_options[function]}
    options["forceinline"] = False
    dispatcher: Any = njit(**options)(twin)
    dispatcher._cache = KernelCache(function, digest)
    # An exception from a handler would be lost in Numba, or leave it half set up.
    dispatcher.compile = partial(aside, dispatcher.compile)
    return dispatcher


def _runs_python(function: Kernel) -> bool:
    """Whether Numba runs Python code within a call, and so crashes if a signal's handler raises there.

    It does to hand back anything but a number, and to take in a random generator.
    """
    hints = get_type_hints(function)
    returns_number = hints.get("return") in (NoneType, bool, int, float)
    return not returns_number or any(hasattr(hint, "bit_generator") for hint in hints.values())


def _call_whole(dispatcher: Dispatcher, *arguments: object) -> object:
    if not dispatcher.overloads:  # this takes too long for signals to wait
        dispatcher.compile(tuple(map(dispatcher.typeof_pyval, arguments)))
    return uninterrupted(dispatcher, *arguments)


def _callees(caller: Kernel) -> dict[str, FunctionType]:
    named = {name: caller.__globals__.get(name) for name in caller.__code__.co_names}
    return {
        name: found for name, found in named.items() if isinstance(found, FunctionType) and found in _options
    }


def _reached_from(function: Kernel) -> set[Kernel]:
    """The function and the kernels that it calls by name, however indirectly."""
    reached, stack = {function}, [function]
    while stack:
        fresh = set(_callees(stack.pop()).values()) - reached
        reached |= fresh
        stack += fresh
    return reached


@cache
def _define_unowned() -> None:
    from numba.core import cgutils, types
    from numba.extending import lower_builtin, type_callable

    type_callable(unowned)(lambda context: lambda array: array)

    @lower_builtin(unowned, types.Array)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = cgutils.create_struct_proxy(signature.return_type)(context, builder, value=arguments[0])
        view.meminfo = cgutils.get_null_value(view.meminfo.type)
        return view._getvalue()


@cache
def _listen_to_compilations() -> None:
    from numba.core import event

    class Listener(event.Listener):
        said = False

        def on_start(self, started: event.Event) -> None:
            stop_if_abandoned()
            if not self.said and started.data.get("dispatcher") in _dispatchers.values():
                self.said = True
                print("Compiling Ponder's kernels. This happens once and is cached.", file=sys.stderr)

        def on_end(self, ended: event.Event) -> None:
            pass

    listener = Listener()
    for kind in ("numba:compile", "numba:run_pass"):
        event.register(kind, listener)
