"""Independent routes to a kernel, and random circuits to try them on.

A circuit here is a list of lines (name, arguments, modes). An argument is a number, or a
pair (weight, column) that stands for weight * x[column].
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array, kron
from scipy.sparse.linalg import expm_multiply

from sf_cvkernel import sf

TEN_DECIBELS = np.log(10) / 2

# name: (modes, the size of each argument)
GAUSSIAN_GATES = {
    "Dgate": (1, [0.5, 3]),
    "Xgate": (1, [0.8]),
    "Zgate": (1, [0.8]),
    "Rgate": (1, [3]),
    "Sgate": (1, [0.4, 3]),
    "Pgate": (1, [0.5]),
    "BSgate": (2, [1.5, 3]),
    "MZgate": (2, [3, 3]),
    "S2gate": (2, [0.3, 3]),
    "CXgate": (2, [0.5]),
    "CZgate": (2, [0.5]),
}
NONLINEAR_GATES = {"Kgate": (1, [1]), "CKgate": (2, [1]), "Vgate": (1, [0.05])}


def random_lines(rng, modes, depth, gates=GAUSSIAN_GATES, loss=0.0, strength=1.0):
    """Random gates on two columns of data, with a loss after the share `loss` of them."""
    names = [name for name, (width, _) in gates.items() if width <= modes]
    lines = [("Dgate", [(0.3, 0), (1.0, 1)], [0])]
    for name in map(str, rng.choice(names, depth)):
        width, sizes = gates[name]
        weights = [rng.uniform(-size, size) * (strength if size < 1 else 1) for size in sizes]
        args = [(w, int(rng.integers(2))) if rng.random() < 0.6 else w for w in weights]
        lines.append((name, args, rng.choice(modes, width, replace=False).tolist()))
        if rng.random() < loss:
            lines.append(("LossChannel", [rng.uniform(0.5, 1)], lines[-1][2][:1]))
    return lines


def blackbird(lines):
    def spell(arg):
        return f"({arg[0]!r})*{{x{arg[1]}}}" if isinstance(arg, tuple) else repr(arg)

    return "".join(f"{name}({', '.join(map(spell, args))}) | {on}\n" for name, args, on in lines)


def numbers(args, row):
    return [arg[0] * row[arg[1]] if isinstance(arg, tuple) else arg for arg in args]


def stock_program(lines, modes, row):
    program = sf.Program(modes)
    with program.context as q:
        for name, args, on in lines:
            getattr(sf.ops, name)(*numbers(args, row)) | [q[k] for k in on]
    return program


def gaussian_gram(moments):
    """The textbook overlap, from (mean, covariance) pairs."""

    def overlap(first, second):
        shift, total = first[0] - second[0], first[1] + second[1]
        return np.exp(-shift @ np.linalg.solve(total, shift) / 2) / np.sqrt(
            np.linalg.det(total / 2)
        )

    return np.array([[overlap(a, b) for b in moments] for a in moments])


def stock_gaussian_gram(lines, modes, X):
    states = [sf.Engine("gaussian").run(stock_program(lines, modes, row)).state for row in X]
    return gaussian_gram([(state.means(), state.cov()) for state in states])


class Dense:
    """A plain simulator: each gate is the exponential of its generator in a truncated basis.

    The state is an array with an axis for each mode and a last one that labels the kets
    of a mixture. It shares no code or decomposition with the package.
    """

    def __init__(self, modes, levels):
        self.levels = levels
        self.kets = np.zeros((levels,) * modes + (1,), complex)
        self.kets.flat[0] = 1

    def run(self, lines, row):
        for name, args, on in lines:
            if name == "MZgate":
                mix = ("BSgate", [np.pi / 4, np.pi / 2], on)
                self.run([("Rgate", args[1:], on[:1]), mix, ("Rgate", args[:1], on[:1]), mix], row)
                continue
            operators = self.kraus(name, *numbers(args, row))
            front = np.moveaxis(self.kets, on, range(len(on)))
            flat = front.reshape(self.levels ** len(on), -1)
            results = [operator(flat).reshape(front.shape) for operator in operators]
            kets = np.moveaxis(np.concatenate(results, axis=-1), range(len(on)), on)
            self.kets = kets[
                ..., np.sum(np.abs(kets) ** 2, axis=tuple(range(kets.ndim - 1))) > 1e-22
            ]
        return self.kets.reshape(-1, self.kets.shape[-1])

    def kraus(self, name, first=0.0, second=0.0):
        eye = np.eye(self.levels)
        a = np.diag(np.sqrt(np.arange(1, self.levels)), 1)
        n, q, p, phase = a.T @ a, a + a.T, 1j * (a.T - a), np.exp(1j * second)
        if name == "Fock":
            return [np.outer(eye[int(first)], eye[0]).dot]
        if name == "LossChannel":
            operators = [np.diag(first ** (np.arange(self.levels) / 2))]
            for k in range(1, self.levels):
                operators.append(operators[-1] @ a * np.sqrt((1 - first) / k))
            return [operator.dot for operator in operators]
        a, n, q, p = map(csr_array, (a, n, q, p))
        half_generator = {
            "Dgate": lambda: phase * a.T,
            "Xgate": lambda: -0.25j * p,
            "Zgate": lambda: 0.25j * q,
            "Rgate": lambda: 0.5j * n,
            "Sgate": lambda: -0.5 * phase * a.T @ a.T,
            "Pgate": lambda: 0.125j * q @ q,
            "Kgate": lambda: 0.5j * n @ n,
            "Vgate": lambda: 1j / 12 * q @ q @ q,
            "BSgate": lambda: phase * kron(a, a.T),
            "S2gate": lambda: phase * kron(a.T, a.T),
            "CXgate": lambda: -0.25j * kron(q, p),
            "CZgate": lambda: 0.25j * kron(q, q),
            "CKgate": lambda: 0.5j * kron(n, n),
        }[name]()
        return [
            partial(expm_multiply, csr_array(first * (half_generator - half_generator.conj().T)))
        ]


def mixture_gram(mixtures):
    return np.array([[np.sum(np.abs(a.conj().T @ b) ** 2) for b in mixtures] for a in mixtures])


def dense_gram(lines, modes, X, levels):
    return mixture_gram([Dense(modes, levels).run(lines, row) for row in X])


def squeezing_phase(delta, r):
    """Anai et al.'s ideal kernel."""
    return (1 + (np.sinh(2 * r) * np.sin(delta / 2)) ** 2) ** -0.5


def measurement_induced(delta, r, r_ancilla=TEN_DECIBELS, eta1=0.75, eta2=0.77):
    """The lossy gate's kernel, from its output variances."""
    T = np.exp(-2 * np.arcsinh(np.sinh(2 * r) * np.abs(np.sin(delta / 2))))
    g, a = np.sqrt((1 - T) / T), np.exp(-2 * r_ancilla)
    var_q = eta2 * (T + (1 - T) * a) + 1 - eta2
    var_p = (
        (np.sqrt(eta2 * T) + g * np.sqrt(eta1 * (1 - T))) ** 2
        + (g * np.sqrt(eta1 * T) - np.sqrt(eta2 * (1 - T))) ** 2 / a
        + 1 - eta2 + g**2 * (1 - eta1)
    )  # fmt: skip
    return 2 / np.sqrt((var_q + 1) * (var_p + 1))


def differences(X, Y=None):
    """x - y for every pair of rows and every column."""
    return X[:, None] - (X if Y is None else Y)[None]
