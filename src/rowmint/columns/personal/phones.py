"""Phone numbers."""

import re
from collections import Counter
from typing import NamedTuple

from rowmint.columns.lexicon import locales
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
NORTH_AMERICAN = r"(?:(?:00|\+)?1[ .-]?)?\(?[1-9]\d\d\)?[ .-]{0,2}\d{3}[ .-]\d{4}|\+1\d{10}"
NORTH_AMERICAN_KIND = "1 10 -"  # see `Parts`
# These are tried first, and those with strict plans before the others.
USUAL_REGIONS = ["FR", "GB", "ES", "IT", "NL", "BR", "CN", "IN", "JP", "DE"]
# 555-0100 to 555-0199 are kept for fiction under every area code, and no exchange starts with 0 or 1.
NORTH_AMERICAN_MASKS = ["[2-9][0-8]#55501##", "[2-9][0-8]#[01]######"]
FICTION = {  # the ranges that Ofcom and Arcep keep for drama
    44: ["7700900###", "2079460###", "1632960###"],
    33: ["63998####", "19900####", "26191####", "35301####", "46571####", "53649####"],
}
NUMBER_KINDS = [
    "fixed_line",
    "mobile",
    "toll_free",
    "premium_rate",
    "shared_cost",
    "personal_number",
    "voip",
    "pager",
    "uan",
    "voicemail",
]
MAX_PREFIXES = 12
UNKNOWN = "ZZ"  # the region in which only international numbers can be read


def are_phone_numbers(values: list[str]) -> bool:
    values = [re.sub(EXTENSION, "", value) for value in values]
    written = [value for value in values if WRITTEN.fullmatch(value)]
    if len(written) >= len(values) * (0.25 if all(value.startswith("+") for value in written) else 0.5):
        return True
    if Counter(value[-1:] for value in values).most_common(1)[0][1] > len(values) / 3:
        return False  # round amounts, and codes of places
    return _lack_their_plus(values) or any(
        mostly_valid(values, re.compile(shape).fullmatch, MIN_BARE) and _valid_share(values[:60], region) >= 0.95
        for region, shape in BARE.items()
    )


def _lack_their_plus(values: list[str]) -> bool:
    """Whether these are international numbers that were read as integers."""
    if not mostly_valid(values, re.compile(r"[1-9]\d{10,12}").fullmatch, MIN_BARE):
        return False
    return _valid_share(["+" + value for value in values[:60]], UNKNOWN) >= 0.95


def _valid_share(values: list[str], region: str) -> float:
    import phonenumbers

    possible = [value for value in values if phonenumbers.is_possible_number_string(value, region)]
    return sum(phonenumbers.is_valid_number(phonenumbers.parse(value, region)) for value in possible) / len(values)


class Parts(NamedTuple):
    kind: str  # the country code, the length of the national number, and its first digit
    spelling: str  # with # for each digit of the national number, and % for each of an extension


def phone_parts(values: list[str], hint: str) -> list[Parts]:
    """Those of the numbers that can be read. `hint` is the region that wins a tie."""
    import phonenumbers

    if _lack_their_plus(values):
        return [Parts(kind, spelling[1:]) for kind, spelling in phone_parts(["+" + each for each in values], hint)]
    region = _likeliest_region([re.sub(EXTENSION, "", value) for value in values[:30]], hint)
    parts = []
    for value in values:
        number = re.sub(EXTENSION, "", value)
        digits = re.sub("[^0-9]", "", number)
        if region == "US" and re.fullmatch(r"(?:(?:00|\+)?1\D*)?\(?(?:\d\D*){10}", number):
            kind, national = NORTH_AMERICAN_KIND, digits[-10:]
        elif phonenumbers.is_possible_number_string(number, region):
            parsed = phonenumbers.parse(number, region)
            national = phonenumbers.national_significant_number(parsed)
            kind = f"{parsed.country_code} {len(national)} {'-' if parsed.country_code == 1 else national[0]}"
        else:
            continue
        if digits.endswith(national) and not re.search(r"[^0-9 ()+./-]", number):
            start = [digit.start() for digit in re.finditer("[0-9]", number)][-len(national)]
            extension = re.sub(r"\d", "%", value[len(number) :])
            parts.append(Parts(kind, number[:start] + re.sub("[0-9]", "#", number[start:]) + extension))
    return parts


def _likeliest_region(numbers: list[str], hint: str) -> str:
    import phonenumbers

    if sum(bool(re.fullmatch(NORTH_AMERICAN, number)) for number in numbers) > len(numbers) / 2:
        return "US"
    international = [
        number for number in numbers if number[:1] == "+" and phonenumbers.is_possible_number_string(number, UNKNOWN)
    ]
    codes = Counter(phonenumbers.parse(number).country_code or 0 for number in international)
    if codes.total() > len(numbers) / 10:
        return phonenumbers.region_code_for_country_code(codes.most_common(1)[0][0])
    regions = dict.fromkeys([hint, "US", *USUAL_REGIONS, *(locale[-2:] for locale in locales("phone_number"))])
    shares = {region: _valid_share(numbers, region) for region in regions if region in phonenumbers.SUPPORTED_REGIONS}
    # In some countries nearly any digits are a valid number, so an earlier region that does nearly as well wins.
    return next((region for region, share in shares.items() if share >= max(0.3, 0.85 * max(shares.values()))), UNKNOWN)


def unassigned_masks(country: int, length: int, first: str) -> list[str]:
    """Masks of national numbers that nobody is given: those kept for fiction, and then those that no plan allows."""
    if country == 1:
        return NORTH_AMERICAN_MASKS if length == 10 else ["555".ljust(length, "#")]
    fiction = [mask for mask in FICTION.get(country, []) if len(mask) == length and mask[0] == first]
    nearest = sorted("123456789", key=lambda digit: abs(int(digit) - int(first)))
    options = (_unplanned_prefixes(country, length, digit) for digit in dict.fromkeys([first, *nearest]))
    prefixes = next(filter(None, options), [first])
    prefixes = [prefix for prefix in prefixes if not any(mask.startswith(prefix) for mask in fiction)]
    return fiction + [prefix.ljust(length, "#") for prefix in prefixes]


def _unplanned_prefixes(country: int, length: int, first: str) -> list[str]:
    """The shortest prefixes with which no number of the country's plan starts."""
    import phonenumbers

    regions = phonenumbers.region_codes_for_country_code(country)
    plans = filter(None, map(phonenumbers.PhoneMetadata.metadata_for_region, regions))
    kinds = [getattr(plan, kind) for plan in plans for kind in NUMBER_KINDS]
    planned = re.compile("|".join(f"(?:{kind.national_number_pattern})" for kind in kinds if kind))
    starts = (f"{first}{rest:04}" for rest in range(10**4))
    used = [start for start in starts if planned.fullmatch((start + "2345678901")[:length])]
    free: list[str] = []
    for size in range(2, min(5, length - 2)):
        in_use = {start[:size] for start in used}
        prefixes = (first + str(rest).zfill(size - 1) for rest in range(10 ** (size - 1)))
        free += [prefix for prefix in prefixes if prefix not in in_use and not prefix.startswith(tuple(free))]
    return free[:MAX_PREFIXES]
