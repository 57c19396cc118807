"""Other simulators, each driven the fastest way it offers and given a tuned NumPy overlap.

A module has `gram(workload, X)`, which raises NotImplementedError where the peer cannot run
the circuit. It may have `gradient(workload, X, theta, weights)`, and `shots(count)` for the
feedforward workload.
"""

PACKAGES = {
    "SF": "strawberryfields",
    "Piquasso": "piquasso",
    "DeepQuantum": "deepquantum",
    "MrMustard": "mrmustard",
    "MerLin": "merlin",
}
