"""Whether a column's words are people's names, or user names that are made of them."""

import re
from collections import Counter

from rowmint.columns.lexicon import fold, known_names, known_places, latin_names, words_of
from rowmint.columns.observed import Observed
from rowmint.columns.vocabulary import PEOPLE, THINGS

NAME_WORD = re.compile(r"\w*(?:names?|naam|navn|namn)|nom|nombres?|nome|姓名|氏名|名前|이름|имя|фио")
UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af々]{1,5}(?:\s[\u3040-\u30ff\u3400-\u9fff々]{1,4})?")
FIRM = re.compile(r"&| and |\b(?:Inc|LLC|Ltd|PLC|Corp|Co|Group|GmbH|AG|KG|S\.?A\.?R?\.?L?|B\.V|S\.?[pP]\.?A)\b")
MAX_WORDS = 7
MIN_SINGLE_WORDS = 20  # a shorter list of words may all be names by chance, as colours and flowers are
LONG_LIST, REPEATING = 100, 0.95  # distinct values, and their share of the rows at most
# Names are diverse. One word in more of the values, such as "County" or "Ford", says what else they are.
MAX_WORD_SHARE = 0.35


def name_part(seen: Observed) -> str | None:
    """ "name", "first name" or "last name", if the values are such. A header lowers the evidence that is needed."""
    subject = [word for word in seen.header if not NAME_WORD.fullmatch(word)]
    named, of_people = len(subject) < len(seen.header), bool(PEOPLE & set(subject[-1:]))
    if seen.cardinality < 2 or THINGS & set(subject[-1:]) or seen.share(_cannot_be_name) > 0.2:
        return None
    hinted, several_words = named or of_people, seen.share(lambda value: len(words_of(value)) > 1) > 0.7
    if named and of_people:
        return "name" if several_words else _single_part(seen, 0) or "name"
    if seen.share(UNSPACED.fullmatch) > 0.8:
        return _unspaced_part(seen, hinted)
    if several_words:
        return "name" if seen.cardinality >= (2 if hinted else 4) and _are_full_names(seen, hinted) else None
    if seen.cardinality < (5 if hinted else MIN_SINGLE_WORDS):
        return None
    least = 0.45 if hinted else 0.8
    # No list knows the long tail of real surnames, but it knows those that repeat.
    has_tail = seen.cardinality > LONG_LIST and seen.uniqueness < REPEATING
    return _single_part(seen, least) or (_single_part(seen.commonest, least) if has_tail else None)


def _cannot_be_name(value: str) -> bool:
    return bool(re.search(r"[\d_=<>@:]", value) or FIRM.search(value)) or len(value.split()) > MAX_WORDS


def _are_full_names(seen: Observed, hinted: bool) -> bool:
    known = known_names()
    names = [[word for word in words_of(value) if len(word) > 1] for value in seen.examples]
    names = [[word for word in name if word not in known.titles] or name for name in names]
    counts = Counter(word for name in names for word in set(name) if len(word) > 3)
    for word, count in counts.most_common(1):
        if count > max(2, MAX_WORD_SHARE * len(names)) and not (hinted and word in known.first | known.last):
            return False

    def share(test: frozenset[str], part: slice) -> float:
        return sum(not test.isdisjoint(name[part]) for name in names) / len(names)

    last_first = seen.share(lambda value: "," in value) > 0.5
    orders = [(slice(1, None), slice(1)), (slice(1), slice(1, None))][: 1 if last_first else 2]
    shares = [(share(known.first, first), share(known.last, last)) for first, last in orders]
    if hinted:  # initials may stand for the first name
        likely = (
            any(first >= 0.55 or last >= 0.55 for first, last in shares) or share(known.last, slice(-1, None)) > 0.55
        )
        return likely and _place_share(seen) < 0.3
    # Faker's lists are short for most scripts, in which other words are also seldom taken for names.
    least_first = 0.75 if seen.share(lambda value: fold(value).isascii()) > 0.2 else 0.5
    least_last = 0.25 if len(names) >= MIN_SINGLE_WORDS else 0.5
    likely = any(first >= least_first and (last >= least_last or first >= 0.9) for first, last in shares)
    return likely and _place_share(seen) < 0.3


def _single_part(seen: Observed, least: float) -> str | None:
    known = known_names()

    def share_among(names: frozenset[str]) -> float:
        return seen.share(lambda value: fold(value) in names or names.issuperset(words_of(value) or [""]))

    first, last = share_among(known.first), share_among(known.last)
    if max(first, last) < least or (least and _place_share(seen) > 0.5 * max(first, last)):
        return None
    return "first name" if first >= last else "last name"


def _unspaced_part(seen: Observed, hinted: bool) -> str | None:
    """Chinese, Japanese and Korean names start with the family name, and need no space after it."""
    if seen.cardinality < (3 if hinted else 10):
        return None
    known = known_names()
    if seen.share(lambda value: value in known.first or value in known.last) > 0.8:
        return _single_part(seen, 0)
    if Counter(value[-1] for value in seen.examples).most_common(1)[0][1] > max(2, MAX_WORD_SHARE * len(seen.examples)):
        return None  # such as the character for "city"
    japanese = known_names("ja_JP").last  # only the commonest, which a quarter of the people have
    if seen.share(lambda value: len(value) > 2 and value[:2] in japanese) > 0.12:
        return "name"
    led = seen.share(lambda value: len(value) <= 4 and (value[0] in known.last or value[:2] in known.last))
    return "name" if led >= (0.6 if hinted else 0.8) else None


def _place_share(seen: Observed) -> float:
    return seen.share(lambda value: fold(value) in known_places())


def are_user_names(seen: Observed) -> bool:
    """Whether the values are names run together, or with an initial or a number: `anna.lee`, `jsmith`, `bo77`."""
    hinted = bool(PEOPLE & set(seen.header[-1:]))
    if seen.cardinality < (5 if hinted else 15) or THINGS & set(seen.header[-1:]):
        return False
    if seen.share(re.compile(r"@?[a-z][a-z._-]{1,30}\d{0,6}").fullmatch) < 0.8:
        return False
    stems = {" ".join(words_of(value)) for value in seen.examples}
    return len(stems) > len(seen.examples) / 2 and seen.share(_is_made_of_names) >= (0.45 if hinted else 0.7)


def _is_made_of_names(value: str) -> bool:
    (first, last), letters = latin_names(), "".join(words_of(value))
    if value[-1].isdigit() and (letters in first or letters in last):
        return True
    for cut in range(1, len(letters) - 1):
        front, back = letters[:cut], letters[cut:]
        if (front in first or (cut == 1 and len(back) > 3)) and back in last:
            return True
        if front in last and back in first:
            return True
    return False
