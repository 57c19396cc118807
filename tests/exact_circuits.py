"""Random circuits of every input and herald that the exact method takes."""

from references import GAUSSIAN_GATES, blackbird, random_lines

PASSIVE_GATES = {name: GAUSSIAN_GATES[name] for name in ("Rgate", "BSgate", "MZgate")}
SOURCES = ["Vacuum", "Fock", "Catstate", "Ket"]
HERALDS = [None, "count", "click", "homodyne", "heterodyne", "unread"]


def source(rng, name, mode, scale):
    """`scale` is text that multiplies the source's arguments, so that it can vary them."""
    first, second, third = rng.uniform(0.4, 1, 3).round(3)
    arguments = {
        "Vacuum": "",
        "Fock": f"{rng.integers(1, 3)}",
        "Catstate": f"{first}*{scale}, {second}, {rng.choice(['0', '1', f'{third}*{scale}'])}",
        "Ket": f"[cos({first}*{scale}), 0, sin({first}*{scale})*exp({second}j)]",
        "GKP": f"[{rng.choice([0, first])}*{scale}, {second}], {third / 3 + 0.5}*{scale}",
    }
    return f"{name}({arguments[name]}) | {mode}\n"


def herald(rng, kind, mode, scale):
    return {
        "count": f"MeasureFock(select={rng.integers(3)}) | {mode}\n",
        "click": f"MeasureThreshold(select=1) | {mode}\n",
        "homodyne": f"MeasureHomodyne(0.4, select=0.3*{scale}) | {mode}\n",
        "heterodyne": f"MeasureHeterodyne(select=0.3+0.2j) | {mode}\n",
        "unread": f"MeasureX | {mode}\nXgate(0.3*q{mode}) | 0\n",
    }[kind]


def random_circuit(rng, sources, kind, is_passive, loss, scale="1"):
    """Blackbird text on two columns. A herald taps mode 0 into a mode of its own."""
    modes = len(sources)
    text = "".join(source(rng, name, mode, scale) for mode, name in enumerate(sources))
    gates = PASSIVE_GATES if is_passive else GAUSSIAN_GATES
    text += blackbird(random_lines(rng, modes, 5, gates, loss, strength=0.4))
    text += f"Rgate({scale}*{{x0}} + {{x1}}) | 0\n"
    if kind:
        text += f"BSgate(0.7*{scale}, 0.2) | [0, {modes}]\n" + herald(rng, kind, modes, scale)
    return text
