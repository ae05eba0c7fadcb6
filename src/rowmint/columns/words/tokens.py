"""Texts as tokens. A token that too few people used gives way to a slot, such as "{last}", that is filled afresh."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

import numpy as np
import pandas as pd

from rowmint.columns.lexicon import fold, known_names, known_places
from rowmint.columns.recipes import escaped
from rowmint.privacy import Protection

UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # scripts in which each character is a token
MARKS = r"!-/:-@\[-`{-~\xa1-\xa9\xab-\xb4\xb6-\xb9\xbb-\xbf\u2010-\u2bff\u3001-\u303f\uff01-\uff0f\uff1a-\uff20"
LETTER = rf"[^\s{MARKS}{UNSPACED}]"
EMAIL, URL = r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", r"(?:https?://|www\.)\S+"
WORD = rf"{LETTER}+(?:['’]{LETTER}+|(?<=\d)[-.,:/]\d{LETTER}*)*"
TOKEN = re.compile(rf"[ \n]?(?:{EMAIL}|{URL}|{WORD}|[{UNSPACED}]|[{MARKS}]+)")  # with the space before it
CASES = ("lower", "title", "upper", "sign")
MAX_DIGITS = 4  # a longer number may be somebody's, so it is never kept
DIALABLE = 9  # digits from which an invented number starts with 000, as no phone, card or tax number does
PROPER = 0.5  # if this share of the rare words of one case are known names or places, all of them are taken for such


@dataclass
class Corpus:
    """Texts laid end to end."""

    vocabulary: list[str]
    tokens: np.ndarray  # places in the vocabulary
    text: np.ndarray  # for each token, the number of its text
    texts: int
    protection: Protection  # of the texts

    @classmethod
    def of(cls, texts: pd.Series, protection: Protection) -> "Corpus":
        spaced = (" " + "\n".join(" ".join(line.split()) for line in text.strip().splitlines()) for text in texts)
        split = [TOKEN.findall(text) for text in spaced]
        tokens, vocabulary = pd.factorize(np.array([*chain.from_iterable(split)], object), sort=True)
        text = np.repeat(np.arange(len(split)), [len(each) for each in split])
        return cls(list(vocabulary), tokens, text, len(split), protection)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.bincount(self.text, minlength=self.texts)

    @cached_property
    def by_token(self) -> Protection:
        """The protection of the tokens, under which a word counts once for a person who used it often."""
        return self.protection.of_children(self.text)

    def each(self, by_word: list[object]) -> np.ndarray:
        """For each token, what is given for its word."""
        return np.array(by_word, object)[self.tokens]

    def masked(self) -> "Corpus":
        """The texts as recipes that enough people used: a word, or else its shape, or else a slot for its case."""
        firsts = self._rare_names()
        exact = self.each([_exact(word) for word in self.vocabulary])
        exact[firsts] = exact[firsts + 1] = ""
        is_rare = (exact == "") | ~self.by_token.common_rows(exact)
        proper = self._proper_cases(is_rare)
        shapes = self.each([_name(word) if case_of(word) in proper else _shape(word) for word in self.vocabulary])
        for places, part in ((firsts, "first"), (firsts + 1, "last")):
            shapes[places] = [_name(self.vocabulary[token], part) for token in self.tokens[places]]
        slots = self.each([_slot(word) for word in self.vocabulary])
        recipes = np.where(is_rare, np.where(self.by_token.common_rows(shapes), shapes, slots), exact)
        tokens, vocabulary = pd.factorize(recipes, sort=True)
        return Corpus(list(vocabulary), tokens, self.text, self.texts, self.protection)

    def _rare_names(self) -> np.ndarray:
        """Where full names start that few people used. Their parts may be common, and must not meet again."""
        cases = [case_of(word) for word in self.vocabulary]
        if {"title", "upper"}.isdisjoint(cases):
            return np.zeros(0, int)
        # Of words in capitals, only the commonest names are more likely names than things.
        known = {"title": known_names(), "upper": known_names("en_US")}
        words = [(fold(word.strip()), known.get(case or "")) for word, case in zip(self.vocabulary, cases)]
        is_first = np.array([bool(names and word in names.first) for word, names in words])[self.tokens]
        is_last = np.array([bool(names and word in names.last) for word, names in words])[self.tokens]
        is_rare = ~self.by_token.common_rows(self.tokens * len(self.vocabulary) + np.roll(self.tokens, -1))
        return np.flatnonzero((is_first & is_rare)[:-1] & is_last[1:] & (self.text[:-1] == self.text[1:]))

    def _proper_cases(self, is_rare: np.ndarray) -> list[str]:
        """The cases whose rare words are mostly names."""
        rare = [self.vocabulary[token].strip() for token in np.unique(self.tokens[is_rare])]
        proper = []
        for case in ("title", "upper"):
            words = [fold(word) for word in rare if case_of(word) == case]
            if words and sum(map(_is_proper, words)) >= PROPER * len(words):
                proper.append(case)
        return proper


def case_of(word: str) -> str | None:
    """One of CASES, or None for a number or a slot."""
    word = word.strip()
    if re.search(r"[\d{}]", word):
        return None
    if not re.match(LETTER, word) or not word[0].isalpha():
        return "sign"
    return "upper" if word.isupper() and len(word) > 1 else "title" if word[0].isupper() else "lower"


def _is_proper(word: str) -> bool:
    return word in known_names().first or word in known_names().last or word in known_places()


def _space(word: str) -> str:
    return word[0] if word[0].isspace() else ""


def _exact(word: str) -> str:
    if re.fullmatch(EMAIL, word.strip()):
        return _space(word) + "{user}@example.com"
    if re.match(URL, word.strip()):
        return _space(word) + ("www." if word.strip()[0] == "w" else "https://") + "example.com"
    return _shape(word) if sum(map(str.isdigit, word)) > MAX_DIGITS else escaped(word)


def _name(word: str, part: str | None = None) -> str:
    """ "Ann" gives "{first}", and "LEE" gives "{LAST}"."""
    folded = fold(word.strip())
    if len(folded) == 1:
        return _slot(word)
    is_first = folded in known_names().first and folded not in known_names().last and folded not in known_places()
    part = part or ("first" if is_first else "last")
    return _space(word) + f"{{{part.upper() if case_of(word) == 'upper' else part}}}"


def _shape(word: str) -> str:
    """ "1.50" gives "{lead}.{digit1}{digit2}"."""
    if case_of(word):
        return _slot(word)
    places, zeros = count(), 3 * (sum(map(str.isdigit, word)) >= DIALABLE)

    def digit(match: re.Match[str]) -> str:
        place = next(places)
        return "0" if place < zeros or (place, match[0]) == (0, "0") else f"{{digit{place}}}" if place else "{lead}"

    return re.sub(r"\d", digit, escaped(word))


def _slot(word: str) -> str:
    """What is left of a word that shares nothing with other people's."""
    if re.fullmatch("[A-Z]", word.strip()):
        return _space(word) + "{initial}"
    if re.search(r"\d", word):
        return _space(word) + "{lead}{digit1}"
    return _space(word) + "{" + (case_of(word) or "sign") + "}"
