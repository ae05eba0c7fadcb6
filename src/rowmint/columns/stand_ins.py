"""Invented values that take the place of a category's rare ones.

Rare values fall into groups that enough people hold: codes by their mask, and labels by a word that they share. An
engine learns the group, and each group has a fixed list of stand-ins, so that an invented product comes up again.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from rowmint.columns.compounds import like_real
from rowmint.columns.keyed_random import secret_rng
from rowmint.columns.lexicon import fold, words_of
from rowmint.columns.masks import Mask, fill_masks, match_masks
from rowmint.columns.observed import InTable, Observed
from rowmint.columns.towns import invented_places
from rowmint.columns.words import Writer, find_cues
from rowmint.columns.words.fillers import UNFILLED
from rowmint.columns.words.tokens import Corpus
from rowmint.privacy import Protection

ANY = ""  # the keyword of the labels that have no other
MAX_KEYWORDS = 48  # each is one more code for an engine to learn
MAX_STAND_INS = 50_000
MAX_LABELS = 20_000  # that a writer learns from
MAX_SURPLUS = 3  # stand-ins for each rare value, where those hardly repeat
PRIOR = 10  # labels: the weight of all labels' topics against those of the labels with some word
TRIES = 6  # candidates for each stand-in
ENOUGH = 0.15  # of the stand-ins that a group wants; fewer would repeat so much that outside words are better
PADDED = r"(?:^|\D)0\d"
MOSTLY = 0.5  # with this share of the rows rare, any invented name is more believable than "Other"


def invented_codes(masks: list[Mask], rare: pd.Series, common: pd.Series, protection: Protection) -> list[list[str]]:
    """For each mask, codes that are no real one. `rare` has a code for each row, and `common` the others once.

    Where most of a mask's codes are real, meeting one tells nothing, while avoiding them all would tell which they are.
    """
    rng, matched = secret_rng(rare), match_masks(rare, masks)
    # A code that fits no mask takes the nearest one's stand-ins, which must be enough for it too.
    wanted = (_pool_sizes(rare, matched, len(masks)) / max(1 / MAX_SURPLUS, (matched >= 0).mean())).astype(int)
    group = np.repeat(np.arange(len(masks)), TRIES * wanted + 50)
    drawn = pd.DataFrame({"group": group, "code": pd.array(fill_masks(masks, group, rng), "str")}).drop_duplicates()
    moved = _fitting(drawn.assign(code=like_real(drawn.code, rare, protection, rng)), masks)
    codes = pd.concat([moved, _fitting(drawn[~drawn.group.isin(moved.group)], masks)])
    codes = codes[~codes.code.isin(common)]
    if rare.str.contains(PADDED).mean() < 0.02:
        codes = codes[~codes.code.str.contains(PADDED)]
    is_real = codes.code.isin(rare)
    codes = codes[~is_real | (is_real.groupby(codes.group).transform("mean") > 0.5)]
    return _pools(codes.code.tolist(), codes.group.to_numpy(), wanted)


def _fitting(codes: pd.DataFrame, masks: list[Mask]) -> pd.DataFrame:
    """The distinct codes that are of their own group's mask, and of no longer one."""
    codes = codes.drop_duplicates()
    return codes[match_masks(codes.code, masks) == codes.group]


def invented_labels(seen: Observed, is_rare: np.ndarray, protection: Protection) -> dict[str, list[str]]:
    """Stand-ins by keyword, or none if they would be too few to pass for the rare labels of the present values."""
    rare, rng = seen.present[is_rare], secret_rng(seen.distinct)
    if places := invented_places(seen):
        keywords, attempts = [ANY], iter([pd.Series(rng.permutation(places), dtype="str")])
    else:
        keywords = [*_keywords(rare, _topics(seen, is_rare), protection.rows(is_rare)), ANY]
        attempts = _written(seen.present, rare, keywords, protection, rng)
    wanted, real = _pool_sizes(rare, match_keywords(rare, keywords), len(keywords)), seen.distinct.map(_gist)
    pools: list[list[str]] = [[] for _ in keywords]
    for candidates in attempts:
        gists = candidates.map(_gist)
        new = candidates[~gists.isin(real) & ~gists.duplicated()]
        more = _pools(new, match_keywords(new, keywords), wanted)
        pools = [pool if len(pool) >= ENOUGH * size else other for pool, other, size in zip(pools, more, wanted)]
        if (np.array([*map(len, pools)]) >= ENOUGH * wanted).all():
            break
    if sum(map(len, pools)) < min(20, rare.nunique() / 4):
        return {}
    return {keyword: pool for keyword, pool in zip(keywords, pools) if pool}


def match_keywords(labels: pd.Series, keywords: Sequence[str]) -> np.ndarray:
    """The place of the first keyword that each label has, or -1."""
    places = {keyword: at for at, keyword in enumerate(keywords)}
    codes, distinct = pd.factorize(labels)
    found = ([places[word] for word in [*words_of(label), ANY] if word in places] for label in distinct)
    return np.array([min(each, default=-1) for each in found], int)[codes]


