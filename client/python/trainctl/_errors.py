"""The exceptions of this package."""

from __future__ import annotations

from typing import Any

from ._results import Job


class Error(Exception):
    """`code` is that of trainctl's JSON error, such as "no_such_job", or a code of this package's own."""

    def __init__(self, code: str, message: str) -> None:
        Exception.__init__(self, message)
        self.code = code
        self.message = message

    def __reduce__(self) -> Any:
        return Exception.__new__, (type(self), self.message), vars(self)


class JobFailed(Error):
    """A job did not succeed. The message is that of `trainctl explain`."""

    def __init__(self, job: Job, message: str) -> None:
        super().__init__("job_failed", message)
        self.job = job


class Timeout(Error, TimeoutError):
    """`wait` gave up. `jobs` has the jobs' states at that moment; the jobs themselves go on."""

    def __init__(self, jobs: list[Job], message: str) -> None:
        super().__init__("timeout", message)
        self.jobs = jobs

    def __reduce__(self) -> Any:
        return Timeout, (self.jobs, self.message)


for _kind in (Error, JobFailed, Timeout):
    _kind.__module__ = "trainctl"  # Tracebacks show this name.
