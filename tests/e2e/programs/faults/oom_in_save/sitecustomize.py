"""On PYTHONPATH, makes a job's first attempt run out of memory just before Trainer completes its second checkpoint."""

import os
import sys
import time


def hog(event, arguments):
    if event == "open" and str(arguments[0]).endswith("checkpoint-2/trainer_state.json"):
        _hoard = b"x" * (3 << 30)
        time.sleep(60)  # Until the limit is noticed, where it is enforced by sampling.


if os.environ["TRAINCTL_ATTEMPT"] == "1":
    sys.addaudithook(hog)
