"""An n-gram language model that knows only the phrases that enough people used."""

import re
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from rowmint.columns.backoff import ESCAPE, Backoff, nested
from rowmint.columns.keyed_random import hash_below, uniform
from rowmint.columns.recipes import fill
from rowmint.columns.scale import nearest_among
from rowmint.columns.words.classes import word_classes
from rowmint.columns.words.fillers import Fillers
from rowmint.columns.words.tokens import LETTER, Corpus, case_of

HISTORY = 3  # tokens that the next one depends on
SHORT = 6  # tokens; in a label such as "Erie County, PA" each place has its own kind of word
MAX_LENGTHS = 100
BATCH_TOKENS = 500_000
START = -1  # the history before a text
# The features of a token. The tokens before it follow, the nearest first, and then the text's topics.
LEFT, CASE_BEFORE, CLASS_BEFORE, CLASS_BEFORE_THAT, BEFORE = range(5)
TOPICS = BEFORE + HISTORY
PAIRED = re.compile(r"""(\([^()]*\)|\[[^\[\]]*\]|"[^"]*"|[:;]-?[()]|\d")|[()\[\]"]""")  # or a smiley, or inches


class Writer(BaseModel):
    """A text is either one that enough people wrote, slots and all, or a length and then token after token.

    Both depend on its topics: a few small numbers that say what the rest of its row is like, the most telling first.
    """

    vocabulary: list[str]  # recipes, each with the space before it
    classes: list[int]  # of each
    horizon: int = 2  # tokens from its end at which a text knows that it is about to end
    stock: list[list[int]]  # the common texts
    plans: Backoff  # a place in the stock, or else its size plus a length
    tokens: Backoff
    fillers: Fillers

    @classmethod
    def fit(cls, real: Corpus, corpus: Corpus, topics: np.ndarray, with_stock: bool = True) -> "Writer":
        """`corpus` is `real` when masked. `topics` is (texts, topics), with at least one."""
        whole = pd.Series([tuple(each) for each in np.split(corpus.tokens, corpus.lengths.cumsum()[:-1])])
        text, texts = pd.factorize(whole, sort=True)
        is_stock = corpus.protection.is_common(text, len(texts)) & with_stock
        is_free = ~is_stock[text]
        plans = is_stock.cumsum()[text] - 1
        plans[is_free] = is_stock.sum() + _pooled(corpus.lengths[is_free], corpus.protection.min_holders)

        classes = word_classes(corpus).tolist()
        horizon = 4 if np.quantile(corpus.lengths, 0.9) <= SHORT else 2
        features = _features_in(corpus.tokens, corpus.lengths, topics, _kinds(corpus.vocabulary, classes))
        features[:, LEFT] = features[:, LEFT].clip(max=horizon)
        free = is_free[corpus.text]
        return cls(
            vocabulary=corpus.vocabulary,
            classes=classes,
            horizon=horizon,
            stock=[[int(token) for token in each] for each in texts[is_stock]],
            plans=Backoff.fit(topics, plans, nested(topics), corpus.protection),
            tokens=Backoff.fit(
                features[free], corpus.tokens[free], _levels(topics.shape[1]), corpus.by_token.rows(free)
            ),
            fillers=Fillers.fit(corpus, real, _around(features)),
        )

    def write(self, topics: np.ndarray, seeds: np.ndarray, improvise: bool = True) -> pd.Series:
        """The same topics and seed give the same text. For `improvise`, see `Fillers.part`."""
        plans = self.plans.draw(topics, uniform(seeds, 0))
        plans[plans == ESCAPE] = len(self.stock) + 1
        batch = (plans - len(self.stock)).clip(SHORT).cumsum() // BATCH_TOKENS
        batches = np.split(np.arange(len(plans)), np.flatnonzero(np.diff(batch)) + 1)
        written = [self._written(plans[rows], topics[rows], seeds[rows], improvise) for rows in batches]
        return pd.concat(written, ignore_index=True)

    def _written(self, plans: np.ndarray, topics: np.ndarray, seeds: np.ndarray, improvise: bool) -> pd.Series:
        is_free = plans >= len(self.stock)
        stock = pa.array([*self.stock, []], pa.list_(pa.int64())).take(np.minimum(plans, len(self.stock)))
        lengths = np.where(is_free, plans - len(self.stock), pc.list_value_length(stock))
        text = np.repeat(np.arange(len(seeds)), lengths)
        starts = lengths.cumsum() - lengths
        seeds = hash_below(seeds, 2**62, 1)[text] + np.arange(len(text)) - starts[text]  # now one for each token

        tokens = np.zeros(len(text), int)
        tokens[~is_free[text]] = stock.flatten()
        rows, before = np.flatnonzero(is_free), np.full((is_free.sum(), HISTORY), START)
        for place in range(lengths[is_free].max(initial=0)):
            going = lengths[rows] > place
            rows, before = rows[going], before[going]
            left = (lengths[rows] - place - 1).clip(max=self.horizon)
            features = _features(left, before, topics[rows], self._kinds)
            drawn = self.tokens.draw(features, uniform(seeds[starts[rows] + place], 0))
            tokens[starts[rows] + place], before = drawn, np.c_[drawn, before[:, :-1]]
        words = self._spelled(tokens, _around(_features_in(tokens, lengths, topics, self._kinds)), seeds, improvise)
        return _tidied(pc.binary_join(pa.ListArray.from_arrays(np.r_[starts, len(text)], words), "").to_pandas())

    @cached_property
    def _kinds(self) -> np.ndarray:
        return _kinds(self.vocabulary, self.classes)

    def _spelled(self, tokens: np.ndarray, features: np.ndarray, seeds: np.ndarray, improvise: bool) -> pa.Array:
        recipes = np.array([*self.vocabulary, " {lower}"], object)  # the last is for ESCAPE
        opens, closes = (
            np.array([bool(re.search(edge, recipe)) for recipe in recipes])
            for edge in (rf"^(?:{LETTER}|\{{(?!sign))", rf"(?:{LETTER}|(?<!sign)\}})$")
        )
        words = recipes[tokens]
        slots = np.flatnonzero(np.array(["{" in recipe or "}" in recipe for recipe in recipes])[tokens])
        bare = np.array([recipe.strip() for recipe in recipes], object)
        for at in (slots[chosen] for chosen in pd.Series(slots).groupby(tokens[slots]).indices.values()):
            words[at] = fill(words[at], partial(self.fillers.part, bare, features[at], seeds[at], improvise))
        touching = np.flatnonzero(closes[tokens[:-1]] & opens[tokens[1:]]) + 1
        words[touching] = " " + words[touching]
        return pa.array(words, pa.string())


