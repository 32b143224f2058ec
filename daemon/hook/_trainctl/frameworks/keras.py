"""The scale task for Keras: smaller batches in fit, evaluate and predict, and accumulation to make up for the cut."""

import numbers
import sys

from _trainctl import Any, batch
from _trainctl.patching import Call, named_after, on_call

# The modules that have defined the class Model, over Keras's versions.
MODELS = """
    keras.src.models.model keras.src.engine.training keras.engine.training tf_keras.src.engine.training
    tensorflow.python.keras.engine.training
"""

DEFAULT_SIZE = 32

# The attribute in which an optimiser whose accumulation was raised keeps the script's own accumulation.
OWN = "_trainctl_own"

# The steps of a tf.data pipeline that may follow its batching.
KEEP_BATCHES = ("Prefetch", "Cache", "Repeat", "Shuffle", "Take", "Skip", "Options", "Map", "AssertCardinality")


def rows_of(data):
    # type: (Any) -> int | None
    """The number of samples, if the data are arrays, which Keras itself cuts into batches."""
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, (list, tuple)) and data:
        first = data[0]
        while isinstance(first, (list, tuple)) and first:
            first = first[0]
        return len(data) if isinstance(first, (numbers.Number, str)) else rows_of(data[0])
    if hasattr(data, "on_epoch_end") or not len(getattr(data, "shape", ())):
        return None
    return int(data.shape[0]) if batch.is_size(data.shape[0]) else None


def dataset_size(data):
    # type: (Any) -> int | None
    """The size of a tf.data.Dataset's batches, if the batches can be split."""
    tf = sys.modules.get("tensorflow")
    if tf is None or not hasattr(data, "element_spec") or not isinstance(data, tf.data.Dataset):
        return None
    if not all(type(spec) is tf.TensorSpec and spec.shape.rank for spec in tf.nest.flatten(data.element_spec)):
        return None
    while not hasattr(data, "_batch_size"):
        kind = type(data).__name__.lstrip("_").replace("Parallel", "").replace("Dataset", "")
        if kind not in KEEP_BATCHES:
            return None
        data = data._input_dataset
    size = tf.get_static_value(data._batch_size)
    return None if size is None else int(size)


def split_batches(data, size):
    # type: (Any, int) -> Any
    """Dataset.batch itself is left alone, since scripts also use that method to cut sequences and windows."""
    tf = sys.modules["tensorflow"]
    whole = tf.nest.flatten(data.element_spec)[0].shape[0]
    exact = whole is not None and whole % size == 0  # Keeps the shape static.
    single = not isinstance(data.element_spec, tuple) or hasattr(data.element_spec, "_fields")

    def split(*parts):
        # type: (*Any) -> Any
        return tf.data.Dataset.from_tensor_slices(parts[0] if single else parts).batch(size, drop_remainder=exact)

    return data.flat_map(tf.autograph.experimental.do_not_convert(split))


class Feed(object):
    """The data that one argument gives a model. `size` is None unless the batches can be made smaller."""

    def __init__(self, data, size, steps, share=1.0):
        # type: (Any, Any, Any, float) -> None
        self.data = data
        self.steps = steps if batch.is_size(steps) else None
        self.rows = rows_of(data)
        if self.rows is None:
            size = batch.asked_of(data) or dataset_size(data)
        else:
            self.rows = int(self.rows * share)
            size = size or (batch.divide_up(self.rows, self.steps) if self.steps else DEFAULT_SIZE)
        self.size = int(size) if batch.is_size(size) else None

    def cap(self, call, size_name, steps_name):
        # type: (Call, str, str) -> Any
        """Set the batch size, and the steps that see the same data. Returns what to feed instead."""
        if self.size is None or batch.capped(self.size) == self.size:
            return self.data
        data, size = self.data, batch.capped(self.size)
        steps = self.steps and self.steps * batch.pieces(self.size)
        if self.rows is not None:
            call.set(size_name, size)
            if self.steps:
                samples = self.steps * self.size
                steps = batch.divide_up(self.rows if 0 < samples - self.rows < self.size else samples, size)
        elif batch.asked_of(data):  # A DataLoader caps itself, and the script may have taken its length as the steps.
            if steps and hasattr(data.dataset, "__len__"):
                steps = min(steps, len(data))
        else:
            if steps and self.steps == int(data.cardinality()):  # The last batch may make fewer pieces.
                steps = None
            data = split_batches(data, size)
        if self.steps:
            call.set(steps_name, steps)
        return data


