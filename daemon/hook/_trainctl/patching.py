"""Ways to change a framework's functions. A name that this version of the framework lacks is passed over."""

from _trainctl import Any, Callable, attempt, on_import


def find(owner, path):
    # type: (Any, str) -> Any
    """The attribute at a dotted path, or None. The empty path leads to the owner."""
    for name in filter(None, path.split(".")):
        owner = getattr(owner, name, None)
    return owner


def replace(owner, name, value):
    # type: (Any, str, Any) -> None
    if hasattr(owner, name):
        setattr(owner, name, value)


def named_after(original, function):
    # type: (Any, Any) -> Any
    """Pickle finds a function by its name, and argument parsers read its signature."""
    import functools  # Not at the top: the files task loads this module at Python's start.

    copied = [name for name in functools.WRAPPER_ASSIGNMENTS if hasattr(original, name)]
    return functools.wraps(original, copied, ["__dict__"] if hasattr(original, "__dict__") else [])(function)


def answer(owner, names, make=lambda: None):
    # type: (Any, str, Callable[[], Any]) -> None
    """Have each of these functions do nothing but return the result of `make`."""

    def stand_in(name):
        # type: (str) -> Any
        # A new function for each name: torch.compile refuses a function that is in its table twice.
        def function(*args, **kwargs):
            # type: (*Any, **Any) -> Any
            return make()

        function.__name__ = function.__qualname__ = name
        function.__module__ = getattr(owner, "__name__", __name__)
        return function

    for name in names.split():
        replace(owner, name, stand_in(name))


def positional_names(function):
    # type: (Any) -> list[str]
    inspect = __import__("inspect")
    if not hasattr(inspect, "signature"):
        return list(inspect.getargspec(function).args)
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]


class Call(object):
    """The arguments of one call, by name, whether they were passed by position or by keyword."""

    result = None  # type: Any  # Once the call has returned.

    def __init__(self, names, args, kwargs):
        # type: (Any, tuple[Any, ...], dict[str, Any]) -> None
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
        """Set these arguments to None, but only where given: this version of the function may lack some."""
        for name in names:
            if self.get(name) is not None:
                self.set(name, None)


def adjusted(original, adjust, names=None):
    # type: (Any, Callable[[Call], None], list[str] | None) -> Any
    """A function whose arguments `adjust` changes. If `adjust` fails, the call goes ahead as it was written."""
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
    # type: (Any, str, Callable[[Call], None], list[str] | None) -> None
    """`names` are those of the positional parameters, for a function that has no signature to read."""
    if owner is not None and hasattr(owner, name):
        setattr(owner, name, adjusted(getattr(owner, name), adjust, names))


def after(owner, name, finish, names=()):
    # type: (Any, str, Callable[[Call], None], Any) -> None
    """Let `finish` see each call of a function once the call has returned, and change the result."""
    if owner is None or not hasattr(owner, name):
        return
    original = getattr(owner, name)

    def function(*args, **kwargs):
        # type: (*Any, **Any) -> Any
        call = Call(names, args, kwargs)
        call.result = original(*args, **kwargs)
        attempt(getattr(original, "__qualname__", name), finish, call)
        return call.result

    setattr(owner, name, named_after(original, function))


def on_call(task, modules, paths, when=before):
    # type: (str, str, str, Any) -> Callable[[Any], Any]
    """Like on_import, for a step that runs `before` or `after` the functions at these dotted paths in the modules."""

    def register(step):
        # type: (Any) -> Any
        def patch(module):
            # type: (Any) -> None
            for path in paths.split():
                owner, _, name = path.rpartition(".")
                when(find(module, owner), name, step)

        on_import(task, modules)(named_after(step, patch))
        return step

    return register
