"""Takes memory piece by piece with one of the frameworks, and says how much it got."""

import argparse

from common import report, wait_for


def with_torch():
    import torch

    on_gpu = torch.cuda.is_available()
    if on_gpu:
        torch.cuda.set_per_process_memory_fraction(1.0)  # Which must not lift a cap.
    return on_gpu, lambda floats: torch.ones(floats, device="cuda" if on_gpu else "cpu")


def with_tensorflow():
    import tensorflow as tf

    gpus = tf.config.list_physical_devices("GPU")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)  # Which a cap must not make an error.
    return bool(gpus), lambda floats: tf.fill([floats], 1.0)


def with_jax():
    import jax

    return jax.default_backend() == "gpu", lambda floats: jax.numpy.ones(floats, "float32").block_until_ready()


parser = argparse.ArgumentParser()
parser.add_argument("framework", choices=["torch", "tensorflow", "jax"])
parser.add_argument("--bytes", type=int, default=0)
parser.add_argument("--make-do", action="store_true", help="carry on with less, if refused")
parser.add_argument("--gate", help="a file to wait for before letting go")
args = parser.parse_args()

on_gpu, take = globals()["with_" + args.framework]()
floats = args.bytes // 64 // 4
pieces, refusal = [], ""
try:
    while floats and len(pieces) < 64:
        pieces.append(take(floats))
except Exception as error:
    if not args.make_do:
        raise
    refusal = f"{type(error).__name__}: {error}"
report(on_gpu=on_gpu, held=len(pieces) * floats * 4, refusal=refusal)
wait_for(args.gate)
