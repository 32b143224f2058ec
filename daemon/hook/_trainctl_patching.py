"""Ways to change a framework's functions. A name that this version of the framework lacks is passed over."""

import functools
import sys

MYPY = False
if MYPY:
    from typing import Any, Callable, Dict, List, Optional, Set, Tuple

reported = set()  # type: Set[str]


def attempt(what, step, *args):
    # type: (str, Callable[..., Any], *Any) -> bool
    """Run a step whose fault must not reach the job, nor fill its log if the step is in a loop."""
    try:
        step(*args)
    except Exception as error:
        if what not in reported:
            reported.add(what)
            sys.modules["_trainctl_hook"].report(what, error)
        return False
    return True


def find(owner, path):
    # type: (Any, str) -> Any
    """The attribute at a dotted path, or None."""
    for name in path.split("."):
        owner = getattr(owner, name, None)
    return owner


def replace(owner, name, value):
    # type: (Any, str, Any) -> None
    if hasattr(owner, name):
        setattr(owner, name, value)


def named_after(original, function):
    # type: (Any, Any) -> Any
    """Pickle finds a function by its name, and argument parsers read its signature."""
    copied = [name for name in functools.WRAPPER_ASSIGNMENTS if hasattr(original, name)]
    return functools.wraps(original, copied, ["__dict__"] if hasattr(original, "__dict__") else [])(function)


def answer(owner, names, make=lambda: None):
    # type: (Any, str, Callable[[], Any]) -> None
    """Have each of these functions do nothing but return what `make` does."""

    def stand_in(name):
        # type: (str) -> Any
        # One for each name: torch.compile keeps a table by function, and refuses a function that is in it twice.
        def function(*args, **kwargs):
            # type: (*Any, **Any) -> Any
            return make()

        function.__name__ = function.__qualname__ = name
        function.__module__ = getattr(owner, "__name__", __name__)
        return function

    for name in names.split():
        replace(owner, name, stand_in(name))


def positional_names(function):
    # type: (Any) -> List[str]
    inspect = __import__("inspect")
    if not hasattr(inspect, "signature"):
        return list(inspect.getargspec(function).args)
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]


class Call(object):
    """The arguments of one call, by name, whether they were passed by position or by keyword."""

    def __init__(self, names, args, kwargs):
        # type: (List[str], Tuple[Any, ...], Dict[str, Any]) -> None
        self._passed = names[: len(args)]
        self.args = list(args)
        self.kwargs = dict(kwargs)

    def get(self, name, default=None):
        # type: (str, Any) -> Any
        return self.args[self._passed.index(name)] if name in self._passed else self.kwargs.get(name, default)

    def set(self, name, value):
        # type: (str, Any) -> None
        if name in self._passed:
            self.args[self._passed.index(name)] = value
        else:
            self.kwargs[name] = value

    def clear(self, *names):
        # type: (*str) -> None
        """Make these None where they were given; this version of the function may not have them."""
        for name in names:
            if self.get(name) is not None:
                self.set(name, None)


def adjusted(original, adjust, names=None):
    # type: (Any, Callable[[Call], None], Optional[List[str]]) -> Any
    """A function whose arguments `adjust` changes. If that fails, the call goes ahead as it was written."""
    positional = positional_names(original) if names is None else names
    what = getattr(original, "__qualname__", original.__name__)

    def function(*args, **kwargs):
        # type: (*Any, **Any) -> Any
        call = Call(positional, args, kwargs)
        if attempt(what, adjust, call):
            return original(*call.args, **call.kwargs)
        return original(*args, **kwargs)

    return named_after(original, function)


def before(owner, name, adjust, names=None):
    # type: (Any, str, Callable[[Call], None], Optional[List[str]]) -> None
    """`names` are those of the positional parameters, for a function that has no signature to read."""
    if owner is not None and hasattr(owner, name):
        setattr(owner, name, adjusted(getattr(owner, name), adjust, names))


def after(owner, name, finish):
    # type: (Any, str, Callable[[Any], None]) -> None
    """Let `finish` see, and change, what each call of a function returns."""
    original = getattr(owner, name, None)
    if original is None:
        return

    def function(*args, **kwargs):
        # type: (*Any, **Any) -> Any
        result = original(*args, **kwargs)
        attempt(name, finish, result)
        return result

    setattr(owner, name, named_after(original, function))


def after_init(cls, finish):
    # type: (Any, Callable[[Any], None]) -> None
    """Let `finish` change each new object of a class."""
    if cls is None:
        return
    original = cls.__init__

    def init(self, *args, **kwargs):
        # type: (Any, *Any, **Any) -> None
        original(self, *args, **kwargs)
        attempt(cls.__name__, finish, self)

    cls.__init__ = named_after(original, init)
