"""Times one peer on one workload, in whichever Python has that peer. `run.py` starts it."""

import importlib
import pickle
import sys
from functools import partial
from pathlib import Path

from timing import timed

if __name__ == "__main__":
    peer, path = importlib.import_module(f"peers.{sys.argv[1]}"), Path(sys.argv[2])
    workload, size = pickle.loads(path.read_bytes())
    try:
        if workload is not None:
            call = partial(peer.gradient if workload.theta else peer.gram, workload)
            call(*workload.inputs(2, 99))
            seconds, result = timed(lambda given: call(*given), partial(workload.inputs, size))
        elif hasattr(peer, "shots"):
            seconds, result = timed(peer.shots, lambda seed: size)
        else:
            raise NotImplementedError
        path.write_bytes(pickle.dumps((seconds, result.shape, result.tobytes())))
    except NotImplementedError:
        path.unlink()
