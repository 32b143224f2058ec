"""TensorFlow 2 in CPU mode."""

import checks
import tensorflow as tf
from checks import same
from tensorflow.python.eager import context


def check_a_gpu_that_no_variable_hides_is_not_listed():
    """As tensorflow-metal's, which exists only on a Mac."""
    devices = context.context()._physical_devices
    devices.append(context.PhysicalDevice("/physical_device:GPU:0", "GPU"))
    try:
        same((tf.config.list_physical_devices("GPU"), len(tf.config.list_physical_devices())), ([], 1))
    finally:
        devices.pop()


def check_eager_placement():
    tf.config.set_soft_device_placement(False)
    with tf.device("/GPU:0"):
        weight = tf.Variable(2.0)
        same(float(tf.function(lambda x: x * weight)(tf.constant(3.0))), 6)


def check_session_placement():
    given = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=1)
    for config in (None, given):
        with tf.Graph().as_default(), tf.device("/GPU:0"), tf.compat.v1.Session(config=config) as session:
            same(session.run(tf.constant(2) + 1), 3)
    same((session._config.intra_op_parallelism_threads, given.allow_soft_placement), (1, False))


if __name__ == "__main__":
    checks.main()