def _topics(seen: Observed, is_rare: np.ndarray) -> np.ndarray:
    """For each distinct rare label, what the rest of its first row is like."""
    firsts = np.flatnonzero(seen.is_present)[is_rare][~seen.present[is_rare].duplicated()]
    others = [other.rows(firsts) for other in InTable.of(seen).learnt if other.name != seen.name]
    cues = find_cues(Corpus.of(seen.values.iloc[firsts].str.lower(), Protection()), others)
    return cues[0][1] if cues else np.zeros(len(firsts), int)


def _keywords(rare: pd.Series, topics: np.ndarray, protection: Protection) -> list[str]:
    """Words that each have enough rows that no earlier one has. Those that say most about the row come first."""
    least = max(2 * protection.min_holders, len(rare) / MAX_KEYWORDS)
    codes, labels = pd.factorize(rare)
    having: dict[str, list[int]] = {}
    for at, label in enumerate(labels):
        for word in sorted(set(words_of(label))):
            having.setdefault(word, []).append(at)
    rows, left, keywords = np.bincount(codes), np.ones(len(labels), bool), []
    shares = np.bincount(topics) / len(topics)

    def telling(word: str) -> tuple[float, int]:
        own = (np.bincount(topics[having[word]], minlength=len(shares)) + PRIOR * shares) / (len(having[word]) + PRIOR)
        return -round(float(rel_entr(own, shares).sum()), 3), rows[having[word]].sum()

    for word in sorted((word for word in having if len(having[word]) >= protection.min_holders), key=telling):
        own = [at for at in having[word] if left[at]]
        is_frequent = len(own) >= protection.min_holders and rows[own].sum() >= least
        if is_frequent and protection.has_enough(np.isin(codes, own)):
            keywords.append(word)
            left[own] = False
    return keywords


def _written(
    labels: pd.Series, rare: pd.Series, keywords: list[str], protection: Protection, rng: np.random.Generator
) -> Iterator[pd.Series]:
    """Labels from the phrases of all real ones, and then, if most are rare, labels with words from outside as well.

    A common label counts as if only just enough people had it.
    """
    person = protection.person_of(np.arange(len(labels)))
    uses = pd.DataFrame({"label": labels.array, "person": person}).drop_duplicates()
    uses = uses[uses.groupby("label").cumcount() < protection.min_holders]
    uses = uses.iloc[rng.permutation(len(uses))[:MAX_LABELS]]
    real = Corpus.of(uses.label, Protection(protection.min_holders, uses.person.to_numpy()))
    writer = Writer.fit(real, real.masked(), match_keywords(uses.label, keywords)[:, None], with_stock=False)
    wanted = _pool_sizes(rare, match_keywords(rare, keywords), len(keywords))
    topics = np.repeat(np.arange(len(keywords)), TRIES * wanted)[:, None]
    seeds = rng.integers(2**62, size=len(topics))
    outlines, distinct = pd.factorize(uses.label.map(_outline))
    usual = set(distinct[real.protection.is_common(outlines, len(distinct))])
    words = uses.label.map(words_of)
    frequent = {word for word, count in words.explode().value_counts().items() if count >= 2 * protection.min_holders}
    never_first, never_last = (frequent.difference(words.str[end]) for end in (0, -1))

    def is_well_formed(label: str) -> bool:
        own = words_of(label) or [""]
        ends_well = own[0] not in never_first and own[-1] not in never_last
        return UNFILLED not in label and len(set(own)) == len(own) and ends_well and _outline(label) in usual

    may_improvise = len(rare) > MOSTLY * len(labels) and rare.str.len().median() > 3  # no name passes for initials
    for improvise in [False, True][: 1 + may_improvise]:
        written = writer.write(topics, seeds, improvise).drop_duplicates()
        yield written[[*map(is_well_formed, written)]]


def _outline(label: str) -> str:
    """ "Fire Dept North (12)" gives "a (9)", and then which cases it has."""
    outline = re.sub(r"[^\W\d_]+(?: [^\W\d_]+)*", "a", re.sub(r"\d+", "9", label))
    return outline + "A" * bool(re.search(r"[A-Z]{4}", label)) + "a" * (label != label.upper())


def _gist(label: str) -> str:
    """Labels that differ only in case, spaces and punctuation are the same."""
    return re.sub(r"[\W_]+", "", fold(label))


def _pool_sizes(rare: pd.Series, group: np.ndarray, groups: int) -> np.ndarray:
    """How many stand-ins each group needs, so that as many rows as the real ones show as many distinct values."""
    grouped = group >= 0
    rows = np.bincount(group[grouped], minlength=groups).clip(1)
    distinct = np.bincount(group[grouped & ~rare.duplicated().to_numpy()], minlength=groups).clip(1)
    sizes = distinct.astype(float)
    for _ in range(20):  # `rows` draws from `sizes` values show this share of them
        sizes = np.minimum(distinct / -np.expm1(-rows / sizes), MAX_SURPLUS * distinct)
    return np.ceil(sizes * min(1, MAX_STAND_INS / sizes.sum())).astype(int)


def _pools(candidates: Iterable[str], group: np.ndarray, wanted: np.ndarray) -> list[list[str]]:
    """At most half of a group's candidates are listed, so that a value's absence does not show that it is real."""
    pools: list[list[str]] = [[] for _ in wanted]
    for candidate, at in zip(candidates, group):
        pools[at].append(candidate)
    return [sorted(pool[: min(size, (len(pool) + 1) // 2)]) for pool, size in zip(pools, wanted)]
