"""Phone numbers."""

import re
from collections import Counter

from rowmint.columns.personal.schemes import mostly_valid

PHONE = r"\+\d[\d ().-]{7,}\d|\(?\d{3}\)?[ .-] ?\d{3}[ .-]\d{4}"
EXTENSION = r" ?(?:x|ext\.?) ?\d+$"
# With a trunk prefix or an area code in brackets, and in groups: "020 7946 0018", "(0)30/1234567", "(11) 91234-5678".
AREA = r"\(?0\)?[1-9]\d{0,4}\)?|\(\d{2,5}\)|00\d{1,3}|8 \(?\d{3}\)?"
NATIONAL = rf"(?=(?:\D*\d){{9,15}}\D*$)(?:{AREA})(?:[ ./-]{{0,3}}\d+){{1,5}}"
WRITTEN = re.compile(rf"(?:(?:00|\+)?1[ .-])?(?:{PHONE}|\(\d{{3}}\)\d{{3}}-\d{{4}}|(?=.*\d\D+\d){NATIONAL})")
# Bare digits are a phone number only where few other numbers would be valid: North America, and mobiles elsewhere.
BARE = {"US": r"1?[2-9]\d{9}", "CN": r"1[3-9]\d{9}", "GB": r"07\d{9}", "FR": r"0[67]\d{8}", "DE": r"01[5-7]\d{8,9}"}
MIN_BARE = 18  # half of all ten-digit numbers are valid in North America


def are_phone_numbers(values: list[str]) -> bool:
    values = [re.sub(EXTENSION, "", value) for value in values]
    written = [value for value in values if WRITTEN.fullmatch(value)]
    if len(written) >= len(values) * (0.25 if all(value.startswith("+") for value in written) else 0.5):
        return True
    if Counter(value[-1:] for value in values).most_common(1)[0][1] > len(values) / 3:
        return False  # round amounts, and codes of places
    return any(
        mostly_valid(values, re.compile(shape).fullmatch, MIN_BARE) and _valid_share(values[:60], region) >= 0.95
        for region, shape in BARE.items()
    )


def _valid_share(values: list[str], region: str) -> float:
    import phonenumbers

    possible = [value for value in values if phonenumbers.is_possible_number_string(value, region)]
    return sum(phonenumbers.is_valid_number(phonenumbers.parse(value, region)) for value in possible) / len(values)
