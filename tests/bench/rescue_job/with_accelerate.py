"""The job as accelerate's guide to out-of-memory errors has it: all that allocates is inside the decorated function."""

import functools
import sys

import digits_common
import faulty
from accelerate.utils import find_executable_batch_size

FIRST = digits_common.parse_options("").batch_size
ARGUMENTS = sys.argv[:]

# The budget stands for a card's size, so it is set once for the process and not for each attempt.
digits_common.limit_memory = functools.cache(digits_common.limit_memory)


@find_executable_batch_size(starting_batch_size=FIRST)
def attempt(batch_size):
    sys.argv = [*ARGUMENTS, "--batch-size", str(batch_size), "--accum", str(round(FIRST / batch_size))]
    faulty.attempt()


attempt()
