"""Cheap tests that spare most columns the search for a date pattern."""

from rowmint.columns.forms.words import Words

BARE_NUMBER = r"-?\d*[.,]?\d*"
TOO_LONG = "^.{60}"
DATE_LIKE = "|".join(  # every date has one of these
    [
        r"\d[-/.]\d\d?[-/.]\d",
        r"(?:^|\D)[12]\d{3}(?:\D|$)",  # a year
        r"^\d{8}",
        r"\d[-/. ]?\D{3,9}[-/. ]?\d\d",  # a word between numbers
        r"^\D{3,9}[- ]\d\d?(?:$|\D)",  # a word and a number
        "[月월]",
    ]
)
# Dates in digits alone. Any other number must be told from these, so they are held to more than `strptime` asks.
YEAR, MONTH, DAY, HOUR = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])", r"(?:[01]\d|2[0-3])"
PACKED = rf"{YEAR}{MONTH}{DAY}(?:{HOUR}[0-5]\d(?:[0-5]\d(?:(?:\d{{3}}){{1,3}}|\.\d+)?)?)?"
SELDOM_PACKED = rf"{YEAR}{MONTH}(?:{DAY}{HOUR})?|(?:{DAY}{MONTH}|{MONTH}{DAY}){YEAR}"
MIN_SELDOM_PACKED = 25  # so many serial numbers would run past the last month or hour


def could_be_dates(words: Words) -> bool:
    if words.first.all_fit(BARE_NUMBER):
        is_packed = words.all_fit(PACKED) or (len(words) >= MIN_SELDOM_PACKED and words.all_fit(SELDOM_PACKED))
        return is_packed and words.all_fit(f".{{{len(words.first.sample[0])}}}")
    if not words.first.contain(DATE_LIKE).all() or words.any_contains(TOO_LONG):
        return False
    return words[words.fit(r"\d+")].all_fit(PACKED)
