# The batch does not fit in this memory, so trainctl splits it. Needs `pip install papermill ipykernel`.
notebook: train.ipynb
parameters: {lr: 0.4}
resources: {memory: 450MiB}
