"""DeepQuantum: all rows as one batch, in double precision."""

import deepquantum as dq
import numpy as np
import torch

from . import overlaps

torch.set_default_dtype(torch.double)

METHODS = {"Sgate": "s", "Dgate": "d", "Rgate": "ps", "BSgate": "bs", "Kgate": "k"}


def _double(values):
    return torch.as_tensor(values, dtype=torch.double)


def _gaussian_circuit(modes):
    return dq.QumodeCircuit(modes, "vac", cutoff=2, backend="gaussian")


def _run(circuit, workload, X, theta=None):
    """Gates that hold data are batched. The others are built once."""
    inputs = []
    for name, args, modes in overlaps.merged_displacements(workload.gates(X.T, theta)):
        wires, args = modes if len(modes) > 1 else modes[0], [_double(arg) for arg in args]
        if name == "LossChannel":
            circuit.loss_t(wires, *args)
        elif any(arg.ndim for arg in args):
            getattr(circuit, METHODS[name])(wires, encode=True)
            inputs += [arg.expand(len(X)) for arg in args]
        elif name == "BSgate":
            circuit.bs(wires, torch.stack(args))
        else:
            getattr(circuit, METHODS[name])(wires, *args)
    return circuit.to(torch.double)(torch.stack(inputs, 1))


def _fock_circuit(workload):
    modes, cutoff = workload.modes, workload.cutoff
    if workload.bond:
        return dq.QumodeCircuit(
            modes, workload.photons, cutoff, basis=False, mps=True, chi=workload.bond
        )
    is_lossy = workload.transmissivity < 1
    return dq.QumodeCircuit(modes, [(1, workload.photons)], cutoff, basis=False, den_mat=is_lossy)


@torch.no_grad()
def gram(workload, X):
    if workload.bond:
        return _chain_overlaps(_run(_fock_circuit(workload), workload, X))
    if workload.cutoff:
        is_pure = workload.transmissivity == 1
        rows = max(1, 2**21 // workload.cutoff ** (workload.modes * (2 - is_pure)))
        parts = np.split(X, range(rows, len(X), rows))
        states = [_run(_fock_circuit(workload), workload, part).numpy() for part in parts]
        return overlaps.fock(
            np.concatenate([s.reshape(len(p), -1) for s, p in zip(states, parts, strict=True)]),
            is_pure,
        )
    if "Catstate" in workload.names:
        return _cats(workload, X)
    covariances, means = _run(_gaussian_circuit(workload.modes), workload, X)
    if "MeasureFock" in workload.names:
        return overlaps.heralded(covariances.numpy(), workload.columns)
    return overlaps.gaussian(means[..., 0].numpy(), covariances.numpy())


def _cats(workload, X):
    """The terms share one covariance and one set of weights, so each pair is a matrix product."""
    circuit = dq.QumodeCircuit(workload.modes, "vac", cutoff=2, backend="bosonic")
    for name, args, modes in workload.lines:
        if name == "Catstate":
            circuit.cat(modes[0], _double(args[0]), _double(args[1]), args[2])
    covariances, means, weights = _run(circuit, workload, X)
    total = 2 * covariances.reshape(-1, *covariances.shape[-2:])[0].real
    points = means[..., 0] @ torch.linalg.cholesky(torch.linalg.inv(total)).to(means.dtype)
    own = torch.log(weights[0]) - (points * points).sum(-1) / 2
    scale = float(torch.linalg.det(total / 2)) ** -0.5

    def strip(rows, columns):
        mine, theirs = points[rows.start], points[columns]
        exponents = theirs @ mine.T + own[rows.start] + own[columns][:, :, None]
        return scale * torch.exp(exponents).sum((1, 2)).real.numpy()[None]

    return overlaps.by_strips(len(X), strip, pairs=1)


def _chain_overlaps(sites):
    """Matrix-product states, contracted site by site for a strip of pairs at a time."""

    def strip(rows, columns):
        left = torch.ones(len(sites[0][rows]), len(sites[0][columns]), 1, 1, dtype=torch.cdouble)
        for site in sites:
            left = torch.einsum("mnab,nbpd->mnapd", left, site[columns])
            left = torch.einsum("mnapd,mapc->mncd", left, site[rows].conj())
        return left[..., 0, 0].abs().numpy() ** 2

    return overlaps.by_strips(len(sites[0]), strip, pairs=1024)


def gradient(workload, X, theta, weights):
    theta, X, weights = _double(theta).requires_grad_(), _double(X), _double(weights)
    if workload.cutoff:
        total = (weights * overlaps.kets(_run(_fock_circuit(workload), workload, X, theta))).sum()
    else:
        covariances, means = _run(_gaussian_circuit(workload.modes), workload, X, theta)
        total = _pure_gaussian_sum(means[..., 0], covariances, weights)
    total.backward()
    return theta.grad.numpy()


def _pure_gaussian_sum(means, covariances, weights, strips=5):
    """The weighted sum of overlaps, from wave functions and on the upper triangle alone."""
    modes = means.shape[1] // 2
    inverse, q = torch.linalg.inv(covariances[:, :modes, :modes]), means[:, :modes]
    quadratic = (inverse - 1j * (inverse @ covariances[:, :modes, modes:])) / 2
    linear = (quadratic * q[:, None]).sum(-1) + 0.5j * means[:, modes:]
    constant = torch.logdet(inverse) / 2 - (q * linear.real).sum(-1)
    lower = [[*quadratic[:, a, : a + 1].T] for a in range(modes)] + [[*linear.T, 0j * constant]]
    total, height = 0, -(-len(means) // strips)
    for top in range(0, len(means), height):
        rows, columns = slice(top, top + height), slice(top, None)
        matrix = [[entry[rows, None].conj() + entry[columns] for entry in row] for row in lower]
        determinant = overlaps.eliminate(matrix, modes)
        exponent = constant[rows, None] + constant[columns] - matrix[-1][-1].real
        terms = weights[rows, columns] * torch.exp(exponent) / determinant.abs()
        total = total + 2 * terms.sum() - terms[:, :height].sum()
    return total


@torch.no_grad()
def shots(count):
    """The ancilla's outcomes become the batch of a second circuit."""
    gate = _gaussian_circuit(2)
    gate.d(0, _double(np.hypot(0.5, 0.3)), _double(np.arctan2(0.3, 0.5)))
    gate.s(1, _double(1.15), _double(0.0))
    gate.bs([0, 1], _double([np.pi / 4, 0]))
    gate.homodyne_p(1)
    gate.to(torch.double)()
    outcomes = gate.measure_homodyne(count).reshape(-1, 1)
    correction = _gaussian_circuit(2)
    correction.z(0, encode=True)
    correction.to(torch.double)(outcomes, state=gate.state_measured)
    return correction.measure_homodyne(1, wires=0)[:, 1].numpy()