def has_fixed_batch(model):
    # type: (Any) -> bool
    inputs = getattr(model, "inputs", None)
    if isinstance(inputs, (list, tuple)) and any(batch.is_size(each.shape[0]) for each in inputs if len(each.shape)):
        return True
    return any(getattr(layer, "stateful", False) for layer in model.layers)


def accumulating_optimizer(model):
    # type: (Any) -> Any
    """The optimiser that updates the model, if that optimiser can be made to accumulate."""
    outer = getattr(model, "optimizer", None)
    # Mixed precision wraps the real optimiser.
    optimizer = getattr(outer, "inner_optimizer", outer)  # type: Any
    # Where `iterations` counts batches and not updates, there is no `_iterations`, and Adam would be biased.
    if not hasattr(optimizer, "gradient_accumulation_steps") or not hasattr(optimizer, "_iterations"):
        return None
    if hasattr(optimizer, OWN):
        return optimizer
    # A built optimiser can get no more variables, a moving average advances each batch, and a strategy cannot branch.
    if optimizer.built or optimizer.use_ema or getattr(model, "_distribute_strategy", None) is not None:
        return None
    has_others = any(each is not outer and hasattr(each, "apply_gradients") for each in vars(model).values())
    return None if has_others else optimizer


def slow_schedules(cls):
    # type: (Any) -> None
    """Keras advances a learning-rate schedule with each batch, and there are now more batches."""
    original = cls._get_current_learning_rate
    if hasattr(original, OWN):
        return
    keras = sys.modules["keras"]

    def learning_rate(self):
        # type: (Any) -> Any
        if hasattr(self, OWN) and isinstance(self._learning_rate, keras.optimizers.schedules.LearningRateSchedule):
            batches = keras.ops.multiply(self._iterations, getattr(self, OWN))
            return self._learning_rate(keras.ops.floor_divide(batches, self.gradient_accumulation_steps))
        return original(self)

    cls._get_current_learning_rate = named_after(original, learning_rate)
    setattr(learning_rate, OWN, True)


def accumulate(model, size):
    # type: (Any, int) -> None
    optimizer = accumulating_optimizer(model)
    if optimizer is None:
        batch.note("train", size)
        return
    own = getattr(optimizer, OWN, optimizer.gradient_accumulation_steps or 1)
    batch.note("train", size, own)
    if not optimizer.built and batch.accumulation(size, own) > own:
        slow_schedules(type(optimizer))
        setattr(optimizer, OWN, own)
        optimizer.gradient_accumulation_steps = batch.accumulation(size, own)


@on_call("scale", MODELS, "Model.fit")
def scale_fit(call):
    # type: (Call) -> None
    model = call.args[0]
    if has_fixed_batch(model):
        return
    held_out = call.get("validation_split") or 0.0
    validation = call.get("validation_data")
    train = Feed(call.get("x"), call.get("batch_size"), call.get("steps_per_epoch"), 1.0 - held_out)

    size, steps = call.get("validation_batch_size") or call.get("batch_size"), call.get("validation_steps")
    if isinstance(validation, (list, tuple)) and validation:
        check = Feed(validation[0], size, steps)
    else:
        check = Feed(call.get("x"), size, steps, held_out) if validation is None else Feed(validation, size, steps)
    if check.size and (validation is not None or held_out):
        batch.note("other", check.size)
        # Before Keras 2.4 training and validation share one batch size.
        name = "validation_batch_size" if hasattr(model, "test_step") else "batch_size"
        data = check.cap(call, name, "validation_steps")
        if data is not check.data:
            call.set("validation_data", (data,) if isinstance(validation, (list, tuple)) else data)

    if train.size:
        call.set("x", train.cap(call, "batch_size", "steps_per_epoch"))
        accumulate(model, train.size)


@on_call("scale", MODELS, "Model.evaluate Model.predict")
def scale_inference(call):
    # type: (Call) -> None
    if call.get("_use_cached_eval_dataset") or has_fixed_batch(call.args[0]):  # The keyword marks a call by fit.
        return
    feed = Feed(call.get("x"), call.get("batch_size"), call.get("steps"))
    if feed.size:
        batch.note("other", feed.size)
        call.set("x", feed.cap(call, "batch_size", "steps"))
