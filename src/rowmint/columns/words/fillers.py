"""What fills the slots of rare words: other people's uncommon words, invented names and digits."""

from functools import cache
from string import ascii_uppercase, digits

import numpy as np
from pydantic import BaseModel

from rowmint.columns.backoff import ESCAPE, Backoff
from rowmint.columns.keyed_random import pick, secret_rng, uniform
from rowmint.columns.lexicon import english_nouns, fold, lists, locales, words_of
from rowmint.columns.personal.persona import likeliest_locale, usable_locales
from rowmint.columns.words.tokens import CASES, Corpus, case_of

UNCOMMON = 0.75  # the share of a case's words, from the least used, that stand in for rare ones
MIN_FILLERS, SELDOM = 8, 0.02  # fewer words would be repeated too often, unless only this share of tokens needs one
MOST_REUSE = 15  # likewise if they had to fill this many slots for each of their own uses
MAX_NAMES = 400
ORDINARY = 0.08  # the share of a vocabulary, at least, that is in a short list of its language's words
UNFILLED = "\uffff"  # no character
CASE, IS_LAST, CLASS_BEFORE, TOPIC = range(4)  # the features of a slot


class Fillers(BaseModel):
    words: Backoff  # places in the vocabulary
    first_names: list[str]
    last_names: list[str]
    language: str | None = "en_US"  # the locale whose ordinary words the real ones are; None if they are names

    @classmethod
    def fit(cls, corpus: Corpus, real: Corpus, around: np.ndarray) -> "Fillers":
        """`corpus` is `real` when masked. `around` has each token's features but the first."""
        cases = np.array([CASES.index(case) if (case := case_of(word)) else -1 for word in corpus.vocabulary], int)
        uses, is_filler = np.bincount(corpus.tokens), np.zeros(len(cases), bool)
        for at, case in enumerate(CASES):
            words = np.flatnonzero(cases == at)
            slots = uses[[word.strip() == f"{{{case}}}" for word in corpus.vocabulary]].sum()
            uncommon = words[uses[words] <= np.quantile(uses[words], UNCOMMON)] if len(words) else words
            are_enough = len(words) >= MIN_FILLERS and slots <= MOST_REUSE * uses[uncommon].sum()
            is_filler[uncommon] = are_enough or slots <= SELDOM * uses.sum()
        features = np.c_[cases[corpus.tokens], around]
        levels = [[CASE, CLASS_BEFORE, TOPIC], [CASE, IS_LAST, TOPIC], [CASE, TOPIC], [CASE, IS_LAST], [CASE]]
        chosen = is_filler[corpus.tokens]
        table = Backoff.fit(features[chosen], corpus.tokens[chosen], levels, corpus.by_token.rows(chosen))
        first, last = _unused_names(real)
        return cls(words=table, first_names=first, last_names=last, language=_language(real))

    def part(
        self, vocabulary: np.ndarray, around: np.ndarray, seeds: np.ndarray, improvise: bool, field: str
    ) -> np.ndarray:
        """One field's text for some slots.

        Where nobody's words fit, `improvise` takes a name or an ordinary word. Without it, the text is UNFILLED.
        """
        if field == "lead":
            return pick(list(digits[1:]), seeds, 0)
        if field.startswith("digit"):
            return pick(list(digits), seeds, int(field.removeprefix("digit")))
        if field == "initial":
            return pick(list(ascii_uppercase), seeds, 0)
        if field in CASES:
            drawn = self.words.draw(np.c_[np.full(len(seeds), CASES.index(field)), around], uniform(seeds, 1))
            spare = self._improvised(field, seeds) if improvise else UNFILLED
            return np.where(drawn == ESCAPE, spare, vocabulary[drawn])
        names = pick(self.first_names if field.lower() == "first" else self.last_names, seeds, 2)
        return np.strings.upper(names) if field.isupper() else np.strings.lower(names) if field == "user" else names

    def _improvised(self, case: str, seeds: np.ndarray) -> np.ndarray:
        if case == "sign":
            return np.full(len(seeds), "")
        if self.language == "en_US" and case != "lower":
            words = english_nouns()
        else:
            words = lists("lorem", self.language, "word_list") if self.language else self.last_names
        recase = {"lower": np.strings.lower, "title": np.strings.capitalize, "upper": np.strings.upper}[case]
        return recase(pick(words, seeds, 2))


def _language(real: Corpus) -> str | None:
    words = {word for word in words_of(" ".join(real.vocabulary)) if len(word) > 2}  # shorter ones are in any language
    known = {each: len(words & _ordinary_words(each)) for each in locales("lorem")}
    locale = max(known, key=known.__getitem__)
    return locale if known[locale] > np.clip(ORDINARY * len(words), 3, 100) else None


@cache
def _ordinary_words(locale: str) -> frozenset[str]:
    words = lists("lorem", locale, "word_list")
    return frozenset([*words, *english_nouns()] if locale == "en_US" else map(fold, words))


@cache
def _names(locale: str, attributes: str) -> dict[str, str]:
    """Each with its folded spelling."""
    return {name: fold(name) for name in lists("person", locale, attributes) if name.isalpha()}


def _unused_names(real: Corpus) -> tuple[list[str], list[str]]:
    """First and last names, in the language of the real ones, that are in no real text.

    Only a quarter of those are listed, so that a name's absence does not show that it is real.
    """
    used, rng = set(words_of(" ".join(real.vocabulary))), secret_rng(real.vocabulary)
    proper = [fold(word.strip()) for word in real.vocabulary if case_of(word) in ("title", "upper")]
    locale = likeliest_locale(proper[:: len(proper) // 300 + 1]) if proper else "en_US"
    akin = [each for each in usable_locales() if each[:2] == locale[:2]] if proper else [locale]

    def unused(attributes: str) -> list[str]:
        for sources in ([locale], akin, usable_locales() if proper else akin):
            names = (pair for each in sources for pair in _names(each, attributes).items())
            free = sorted({name for name, folded in names if folded not in used})
            if len(free) >= MAX_NAMES / 2:
                break
        return sorted(rng.permutation(free)[: min(MAX_NAMES, len(free) // 4)].tolist()) or ["N"]

    return unused(r"first_names(_\w*male)?"), unused(r"last_names(_male)?")
