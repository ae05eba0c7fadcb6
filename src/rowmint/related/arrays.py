"""Saved values that hold NumPy arrays, which a model file keeps apart from its JSON."""

from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from rowmint.storage import Arrays


class WithArrays(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    def save(self) -> tuple[dict[str, Any], Arrays]:
        arrays: Arrays = {}

        def set_aside(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                arrays[name := str(len(arrays))] = value
                return {"array": name}
            if isinstance(value, dict):
                return {key: set_aside(each) for key, each in value.items()}
            return [set_aside(each) for each in value] if isinstance(value, list | tuple) else value

        return set_aside(self.model_dump()), arrays

    @classmethod
    def load(cls, document: dict[str, Any], arrays: Arrays) -> Self:
        def put_back(value: Any) -> Any:
            if isinstance(value, dict):
                is_array = value.keys() == {"array"}
                return arrays[value["array"]] if is_array else {key: put_back(each) for key, each in value.items()}
            return [put_back(each) for each in value] if isinstance(value, list) else value

        return cls.model_validate(put_back(document))
