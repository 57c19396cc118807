"""Draw the README's figure: python docs/figure.py"""

from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from sf_cvkernel import CVKernel, CVKernelClassifier, db_to_r, plots

figure = Figure((11, 3.3), dpi=115, layout="constrained")
profiles, boundary, witness = figure.subplots(1, 3)

for level in (2, 4, 6, 8):
    kernel = CVKernel("measurement_induced", {"r": db_to_r(level)})
    plots.kernel_profile(kernel, profiles, label=f"{level} dB")
profiles.legend(ncols=2, loc="lower center", fontsize="small")
profiles.set_title("The measurement-induced kernel")

X, y = make_moons(300, noise=0.15, random_state=0)
model = CVKernelClassifier("measurement_induced", C=1).fit(X, y)
plots.decision_boundary(model, X, y, boundary, names=["x0", "x1"], resolution=400)
boundary.set_title("What it learns at 8 dB")

for eta in (1, 0.8, 0.65, 0.5):
    plots.witness("single_photon", witness, transmissivity=eta, label=f"η = {eta}")
witness.legend(fontsize="small", loc="lower right")
witness.set_title("Where a photon is nonclassical")

figure.savefig(Path(__file__).with_suffix(".png"))
