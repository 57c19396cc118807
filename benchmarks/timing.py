"""How a call is timed."""

import os
import sys
import time

import numpy as np


def with_native_blas():
    """Start this script again if the environment pins OpenBLAS to an older processor."""
    pins = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}
    if pins & os.environ.keys():
        environment = {name: value for name, value in os.environ.items() if name not in pins}
        os.execve(sys.executable, [sys.executable, *sys.argv], environment)


def timed(call, make_input, seconds=1.0, repeats=15):
    """The median time of `call` on inputs that it has not seen, and its result for seed 0.

    A first call warms up. It also stands as the measurement if it takes over three seconds.
    """

    def once(seed):
        given = make_input(seed)
        start = time.perf_counter()
        return call(given), time.perf_counter() - start

    time.sleep(0.1)  # Lets the threads of an earlier BLAS call stop spinning.
    result, first = once(0)
    times = [first] if first > 3 else []
    while sum(times) < seconds and len(times) < repeats:
        times.append(once(len(times) + 1)[1])
    return float(np.median(times)), result
