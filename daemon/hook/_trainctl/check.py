"""Holds a changed attempt against what the first attempt held, planned or measured.

Only what is known for both is compared. A mismatch within the first updates ends the attempt, before it has saved
anything; a later one is only noted.
"""

import atexit
import os
import sys

from _trainctl import Any, append, change
from _trainctl.observer import held, record, training

ENDED = 70  # The exit status.
BUDGETS = ("max_step", "max_iter", "max_train_step", "num_step", "num_iter", "total_step", "total_iter", "train_step")

strikes = 0  # Updates in a row that had another number of batches.
last_rate = None  # type: float | None


def is_due():
    # type: () -> bool
    return training.now.number == change.number("stage")


def is_split():
    # type: () -> bool
    return is_due() and bool(change.text("split"))


def find(kind, words, ends=True):
    # type: (str, str, bool) -> None
    """`kind` is the name of a Finding::Kind. What does not end the attempt does if `retry.keep_results` forbids it."""
    if not change.fields or (kind != "not_arrived" and not change.text("split")):
        return
    ends = (ends and not change.text("lenient")) or kind == "not_arrived" or kind in change.fields.get("forbids", ())
    ends = ends and training.now.updates <= training.FIRST_UPDATES
    if ends or "finding:" + kind not in record.facts:
        record.note("finding:" + kind, [int(ends), words])
    if ends:
        end(words)


def doubt(words):
    # type: (str) -> None
    """Something that keeps a split from being shown to be the same training."""
    find("doubt", words, ends=False)


def end(words):
    # type: (str) -> None
    try:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        os.write(2, ("\ntrainctl: ending this attempt, since %s\n" % words).encode())
        append(os.path.join(os.path.dirname(record.FOLDER), "control"), b"c")
    finally:
        os._exit(ENDED)


def on_loader(size, samples):
    # type: (int, int | None) -> None
    """Before the first batch of what may be the training's loader."""
    old, new = change.number("old_loader"), change.number("loader")
    if not is_due() or not new or new == old or (samples or 0) != change.number("samples"):
        return
    if size == old:
        find("not_arrived", "its loader still makes batches of %d" % old)
    elif change.pieces() > 1 and size == new // change.pieces():
        find("divided", "the program divides its batch size by the accumulation, and made batches of %d" % size)
    elif size != new and training.now.batches:
        find("effective_batch", "its loader makes batches of %d, not %d" % (size, new))


def on_plan(updates):
    # type: (int | None) -> None
    planned = change.number("planned_updates")
    if is_split() and updates and planned and updates != planned:
        find("schedule", "it plans %d updates, not %d" % (updates, planned))


def differ(first, second):
    # type: (float, float) -> bool
    return abs(first - second) > 1e-6 * max(abs(first), abs(second))


def on_batch(rate):
    # type: (float | None) -> None
    global last_rate
    now, previous, last_rate = training.now, last_rate, rate
    if not is_split():
        return
    if now.batches == 1:
        compare_schedules()
        record.note("checked", 1)
    is_later_piece = (now.pending - 1) % change.pieces() != 0
    if is_later_piece and rate is not None and previous is not None and differ(rate, previous):
        find("schedule", "its learning rate follows the count of batches, of which a split makes more")


def compare_schedules():
    # type: () -> None
    old, new = change.text("base_rate"), record.facts.get("base_rate", b"").decode()
    if old and new and differ(float(old), float(new)):
        find("schedule", "its learning rate became %g, not %g" % (float(new), float(old)))
    schedules = training.now.schedules
    for old, new in zip(change.fields.get("schedule", []), schedules):
        for was, became in zip(old.split(), new.split()):
            if was != became and was.partition("=")[0] == became.partition("=")[0]:
                find("schedule", "its learning-rate schedule was built with %s, not %s" % (became, was))


def on_update():
    # type: () -> None
    global strikes
    now = training.now
    if not is_split():
        return
    rates = change.fields.get("rate", [])
    if len(now.rates) == now.updates <= len(rates) and not has_resumed():
        old, new = float(rates[now.updates - 1]), now.rates[-1]
        if differ(old, new):
            find("schedule", "its learning rate at update %d was %g, not %g" % (now.updates, new, old))
    # Where the first attempt shows no count, a batch may make several backward passes.
    wanted = change.number("per_update") or change.pieces()
    is_exact = change.text("per_update") and not training.may_skip and not now.ends_epoch
    is_right = now.pending == wanted or (not is_exact and now.pending % wanted == 0)
    may_have_warmed_up = now.updates == 1 and now.pending > wanted
    if now.ends_epoch or not now.pending or is_right or may_have_warmed_up:
        strikes = 0
        return
    strikes += 1
    find("effective_batch", "an update took %d of the smaller batches, not %d" % (now.pending, wanted), strikes > 1)


def has_resumed():
    # type: () -> bool
    return bool(change.text("resumes")) or "reread" in record.facts


def at_exit():
    # type: () -> None
    """A budget of steps that ran out with the batches, and not with the updates, gave a split less training."""
    now = training.now
    if not is_split() or getattr(sys, "last_value", None) is not None or now.framework or not now.batches:
        return
    for (_, key), value in held.noted.items():
        name = key.rpartition(".")[2].lower()
        is_budget = name in ("steps", "iters", "iterations") or any(word in name for word in BUDGETS)
        if is_budget and 0 <= now.batches - value <= 1 and now.updates < value - 1:
            words = "its %s of %d counts batches, so it made %d updates" % (key, value, now.updates)
            record.note("finding:schedule", [int(now.updates <= training.FIRST_UPDATES), words])


def start():
    # type: () -> None
    training.checker = sys.modules[__name__]
    atexit.register(at_exit)
