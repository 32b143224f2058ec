"""The settings that argparse, click and dataclasses hand to a program."""

import sys

from _trainctl import Any, attempt, load, on_import

# Their dataclasses are no program's configuration, or are followed by their own module here.
FRAMEWORKS = ("torch", "transformers", "accelerate", "datasets", "lightning", "pytorch_lightning", "keras", "trl")
MOST_INSTANCES = 20  # A class that has more holds data.

instances = {}  # type: dict[int, int]  # By the id of their class.


def follow(owner, name, step):
    # type: (Any, str, Any) -> None
    """Like patching.after. Nearly every program imports argparse or dataclasses, so this loads nothing until it must."""
    original = getattr(owner, name)

    def function(*args, **kwargs):
        # type: (*Any, **Any) -> Any
        result = original(*args, **kwargs)
        attempt(name, step, args[0], result)
        return result

    setattr(owner, name, __import__("functools").wraps(original)(function))


def note_arguments(parser, result):
    # type: (Any, Any) -> None
    held, (namespace, unknown) = load("observer.held"), result
    if not hasattr(namespace, "__dict__") or not any(map(held.could_matter, vars(namespace))):
        return
    held.visit("argument", namespace)
    held.flush()
    # A parser that lets some flags through may be one of several, so it does not show which flags the program lacks.
    is_whole = not unknown and sys._getframe(3).f_code.co_name in ("parse_args", "parse_args_into_dataclasses")
    flags = [" ".join(action.option_strings) for action in parser._actions if action.option_strings]
    held.record.note("flags", flags)
    held.record.note("all_flags", int(is_whole and parser._subparsers is None))


@on_import("observe", "argparse")
def follow_argparse(argparse):
    # type: (Any) -> None
    follow(argparse.ArgumentParser, "parse_known_args", note_arguments)


@on_import("observe", "click.core")
def follow_click(core):
    # type: (Any) -> None
    def note_parameters(_, context):
        # type: (Any, Any) -> None
        held = load("observer.held")
        held.visit("argument", context.params)
        held.flush()

    follow(core.Command if hasattr(core.Command, "make_context") else core.BaseCommand, "make_context", note_parameters)


def offer_fields(cls, positional, args, kwargs):
    # type: (Any, tuple[str, ...], list[Any], dict[str, Any]) -> None
    held = load("observer.held")
    instances[id(cls)] = instances.get(id(cls), 0) + 1
    for name, field in cls.__dataclass_fields__.items():
        if not field.init or not held.could_matter(name):
            continue
        place = positional.index(name) if name in positional[: len(args)] else None
        value = kwargs.get(name, field.default) if place is None else args[place]
        new = held.offer("field", "%s.%s" % (cls.__name__, name), value)
        if new is not value and place is None:
            kwargs[name] = new
        elif new is not value and place is not None:
            args[place] = new
    held.flush()


def before_making(cls, positional, args, kwargs):
    # type: (Any, tuple[str, ...], list[Any], dict[str, Any]) -> None
    if not sys.modules["_trainctl.observer.held"].is_compiling[0]() and instances.get(id(cls), 0) < MOST_INSTANCES:
        attempt(cls.__name__, offer_fields, cls, positional, args, kwargs)


def follow_fields(_, cls):
    # type: (Any, Any) -> None
    """The values are changed on their way in, so that __post_init__ works with the new ones."""
    if "__init__" not in vars(cls) or cls.__module__.partition(".")[0] in FRAMEWORKS:
        return
    if not any(word in name.lower() for name in cls.__dataclass_fields__ for word in ("batch", "bs", "acc", "worker")):
        return
    load("observer.held")
    original = cls.__init__
    positional = original.__code__.co_varnames[1 : original.__code__.co_argcount]

    # cloudpickle stores this function with a script's class, so it must refer to nothing of the hook's.
    def __init__(self, *args, **kwargs):
        # type: (Any, *Any, **Any) -> None
        listed = list(args)
        if "_trainctl.observer.held" in sys.modules and "_trainctl.frameworks.arguments" in sys.modules:
            sys.modules["_trainctl.frameworks.arguments"].before_making(cls, positional, listed, kwargs)
        original(self, *listed, **kwargs)

    cls.__init__ = __import__("functools").wraps(original)(__init__)


@on_import("observe", "dataclasses")
def follow_dataclasses(dataclasses):
    # type: (Any) -> None
    follow(dataclasses, "_process_class", follow_fields)
