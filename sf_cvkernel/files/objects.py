"""Settings and fitted state as JSON values plus arrays, and back.

A stored object is a name from a fixed table of classes, with its constructor's arguments.
Nothing in a file is imported, looked up as an attribute, or evaluated.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from ..errors import SettingsError

_FITTED = re.compile(r"[A-Za-z]\w*_")


def arguments_of(value: Any) -> dict[str, Any]:
    """The constructor's arguments, of a dataclass or a scikit-learn object."""
    if is_dataclass(value):
        return {item.name: getattr(value, item.name) for item in fields(value) if item.init}
    return value.get_params(deep=False)


@dataclass(frozen=True)
class Storable:
    """A class whose objects may be saved.

    Attributes
    ----------
    arguments, build
        From an object to what is stored of it, and back. `build` defaults to the class.
    is_fitted
        Whether to store the attributes that end in an underscore as well.
    """

    kind: type
    arguments: Callable[[Any], dict[str, Any]] = arguments_of
    build: Callable[..., Any] | None = None
    is_fitted: bool = False


@dataclass(frozen=True)
class Codec:
    """Turns objects into JSON values that refer to `arrays`, and back."""

    classes: list[Storable]
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, complex):
            return {"complex": self.encode([value.real, value.imag])}
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple | range):
            return {"tuple": self.encode(list(value))}
        if isinstance(value, Mapping):
            return {"dict": [self.encode(list(item)) for item in value.items()]}
        if hasattr(value, "__array__"):
            return self._encode_array(np.asarray(value))
        return self._encode_object(value)

    def decode(self, stored: Any) -> Any:
        match stored:
            case list():
                return [self.decode(item) for item in stored]
            case {"float": str(spelling)}:
                return float(spelling)
            case {"complex": [real, imaginary]}:
                return complex(self.decode(real), self.decode(imaginary))
            case {"tuple": list(items)}:
                return tuple(self.decode(items))
            case {"dict": list(items)}:
                return dict(self.decode(items))
            case {"array": str(name)}:
                return self.arrays[name]
            case {"objects": list(items)}:
                return np.fromiter(self.decode(items), dtype=object)
            case dict():
                return self._decode_object(stored)
        return stored

    def _encode_array(self, array: np.ndarray) -> Any:
        if array.dtype == object and array.ndim == 1:
            return {"objects": self.encode(array.tolist())}
        if array.dtype.kind not in "biufcU":
            raise SettingsError(f"An array of {array.dtype} cannot be saved. Use numbers or text.")
        name = f"array{len(self.arrays)}"
        self.arrays[name] = array
        return {"array": name}

    def _encode_object(self, value: Any) -> Any:
        storable = next((known for known in self.classes if type(value) is known.kind), None)
        if storable is None:
            raise SettingsError(
                f"A {type(value).__name__} cannot be saved, since a saved file holds no code."
            )
        stored = {
            "class": storable.kind.__name__,
            "arguments": {k: self.encode(v) for k, v in storable.arguments(value).items()},
        }
        state = sorted(filter(_FITTED.fullmatch, vars(value))) if storable.is_fitted else []
        if state:
            stored["fitted"] = {name: self.encode(getattr(value, name)) for name in state}
        return stored

    def _decode_object(self, stored: dict[str, Any]) -> Any:
        storable = {known.kind.__name__: known for known in self.classes}.get(stored["class"])
        if storable is None:
            raise ValueError(f"it names the unknown class {stored['class']!r}")
        arguments = {name: self.decode(item) for name, item in stored["arguments"].items()}
        value = (storable.build or storable.kind)(**arguments)
        if not storable.is_fitted:
            return value
        for name, item in stored.get("fitted", {}).items():
            if not _FITTED.fullmatch(name):
                raise ValueError(f"{name!r} is not a fitted attribute")
            vars(value)[name] = self.decode(item)
        return value
