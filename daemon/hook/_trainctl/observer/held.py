"""The settings that a program holds by name. The observer notes each, and puts a changed value in its place.

The daemon decides which of them is the batch size. Only whole numbers with a name that could matter are noted.
"""

import os
import sys

from _trainctl import Any, Callable, change
from _trainctl.observer import record

WORDS = ("batch", "acc", "worker", "step", "iter", "freq", "samples_per", "nbs")
CONFIG_WORDS = ("conf", "cfg", "arg", "opt", "param", "setting", "namespace", "dict", "munch", "box", "flags")
WRAPPED_MAPS = ("_content", "_fields", "_cfg_dict")  # OmegaConf, ml_collections and mmengine keep their values there.
DEEPEST, WIDEST, MOST = 4, 400, 200

is_compiling = [bool]  # type: list[Any]  # Whether torch.compile is tracing the caller, which then must do nothing.
noted = {}  # type: dict[tuple[str, str], int]
changed = []  # type: list[tuple[Callable[[int], None], int, int]]  # In config objects: setter, old and new value.


def could_matter(name):
    # type: (Any) -> bool
    if not isinstance(name, str):
        return False
    last = name.rpartition(".")[2].lower()
    return "bs" in last.split("_") or any(word in last for word in WORDS)


def offer(source, key, value):
    # type: (str, str, Any) -> Any
    """Note a value, and return the value that the program is to have."""
    if type(value) is not int or not 0 <= value < 1 << 62 or not could_matter(key):
        return value
    value = change.held_value(key, value)
    if (source, key) in noted or len(noted) < MOST:
        noted[source, key] = value
    return value


def flush():
    # type: () -> None
    record.note("held", ["%s %d %s" % (source, value, key) for (source, key), value in noted.items()])


def members(value):
    # type: (Any) -> dict[Any, Any] | None
    """The entries of what looks like a configuration. No code of the object's own is run."""
    kind = type(value)
    if issubclass(kind, dict):
        return value  # type: ignore[no-any-return]
    name = value.__name__ if kind is type or kind is type(sys) else kind.__name__
    is_config = any(word in name.rpartition(".")[2].lower() for word in CONFIG_WORDS)
    if not (is_config or hasattr(kind, "__dataclass_fields__")) or (kind is type(sys) and not is_users(vars(value))):
        return None
    try:
        own = dict(vars(value))
    except TypeError:
        return None
    for wrapped in WRAPPED_MAPS:
        if isinstance(own.get(wrapped), dict):
            return own[wrapped]  # type: ignore[no-any-return]
    if kind is not type and kind is not type(sys):
        own = dict([item for item in vars(kind).items() if type(item[1]) is int], **own)
    return None if "param_groups" in own or "_modules" in own else own


def setter(holder, entries, name):
    # type: (Any, dict[Any, Any], str) -> Callable[[int], None]
    def put(value):
        # type: (int) -> None
        if type(dict.get(entries, name)) is not int:
            vars(dict.get(entries, name))["_val"] = value
            return
        dict.__setitem__(entries, name, value)
        if type(holder) is type:
            setattr(holder, name, value)
        elif hasattr(holder, "__dict__") and (name in vars(holder) or type(vars(type(holder)).get(name)) is int):
            vars(holder)[name] = value

    return put


def visit(source, holder, prefix="", depth=0, seen=None):
    # type: (str, Any, str, int, set[int] | None) -> None
    seen = set() if seen is None else seen
    entries = None if id(holder) in seen or depth > DEEPEST else members(holder)
    if entries is None or (depth and dict.__len__(entries) > WIDEST):
        return
    seen.add(id(holder))
    for name, value in list(dict.items(entries)):
        if not isinstance(name, str) or name.startswith("_"):
            continue
        if type(value).__module__ == "omegaconf.nodes":
            value = vars(value).get("_val")
        if type(value) is not int:
            visit(source, value, prefix + name + ".", depth + 1, seen)
            continue
        new = offer(source, prefix + name, value)
        if new != value:
            put = setter(holder, entries, name)
            put(new)
            if depth and source == "object":
                keep_out_of_files(put, value, new)


def keep_out_of_files(put, old, new):
    # type: (Callable[[int], None], int, int) -> None
    """A program may save its configuration over the user's file, which must keep the user's values."""
    if not changed:
        for module, name in (("json", "dump"), ("json", "dumps"), ("yaml", "dump_all"), ("toml", "dumps")):
            with_users_values(sys.modules.get(module), name)
        omegaconf = getattr(sys.modules.get("omegaconf"), "OmegaConf", None)
        with_users_values(omegaconf, "to_yaml")
    changed.append((put, old, new))


def with_users_values(owner, name):
    # type: (Any, str) -> None
    original = getattr(owner, name, None)
    if original is None:
        return
    threading = __import__("threading")
    trainer = threading.current_thread()

    def write(*args, **kwargs):
        # type: (*Any, **Any) -> Any
        undone = changed if threading.current_thread() is trainer else []
        for put, old, _ in undone:
            put(old)
        try:
            return original(*args, **kwargs)
        finally:
            for put, _, new in undone:
                put(new)

    setattr(owner, name, staticmethod(write) if isinstance(owner, type) else write)


def is_users(names):
    # type: (dict[str, Any]) -> bool
    """Whether these are the globals of the user's code, and not of Python or of an installed package."""
    path = names.get("__file__") or ""
    is_installed = "-packages" in path or path.startswith(os.path.dirname(os.__file__))
    return names.get("__name__") == "__main__" or bool(path and not is_installed and "_trainctl" not in path)


def scan_callers():
    # type: () -> None
    """Find the constants and config objects in reach of the code that is setting the training up."""
    frame, seen = sys._getframe(), set()  # type: Any, set[int]
    while frame is not None:
        if is_users(frame.f_globals):
            if frame.f_code.co_flags & 1:  # A function's own numbers cannot be changed, but its objects can.
                for name, value in local_values(frame):
                    visit("object", value, name + ".", 1, seen)
            visit("object", frame.f_globals, "", 0, seen)
        frame = frame.f_back
    flush()


def local_values(frame):
    # type: (Any) -> list[tuple[str, Any]]
    """Before Python 3.13, reading a function's variables leaves a copy in its frame, which keeps tensors alive."""
    variables = frame.f_locals
    values = list(variables.items())
    if type(variables) is dict and sys.gettrace() is None and sys.getrefcount(variables) <= 3:
        for name in frame.f_code.co_varnames + frame.f_code.co_cellvars:
            variables.pop(name, None)
    return values
