"""Peak memory of one large Gram matrix, beside the size of the matrix itself."""

import argparse
import resource
import sys

from workloads import data

from sf_cvkernel import CVKernel


def peak_gigabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("circuit")
    parser.add_argument("--rows", type=int, default=20_000)
    options = parser.parse_args()
    kernel = CVKernel(options.circuit)
    X = data(options.rows, kernel.template.columns or 2, 0)
    kernel(X[:500])
    before = peak_gigabytes()
    size = kernel(X).nbytes / 1e9
    print(f"matrix {size:.2f} GB, peak {peak_gigabytes():.2f} GB, of which {before:.2f} GB before")
