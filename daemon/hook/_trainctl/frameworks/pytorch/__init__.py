"""The tasks for PyTorch. Importing a module of this package registers that module's patches."""

from _trainctl.frameworks.pytorch import cap, cpu, distributed, housekeeping, loader, saves, steps
