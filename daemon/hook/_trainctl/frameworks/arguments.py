"""The settings that argparse, click and dataclasses hand to a program."""

import sys

from _trainctl import Any, attempt, load, on_import

# Their dataclasses are no program's configuration, or are followed by their own module here.
FRAMEWORKS = ("torch", "transformers", "accelerate", "datasets", "lightning", "pytorch_lightning", "keras", "trl")
MOST_INSTANCES = 20  # A class that has more holds data.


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


def follow_fields(_, cls):
    # type: (Any, Any) -> None
    """The values are changed on their way in, so that __post_init__ works with the new ones."""
    if "__init__" not in vars(cls) or cls.__module__.partition(".")[0] in FRAMEWORKS:
        return
    fields = cls.__dataclass_fields__
    if not any(word in name.lower() for name in fields for word in ("batch", "bs", "acc", "worker")):
        return
    held, original = load("observer.held"), cls.__init__
    positional = original.__code__.co_varnames[1 : original.__code__.co_argcount]
    names = [name for name, field in fields.items() if field.init and held.could_matter(name)]
    made = [0]

    def offer(args, kwargs):
        # type: (list[Any], dict[str, Any]) -> None
        made[0] += 1
        for name in names:
            place = positional.index(name) if name in positional[: len(args)] else None
            value = kwargs.get(name, fields[name].default) if place is None else args[place]
            new = held.offer("field", "%s.%s" % (cls.__name__, name), value)
            if new is not value and place is None:
                kwargs[name] = new
            elif new is not value and place is not None:
                args[place] = new
        held.flush()

    def __init__(self, *args, **kwargs):
        # type: (Any, *Any, **Any) -> None
        if made[0] >= MOST_INSTANCES or held.is_compiling[0]():
            original(self, *args, **kwargs)
            return
        listed = list(args)
        attempt(cls.__name__, offer, listed, kwargs)
        original(self, *listed, **kwargs)

    cls.__init__ = __import__("functools").wraps(original)(__init__)


@on_import("observe", "dataclasses")
def follow_dataclasses(dataclasses):
    # type: (Any) -> None
    follow(dataclasses, "_process_class", follow_fields)
