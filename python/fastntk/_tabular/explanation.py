"""The result of `explain`."""

from dataclasses import dataclass, fields
from typing import Any

from numpy.typing import NDArray

from .._util.typing import Floats


@dataclass(frozen=True, eq=False)
class Explanation:
    """Shapley values. It unpacks as a mapping does, so `shap.Explanation(**explanation)` takes it."""

    values: Floats
    base_values: Floats
    data: NDArray[Any]
    feature_names: list[str]
    output_names: list[str] | None

    def keys(self) -> list[str]:
        """Return the names of its fields."""
        return [field.name for field in fields(self)]

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]
