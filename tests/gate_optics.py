"""Records of a measurement-induced gate from plain NumPy, with the mistakes that a lab makes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

STEP, WINDOW = 5e-9, 20
TIMES = (np.arange(WINDOW) - (WINDOW - 1) / 2) * STEP
MODE = TIMES * np.exp(-((3e7 * TIMES) ** 2))
MODE /= np.linalg.norm(MODE)


@dataclass
class Lab:
    """The fields after `shots` are faults. Angles are in degrees, and powers are ratios."""

    gate_db: float = 8
    ancilla_db: float = 10
    eta1: float = 0.75
    eta2: float = 0.77
    points: int = 4
    shots: int = 10_000
    optical: bool = False
    traces: bool = False
    vacuum_power: tuple = (1, 1)
    unblocked: bool = False
    swapped_cables: bool = False
    swapped_records: bool = False
    stuck_at: float | None = None
    phase: float = 0
    ancilla_phase: float = 0
    jitter: float = 0
    late: tuple = (0, 0)
    gains: tuple = (0.02, 0.02)
    clearance_db: float = np.inf
    full_scale: float | None = None
    bits: int | None = None
    drift: float = 0
    mismatch: float = 0
    splitter_error: float = 0
    time_heading: str | None = None

    @property
    def differences(self):
        return np.linspace(0, np.pi, self.points)

    @property
    def T(self):
        r = self.gate_db * np.log(10) / 20
        return np.exp(-2 * np.arcsinh(np.sinh(2 * r) * np.sin(self.differences / 2)))

    def variances(self):
        """The output's true Vq and Vp. Electronic noise counts as loss."""
        seen = 1 / (1 + 10 ** (-self.clearance_db / 10))
        eta1, eta2, A = self.eta1 * seen, self.eta2 * seen, 10 ** (self.ancilla_db / 10)
        g, angle = np.sqrt(1 / self.T - 1), np.arccos(self.T**0.5) + self.splitter_error
        t, r = np.cos(angle), np.sin(angle)
        vq = 1 + eta2 * r**2 * (1 / A - 1)
        excess = g**2 * eta1 * t**2 + eta2 * r**2
        shared = 2 * g * t * r * np.sqrt(eta1 * eta2 * (1 - self.mismatch))
        return np.array([vq, 1 + g**2 + (A - 1) * (excess - shared)])

    def kernel(self):
        return 2 / np.sqrt((self.variances() + 1).prod(axis=0))

    def write(self, folder, rng):
        """Write a run, and return the path of its settings."""
        rows = []
        for k, (difference, T) in enumerate(zip(self.differences, self.T, strict=True)):
            for degrees in (0, 45, 90):
                g, name = np.sqrt(1 / T - 1), f"d{k}_a{degrees}"
                rows.append((difference, g, np.radians(degrees), self.shots, name))
                actual = 90 - degrees if self.swapped_records else degrees
                actual = actual if self.stuck_at is None else self.stuck_at
                light = self._light(T, g, actual + self.phase, self.shots, rng)
                power = 1 + self.drift * len(rows) / (3 * self.points)
                self._save(folder / name, light * np.sqrt(power), rng)
        vacuum = rng.standard_normal((2, 10 * self.shots))
        if self.unblocked:
            vacuum = self._light(1, 0, 0, 10 * self.shots, rng)
        self._save(folder / "vacuum", vacuum * np.sqrt(self.vacuum_power)[:, None], rng)
        table = pd.DataFrame(rows, columns=["difference", "g", "angle", "shots", "record"])
        table = table.assign(low=0, high=np.pi, points=self.points)
        table.to_csv(folder / "settings.csv", index=False)
        return folder / "settings.csv"

    def _light(self, T, g, degrees, shots, rng):
        """Fields are q + ip."""

        def vacuum():
            return rng.standard_normal(shots) + 1j * rng.standard_normal(shots)

        def quadrature(field, degrees):
            return (field * np.exp(-1j * np.radians(rng.normal(degrees, self.jitter, shots)))).real

        def mixed():
            signal, (q, p) = vacuum(), rng.standard_normal((2, shots))
            ancilla = q * 10 ** (-self.ancilla_db / 20) + 1j * p * 10 ** (self.ancilla_db / 20)
            angle = np.arccos(np.sqrt(T)) + self.splitter_error
            t, r = np.cos(angle), np.sin(angle)
            return t * signal - r * ancilla, r * signal + t * ancilla

        output, ancilla = mixed()
        if self.mismatch:
            ancilla = np.sqrt(1 - self.mismatch) * ancilla + np.sqrt(self.mismatch) * mixed()[1]
        output = np.sqrt(self.eta2) * output + np.sqrt(1 - self.eta2) * vacuum()
        ancilla = np.sqrt(self.eta1) * ancilla + np.sqrt(1 - self.eta1) * vacuum()
        measured = quadrature(ancilla, 90 + self.ancilla_phase)
        return np.array([quadrature(output + 1j * g * measured * self.optical, degrees), measured])

    def _save(self, path, light, rng):
        if self.traces:
            windows = rng.standard_normal((*light.shape, WINDOW))
            light = (windows + (light - windows @ MODE)[..., None] * MODE).reshape(2, -1)
        light = np.array([np.roll(row, late) for row, late in zip(light, self.late, strict=True)])
        if self.clearance_db < np.inf:
            light += rng.normal(0, 10 ** (-self.clearance_db / 20), light.shape)
        if self.full_scale:
            light = light.clip(-self.full_scale, self.full_scale)
        if self.bits:
            step = 2 * self.full_scale / 2**self.bits
            light = np.round(light / step) * step
        output, ancilla = light * np.array(self.gains)[:, None]
        if self.swapped_cables:
            output, ancilla = ancilla, output
        columns = {"output": output, "ancilla": ancilla}
        if self.traces:
            columns[self.time_heading or "time"] = STEP * np.arange(len(output))
        np.savez(path, **columns)
