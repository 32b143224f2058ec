# The NumPy digits example as Slurm jobs, one for each attempt. Its first batch size does not fit its memory.
name: digits-slurm
executor: slurm
workdir: ../digits
command: python train_numpy.py --batch-size 1024 --accum 1
resources: {memory: 350MiB, cpus: 1}
slurm:
  time: 10m
  setup: [export OMP_NUM_THREADS=1]  # or: module load python
