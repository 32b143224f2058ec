"""The job with torch.distributed.elastic's timers, which kill it if a step takes over STEP_LIMIT seconds.

Their server runs here, since the one in torchrun kills torchrun too, and nothing is restarted.
"""

import os
import queue

import faulty
from torch.distributed.elastic import timer

requests = queue.Queue()
timer.LocalTimerServer(requests, max_interval=0.1).start()
timer.configure(timer.LocalTimerClient(requests))
faulty.attempt(around_step=lambda: timer.expires(after=float(os.environ["STEP_LIMIT"])))
