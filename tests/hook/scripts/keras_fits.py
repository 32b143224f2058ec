"""`hook: scale` and Keras, on any backend."""

import checks
import keras
import numpy as np
from checks import same, scaled

X = np.random.default_rng(0).normal(size=(64, 3)).astype("float32")
Y = X.sum(axis=1, keepdims=True)


class Batches(keras.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.train = self.test = self.predict = 0

    def on_train_batch_end(self, batch, logs=None):
        self.train += 1

    def on_test_batch_end(self, batch, logs=None):
        self.test += 1

    def on_predict_batch_end(self, batch, logs=None):
        self.predict += 1


def new_model(optimizer=None, batch_size=None):
    model = keras.Sequential([keras.Input((3,), batch_size), keras.layers.Dense(1, kernel_initializer="ones")])
    model.compile(optimizer or keras.optimizers.Adam(0.1), "mse")
    return model


def fit(model, *args, **options):
    seen = Batches()
    model.fit(*args, shuffle=False, verbose=0, callbacks=[seen], **options)
    return seen


def same_training(make_optimizer, data, settings, plan, batches, **options):
    whole, cut = new_model(make_optimizer()), new_model(make_optimizer())
    with scaled() as observed:
        seen_whole = fit(whole, *data(), epochs=2, **options)
    with scaled(*settings) as notes:
        seen_cut = fit(cut, *data(), epochs=2, **options)
    same((observed["plan"], notes["plan"], (seen_whole.train, seen_cut.train)), (plan, settings, batches))
    assert not np.allclose(whole.get_weights()[1], 0, atol=1e-3)
    for ours, theirs in zip(cut.get_weights(), whole.get_weights()):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def shifted():
    return X, Y + 3


def adam():
    return keras.optimizers.Adam(0.1)


def check_the_effective_batch_is_kept():
    same_training(adam, shifted, (4, 4), (16, 1), (8, 32), batch_size=16)


def check_the_default_size():
    same_training(adam, shifted, (16, 2), (32, 1), (4, 8))


def check_steps_per_epoch():
    same_training(adam, shifted, (8, 2), (16, 1), (4, 8), batch_size=16, steps_per_epoch=2)


def check_a_schedule_keeps_its_pace():
    def optimizer(**options):
        return keras.optimizers.SGD(keras.optimizers.schedules.ExponentialDecay(0.1, 1, 0.7), **options)

    same_training(optimizer, shifted, (8, 2), (16, 1), (8, 16), batch_size=16)
    same_training(lambda: optimizer(gradient_accumulation_steps=2), shifted, (8, 4), (16, 2), (8, 16), batch_size=16)


def check_loss_scaling():
    same_training(lambda: keras.optimizers.LossScaleOptimizer(adam()), shifted, (16, 2), (32, 1), (4, 8))


def check_batches_made_outside_keras():
    def data():
        if keras.backend.backend() == "torch":
            from torch.utils.data import DataLoader

            return [DataLoader(list(zip(*shifted())), 16)]
        import tensorflow as tf

        return [tf.data.Dataset.from_tensor_slices(shifted()).batch(16).map(lambda x, y: (x, y)).prefetch(1)]

    same_training(adam, data, (8, 2), (16, 1), (8, 16))
    same_training(adam, data, (8, 2), (16, 1), (8, 16), steps_per_epoch=4)


def check_a_second_fit_and_a_saved_model():
    model = new_model()
    with scaled(8, 2) as notes:
        same([fit(model, X, Y, 16).train for _ in range(2)], [8, 8])
    model.save("model.keras")
    same((notes["plan"], int(keras.models.load_model("model.keras").optimizer.iterations)), ((8, 2), 8))


def check_a_small_batch_is_left_alone():
    model = new_model()
    with scaled(16, 4, old_batch_size=64, old_grad_accum=1, inside="framework"):
        same((fit(model, X, Y, 16).train, int(model.optimizer.iterations)), (4, 4))


def check_evaluation():
    model, seen = new_model(), Batches()
    with scaled(8):
        same(fit(model, X, Y, 16, validation_data=(X, Y), validation_batch_size=64).test, 8)
        same(fit(model, X, Y, 16, validation_split=0.5, validation_steps=1).test, 2)
        model.evaluate(X, Y, verbose=0, callbacks=[seen])
        same(model.predict(X, 48, verbose=0, callbacks=[seen]).shape, (64, 1))
    same((seen.test, seen.predict), (8, 8))


def check_it_says_where_it_cannot_accumulate():
    built = new_model()
    built.optimizer.build(built.trainable_variables)
    for model in (built, new_model(keras.optimizers.Adam(use_ema=True))):
        with scaled(8, 2) as notes:
            same(fit(model, X, Y, 16).train, 8)
        same((notes["plan"], int(model.optimizer.iterations)), ((8, 0), 8))


def check_what_it_cannot_cut_is_not_noted():
    with scaled(8, 2) as notes:
        same(fit(new_model(batch_size=16), X, Y, 16).train, 4)
        same(fit(new_model(), ((X, Y) for _ in range(9)), steps_per_epoch=3).train, 3)
    same(notes["plan"], ())


if __name__ == "__main__":
    checks.main()
