"""Taking real addresses apart into recipes, such as "{house} {street}, {town}", that enough people share."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from rowmint.columns.lexicon import lists
from rowmint.columns.observed import Observed, as_text
from rowmint.columns.personal.street_evidence import street_ending, street_shares
from rowmint.columns.recipes import escaped
from rowmint.columns.witnesses import common_variants
from rowmint.privacy import Name

# A code has a digit or is a few capitals. A phrase is the words between codes, commas and line ends.
CODE = r"[^\s,]*\d[^\s,]*|\b[A-Z]{2,3}\b(?=\s*(?:$|[,)\n]|\S*\d))"
TOKEN = re.compile(rf"(?P<code>{CODE})|(?P<phrase>[^\s,]+(?: (?!{CODE})[^\s,]+)*)|(?P<gap>[\s,]+)")
MAX_RECIPES = 256
# Private characters, which stand for the values of other columns.
CELL_MARKS = "\ue000\ue001\ue002\ue003"
CELL_FIELDS = {ord(mark): f"{{cell{at}}}" for at, mark in enumerate(CELL_MARKS)}
POSTCODE = 99  # in the name of a field, for the place of its code
USUAL = 0.05  # a phrase in this share of the addresses, such as "Apt.", is part of their form


class Token(NamedTuple):
    kind: str  # "street", "house", "code", "phrase" or "gap"
    text: str


def address_locale(addresses: list[str]) -> str:
    """Countries of one language share their words for streets. Towns tell them apart, or else the main one wins."""
    shares = street_shares(addresses)
    phrases = {match[0] for address in addresses for match in TOKEN.finditer(address) if match.lastgroup == "phrase"}

    def evidence(locale: str) -> tuple[bool, bool, float]:
        towns = phrases.intersection(lists("address", locale, "cities|city_names"))
        return len(towns) > len(addresses) / 5, locale == "en_US" or locale[:2].upper() == locale[3:], shares[locale]

    return max((locale for locale, share in shares.items() if share >= 0.85 * max(shares.values())), key=evidence)


def _has_kind(phrase: str, locale: str) -> bool:
    """Whether a phrase has a kind of street and something more: "Flat" alone is no street."""
    return any(street_ending(word, locale) not in (None, phrase) for word in phrase.split())


def tokens_of(address: str, locale: str) -> list[Token]:
    """An address in pieces, of which one is the street. The number beside that is the house."""
    tokens = [Token(str(match.lastgroup), match[0]) for match in TOKEN.finditer(address.strip())]
    phrases = [at for at, token in enumerate(tokens) if token.kind == "phrase"]
    if not phrases:
        return []
    typed = [at for at in phrases if _has_kind(tokens[at].text, locale)]
    street = (typed or phrases)[0]
    words = tokens[street].text.split()
    # "Elm Road Suite": the street ends with its kind, unless it starts with that.
    ends = [at for at, word in enumerate(words[:4], 1) if at > 1 and street_ending(word, locale)]
    end = ends[-1] if ends else len(words)
    rest = [Token("gap", " "), Token("phrase", " ".join(words[end:]))] if words[end:] else []
    tokens[street : street + 1] = [Token("street", " ".join(words[:end])), *rest]
    for at in (street - 2, street + 2, street + 4):
        if 0 <= at < len(tokens) and tokens[at].kind == "code" and re.search(r"\d", tokens[at].text):
            tokens[at] = Token("house", tokens[at].text)
            break
    return tokens


def street_recipes(street: str, locale: str) -> list[str]:
    """Recipes for a street, from the most exact: "Kerkstraat" gives "{name}straat" and "{name}{ending}"."""
    words = street.split()
    first, last = street_ending(words[0], locale), street_ending(words[-1], locale)
    if last and last != words[-1]:
        return ["{name}" + escaped(last), "{name}{ending}"]
    if len(words) > 1 and last and not (first and not locale.startswith("en")):
        return ["{name} " + escaped(last), "{name} {kind}"]
    if len(words) > 1 and first:
        particle = f" {words[1]}" if words[1] in ("de", "di", "da", "do") else ""
        return [escaped(words[0]) + particle + " {name}", "{kind} {name}"]
    return ["{name}", "{name}"]


def address_recipes(addresses: list[list[Token]], locale: str, min_holders: int) -> list[list[str]]:
    """For each address: with its town and postcode; with only its common phrases; and with only the usual ones."""
    counts = Counter(text for tokens in addresses for kind, text in set(tokens) if kind in ("phrase", "code"))
    states = set(state_codes(locale))

    def recipe(tokens: list[Token], least: float, keep_codes: bool) -> str:
        pieces = []
        for at, (kind, text) in enumerate(tokens):
            kept = counts[text] >= least and (keep_codes or not re.search(r"\d", text))
            if kind in ("street", "house"):
                pieces.append(f"{{{kind}}}")
            elif text in states and "{town}" in pieces:
                pieces.append("{state}")
            elif kind == "gap" or kept:
                pieces.append(escaped(text).translate(CELL_FIELDS))
            elif locale == "en_US" and "{state}" in pieces and re.fullmatch(r"\d{5}", text):
                pieces.append("{zip}")
            else:
                pieces.append("{town}" if kind == "phrase" else "{state}" if text in states else _mask(text, at))
        return "".join(pieces)

    usual = max(min_holders, USUAL * len(addresses))
    levels = [(min_holders, True), (min_holders, False), (usual, False)]
    return [[recipe(tokens, *level) for level in levels] for tokens in addresses]


def without_cells(addresses: pd.Series, others: Sequence[Observed]) -> tuple[list[str], list[Name]]:
    """The addresses with a mark for each value that most of them repeat from another column, and those columns."""
    marked, repeated = addresses.tolist(), list[Name]()
    for seen in others:
        if (seen.is_text or seen.is_whole) and len(repeated) < len(CELL_MARKS):
            cells = as_text(seen.values[addresses.index].dropna()).reindex(addresses.index).fillna("")
            mark = CELL_MARKS[len(repeated)]
            new = [_last_replaced(address, cell, mark) for address, cell in zip(marked, cells)]
            if sum(mark in address for address in new) > 0.8 * len(marked):
                marked = new
                repeated.append(seen.name)
    return marked, repeated


def _last_replaced(address: str, words: str, mark: str) -> str:
    before, found, after = address.rpartition(words) if len(words) > 1 else ("", "", address)
    is_whole = found and before and not before[-1].isalnum() and not after[:1].isalnum()
    return before + mark + after if is_whole else address


def _mask(code: str, place: int) -> str:
    """A postcode is the same for all of a town."""
    place = POSTCODE if 4 <= len(code) <= 10 else place

    def field(at: int, character: str) -> str:
        kind = "letter" if character.isalpha() else "digit" if at else "lead"
        return f"{{{kind}{place}{at}}}" if character.isalnum() else escaped(character)

    return "".join(field(at, character) for at, character in enumerate(code))


def most_exact(options: list[list[str]], min_holders: int) -> list[str]:
    """Of each witness's recipes, the first that enough of those without a better one share."""
    chosen: list[str] = []
    for level in range(len(options[0]) if options else 0):
        counts = Counter(each[level] for each in options)
        chosen += [each[level] for each in options if counts[each[level]] >= min_holders]
        options = [each for each in options if counts[each[level]] < min_holders]
    return common_variants(chosen, min_holders, MAX_RECIPES)


def state_codes(locale: str) -> list[str]:
    return lists("address", locale, r"\w*(states|provinces|territories)_abbr")
