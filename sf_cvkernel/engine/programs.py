"""The programs that `Engine` is given, as instructions with every value filled in and ħ = 2."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..circuit import Circuit, Instruction, load_circuit
from ..circuit.stock.hbar import in_our_units, in_stock_units
from ..circuit.stock.programs import read_program
from ..errors import CircuitError, SettingsError, suggest

Lines = tuple[Instruction, ...]


class Program:
    """One program of a run: an ``sf.Program``, or else a `Circuit`.

    Unlike a circuit, an ``sf.Program`` may be empty, or use an earlier program's outcomes.

    Attributes
    ----------
    defaults
        The default of each free parameter, or None.
    options
        Its own run options, such as ``shots``.
    """

    def __init__(self, given: Any) -> None:
        self.stock = self.circuit = None
        if hasattr(given, "reg_refs"):
            self.stock, self.source = given, f"<{given.name or 'program'}>"
            self.options = given.run_options
            self.defaults = {}
            for name, parameter in given.free_params.items():
                self.defaults[name] = parameter.default if parameter.val is None else parameter.val
        else:
            self.circuit = load_circuit(given)
            self.source, self.options = self.circuit.source, self.circuit.target_options
            self.defaults = {**dict.fromkeys(self.circuit.placeholders), **self.circuit.defaults}

    def parameters(self, args: Mapping[str, Any]) -> tuple[str, ...]:
        """The names that `args` may have. A circuit's size can depend on their values."""
        if self.circuit is None:
            return tuple(self.defaults)
        return (*self.defaults, *self.circuit.sized(args).placeholders)

    def following(self, earlier: Lines, args: Mapping[str, Any], hbar: float) -> Lines:
        """The lines that this program adds to `earlier` ones."""
        if self.circuit is not None:
            lines = self._bound(self.circuit, args)
        else:
            written = (*in_stock_units(earlier, hbar), *read_program(self.stock))
            whole = self._bound(Circuit("program", written, source=self.source), args)
            lines = in_our_units(whole, hbar)[len(earlier) :]
        for line in lines:
            if line.name == "MSgate" and not line.argument("avg"):
                raise CircuitError(
                    f"{line.origin} has avg=False, but Engine gives no ancillae_samples. Leave avg "
                    "out, or write out the gate's beam splitter, measurement and feedforward."
                )
        return lines

    def _bound(self, circuit: Circuit, args: Mapping[str, Any]) -> Lines:
        given = {**self.defaults, **args}
        sized = circuit.sized(args)
        values = {}
        for name in sized.placeholders:
            if given.get(name) is None:
                raise SettingsError(
                    f"{self.source}: no value for {name!r}. Pass args={{{name!r}: ...}}."
                )
            values[name] = given[name]
        return sized.bind(**values).instructions if values else sized.instructions


def by_name(args: Mapping[Any, Any], programs: Sequence[Program]) -> dict[str, Any]:
    """The values of free parameters, whether their keys are names or the parameters themselves."""
    named = {getattr(key, "name", key): value for key, value in args.items()}
    known = [name for program in programs for name in program.parameters(named)]
    for name in named:
        if name not in known:
            hint = suggest(str(name), known)
            raise SettingsError(f"{programs[-1].source} has no parameter {name!r}. {hint}")
    return named
