"""Format 1's engines, whose arrays had other names and whose label trees each engine stored in its own way."""

import re
from typing import Any

import numpy as np

# Patterns for the whole of an array's name, applied in turn.
RENAMED = {
    r"trees\.prior": "trees.log_prior",
    r"trees\.points": "trees.label_values",
    r"trees\.start": "trees.linear",
    r"trees\.spread": "trees.error_scale",
    r"trees\.(.*)": r"label.trees.\1",
    r"shares": "calibration.shares",
    r"offsets": "calibration.bias",
    # compact and pred-llm
    r"(network(?:\.heads\.\d+)?)\.free": r"\1.per_code",
    r"(network(?:\.heads\.\d+)?)\.freedom": r"\1.per_code_scale",
    r"(network(?:\.heads\.\d+)?)\.prior": r"\1.log_prior",
    # compact
    r"(network\.heads\.\d+)\.adjust": r"\1.shift_and_narrowing",
    r"(network\.heads\.\d+)\.curve": r"\1.density",
    r"network\.correlation": "network.copula.correlation",
    r"network\.ties": "network.log_association",
    r"network\.trust": "network.residual_scale",
    r"network\.start": "network.field_vectors",
    # pred-llm
    r"network\.owner": "network.field_of_value",
    r"network\.embeddings": "network.token_layers.embeddings",
    r"network\.centre": "network.hidden_mean",
    r"network\.spread": "network.hidden_scale",
    # metgan
    r"(modes\.\d+)\.chances": r"\1.responsibilities",
    r"weights\.residual\.0\.(.*)": r"network.residual.\1",
    r"weights\.residual\.1\.(.*)": r"network.norm.\1",
    r"weights\.(.*)": r"network.\1",
}


def upgrade_engine(learnt: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Rewrite an engine's document and arrays in place."""
    for pattern, replacement in RENAMED.items():
        for name in list(arrays):
            if found := re.fullmatch(pattern, name):
                arrays[found.expand(replacement)] = arrays.pop(name)
    learnt["order"] = []
    if learnt.get("spelling"):  # pred-llm's sentences had every model's tokens read and written as GPT-2's are
        learnt["token_settings"] = {}
    for field in learnt.pop("grouped", []):
        arrays[f"groups.{field}.agreement"] = np.array(1.0)

    blend, sharpness = learnt.pop("blend", None), learnt.pop("sharpness", 1.0)
    if "label.trees.log_prior" not in arrays:
        return
    classes = len(arrays["label.trees.log_prior"])
    if "label_offsets" in arrays:  # metgan
        counts = arrays["counts"][-classes:]
        shares, bias = counts / counts.sum(), arrays.pop("label_offsets")
    else:  # compact's bias was for its blend, and pred-llm's trees had none
        shares = arrays["calibration.shares"][-classes:]
        bias = arrays["calibration.bias"][-classes:] if blend else np.zeros((classes, 1))
    for name, array in {"shares": shares, "weights": blend or [0, 1], "bias": bias}.items():
        arrays[f"label.{name}"] = np.array(array, np.float32)
    arrays["label.sharpness"] = np.array(sharpness)
