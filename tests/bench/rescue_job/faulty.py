"""examples/digits/train.py, with the faults that its options cannot cause. It knows nothing of who runs it.

FAULT=module needs a package that is not there. FAULT=hang blocks for ever in a step, but only once. With
`--device mps` it aborts as Metal does. Each attempt adds a line to the file `attempts`.
"""

import contextlib
import os
import resource
import sys
import threading
from pathlib import Path

ASSERTION = (
    "/BuildRoot/Library/Caches/com.apple.xbs/Sources/MetalPerformanceShaders/MPSCore/Utility/MPSLibrary.mm:218: "
    "failed assertion `MPSKernel MTLComputePipelineStateCache unable to load function cnnConv_Update_32x32."
)


def attempt(around_step=contextlib.nullcontext):
    with open("attempts", "a") as attempts:
        print(*sys.argv[1:], file=attempts)
    if os.environ["FAULT"] == "module":
        import digits_augmentations  # noqa: F401
    if "mps" in sys.argv:
        print(ASSERTION, file=sys.stderr, flush=True)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.abort()

    import digits_common
    import train

    def batches(*arguments):
        with around_step():
            if os.environ["FAULT"] == "hang" and not Path("hung").exists():
                Path("hung").touch()
                threading.Event().wait()
            yield from digits_common.batches(*arguments)

    train.batches = batches
    train.main()


if __name__ == "__main__":
    attempt()
