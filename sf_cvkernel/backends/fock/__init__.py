"""The batched Fock simulator, which finds its own cutoff.

`folding` and `stages` put a network's gates in order. For each chunk of rows, a `FockRun` then
takes a `Register` through them: `preparations`, `gates` (by `chains`) and `channels` (by `kraus`).
Whatever a step drops is charged to the `ErrorBudget`. `gradients` retraces such a run.
"""

from .backend import FockBackend

__all__ = ["FockBackend"]
