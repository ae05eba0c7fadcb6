"""Stand-ins for rare codes. A mask is a safe prefix and the shape of the rest: 02116 becomes ("021", "99")."""

import string

import numpy as np
import pandas as pd

from rowmint.privacy import Protection

Mask = tuple[str, str]
ALPHABETS = {"9": string.digits, "1": string.digits[1:], "A": string.ascii_uppercase, "a": string.ascii_lowercase}
MAX_LENGTH = 40


def find_masks(codes: pd.Series, protection: Protection) -> list[Mask]:
    """For the rare codes of some rows, the masks with the longest prefixes that enough people share.

    Two places stay free, since with one an invented code would often be a real one.
    """
    masks: list[Mask] = []
    shapes, left = _shapes(codes), np.ones(len(codes), bool)
    for length in reversed(range(min(MAX_LENGTH, codes.str.len().max()))):
        rows = np.flatnonzero(
            left & shapes.str[length:].str.contains("[91Aa].*[91Aa]" if length else "[91Aa]").to_numpy()
        )
        groups, keys = pd.factorize(_keys(codes.iloc[rows], shapes.iloc[rows], length))
        safe = protection.rows(rows).is_common(groups, len(keys))
        masks += [(key[:length], key[length + 1 :]) for key in keys[safe]]
        left[rows[safe[groups]]] = False
    return sorted(masks)


def bare_mask(codes: pd.Series) -> Mask:
    """The commonest shape, with no prefix."""
    return "", _shapes(codes).mode().iloc[0]


def match_masks(codes: pd.Series, masks: list[Mask]) -> np.ndarray:
    """The place of the longest mask that fits each code, or -1."""
    keys = pd.Index([f"{prefix}\t{shape}" for prefix, shape in masks], dtype="str")
    shapes, places = _shapes(codes), np.full(len(codes), -1)
    for length in sorted({len(prefix) for prefix, _ in masks}):
        found = keys.get_indexer(_keys(codes, shapes, length))
        places = np.where(found >= 0, found, places)
    return places


def fill_masks(masks: list[Mask], places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An invented code for each place in the list of masks."""
    width = max(len(prefix + shape) for prefix, shape in masks)
    letters = np.array([prefix + shape for prefix, shape in masks], f"U{width}").view("U1").reshape(-1, width)[places]
    free = np.arange(width) >= np.array([len(prefix) for prefix, _ in masks])[places, None]
    for chosen, alphabet in [(free & (letters == symbol), alphabet) for symbol, alphabet in ALPHABETS.items()]:
        letters[chosen] = rng.choice(list(alphabet), chosen.sum())
    return letters.view(f"U{width}")[:, 0]


def _shapes(codes: pd.Series) -> pd.Series:
    shapes = codes.str.replace(r"[^\x00-\x7f]|[a-z]", "a", regex=True).str.replace("[A-Z]", "A", regex=True)
    shapes = shapes.str.replace("[0-9]", "9", regex=True)
    return shapes.mask(codes.str.match("[1-9]"), "1" + shapes.str[1:])


def _keys(codes: pd.Series, shapes: pd.Series, length: int) -> pd.Series:
    return codes.str[:length] + "\t" + shapes.str[length:]
