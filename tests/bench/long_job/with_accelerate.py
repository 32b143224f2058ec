"""The job as accelerate's guide to out-of-memory errors has it, accumulating so as to stay near its effective batch."""

import train
from accelerate.utils import find_executable_batch_size

OPTIONS = train.parse_options()


@find_executable_batch_size(starting_batch_size=OPTIONS.batch_size)
def attempt(batch_size):
    train.train(OPTIONS, batch_size, round(OPTIONS.batch_size / batch_size))


attempt()
