"""The tasks for PyTorch. Importing a module of this package registers that module's patches."""

from _trainctl import TASKS
from _trainctl.frameworks.pytorch import cap, cpu, distributed, housekeeping, loader, saves, steps

if "recompute" in TASKS:
    from _trainctl.frameworks.pytorch import recompute