def _features(left: np.ndarray, before: np.ndarray, topics: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    return np.c_[left, kinds[before[:, 0]], kinds[before[:, 1], 1], before, topics]


def _features_in(tokens: np.ndarray, lengths: np.ndarray, topics: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """The features of every token of whole texts."""
    text, at = np.repeat(np.arange(len(lengths)), lengths), np.arange(len(tokens))
    ends, earlier = lengths.cumsum()[text], at[:, None] - np.arange(1, HISTORY + 1)
    before = np.where(earlier >= (ends - lengths[text])[:, None], tokens[earlier.clip(0)], START)
    return _features(ends - at - 1, before, topics[text], kinds)


def _around(features: np.ndarray) -> np.ndarray:
    """What a slot's filler depends on."""
    return np.c_[features[:, LEFT] == 0, features[:, CLASS_BEFORE], features[:, TOPICS]]


def _levels(topics: int) -> list[list[int]]:
    """Phrases within the topics, phrases of any text, words that follow a class, and then words that follow a case."""
    within = [[*range(TOPICS, TOPICS + depth)] for depth in range(topics, 0, -1)]
    phrases = [[LEFT, *range(BEFORE, BEFORE + length)] for length in range(HISTORY, 0, -1)]
    case = [LEFT, CASE_BEFORE]
    return [
        *(phrase + topic for phrase in phrases for topic in within),
        *phrases[1:],
        [*case, CLASS_BEFORE, CLASS_BEFORE_THAT, *within[0]],
        *([*case, CLASS_BEFORE, *topic] for topic in within),
        [CASE_BEFORE, CLASS_BEFORE, TOPICS],
        *(case + topic for topic in within),
        [CASE_BEFORE, TOPICS],
        [TOPICS],
        case,
        [CASE_BEFORE],
        [],
    ]


def _kinds(vocabulary: list[str], classes: list[int]) -> np.ndarray:
    """(words + 1, 2): each word's case, for which a sign is its own, and its class. The last row is for START."""
    cases = [case_of(recipe) or (re.findall("lower|title|upper", recipe) or ["other"])[0] for recipe in vocabulary]
    cases = [recipe if case == "sign" else case for recipe, case in zip(vocabulary, cases)]
    return np.c_[pd.factorize(np.array([*cases, ""], object))[0], [*classes, START]]


def _pooled(lengths: np.ndarray, min_holders: int) -> np.ndarray:
    """Each length as the nearest of a few that many texts are near."""
    if not len(lengths):
        return lengths
    count = int(np.clip(len(lengths) // (2 * min_holders), 1, MAX_LENGTHS))
    usual = np.unique(np.quantile(lengths, (np.arange(count) + 0.5) / count, method="nearest"))
    return usual[nearest_among(usual, lengths)]


def _tidied(texts: pd.Series) -> pd.Series:
    """Without the brackets and quotes that have no partner."""
    texts, marked = texts.astype("str"), texts.str.contains(r'[()\[\]"]')
    texts[marked] = [re.sub(" {2,}", " ", PAIRED.sub(r"\1", text)) for text in texts[marked]]
    return texts.str.strip()
