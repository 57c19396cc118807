"""Tuned loops for Vₐᵦ = Σₖ wₐₖ wᵦₖ var(ξₖ) on a `Band`, and for its reverse.

`table` holds the weights w as `Tape.reach` lays them out. Every array of numbers has a column for
each setting, padded to whole lanes.
"""

import numpy as np

from ...compiling import compiled
from ...states.loops.lanes import WIDTH, add_to, load, splat, store


@compiled
def covariance(
    table: np.ndarray,
    variances: np.ndarray,
    reach: np.ndarray,
    starts: np.ndarray,
    width: int,
    entries: np.ndarray,
) -> None:
    """Fill the band's `entries`."""
    for block in range(0, table.shape[1], WIDTH):
        for a in range(len(reach)):
            for b in range(max(0, a - width), a + 1):
                total = splat(0.0)
                for k in range(reach[a, 0], reach[b, 1]):
                    product = load(table, reach[a, 2] + k, block) * load(
                        table, reach[b, 2] + k, block
                    )
                    total += product * load(variances, k, block)
                store(entries, starts[a] + b, block, total)


@compiled
def reverse(
    table: np.ndarray,
    variances: np.ndarray,
    reach: np.ndarray,
    starts: np.ndarray,
    width: int,
    by_entries: np.ndarray,
    by_table: np.ndarray,
    by_variances: np.ndarray,
) -> None:
    """Fill `by_table`, and add to `by_variances`. Both follow from Σᵦ (∂/∂Vₐᵦ) wᵦₖ."""
    rows = len(reach)
    for block in range(0, table.shape[1], WIDTH):
        for a in range(rows):
            for k in range(reach[a, 0], reach[a, 1]):
                total = splat(0.0)
                for b in range(max(0, a - width), min(rows, a + width + 1)):
                    if reach[b, 0] <= k < reach[b, 1]:
                        slope = load(by_entries, starts[max(a, b)] + min(a, b), block)
                        total += slope * load(table, reach[b, 2] + k, block)
                store(by_table, reach[a, 2] + k, block, 2.0 * total * load(variances, k, block))
                add_to(by_variances, k, block, total * load(table, reach[a, 2] + k, block))
