"""Tells bright pictures from dark ones, at a batch size that is written into the code."""

import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(0)
images = np.random.standard_normal((1024, 8, 8, 1)).astype("float32")
labels = (images.mean((1, 2, 3)) > 0).astype("int32")
model = keras.Sequential(
    [
        keras.Input((8, 8, 1)),
        layers.UpSampling2D(20),
        layers.Conv2D(16, 3, activation="relu"),
        layers.GlobalAveragePooling2D(),
        layers.Dense(2, activation="softmax"),
    ]
)
model.compile(optimizer="adam", loss="sparse_categorical_crossentropy")
history = model.fit(images, labels, batch_size=512, epochs=1, verbose=2)
print(f"{int(model.optimizer.iterations)} updates from {history.params['steps']} batches")
