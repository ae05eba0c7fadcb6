"""Kinds of text that share few words, as those in two languages do, or those in capitals and the rest."""

import numpy as np
from scipy import sparse

from rowmint.columns.words.cues import held_out_chances
from rowmint.columns.words.tokens import Corpus

MAX_STYLES = 4
TOKENS_IN_STYLE = 2000  # with fewer, hardly a phrase would be common within a style
STARTS, ROUNDS = 4, 25
SMOOTHING = 0.1
MIN_GAIN = 0.1  # nats for each token that one more style must gain


def find_styles(corpus: Corpus) -> np.ndarray | None:
    """A style for each text, from a mixture of unigram models, or None.

    Styles are added as long as each helps half of a text to predict the other half.
    """
    rng, is_seen = np.random.default_rng(0), np.arange(len(corpus.tokens)) % 2 == 0
    shape = (corpus.texts, len(corpus.vocabulary))
    bags, seen = (
        sparse.csr_array((np.ones(len(corpus.text[part])), (corpus.text[part], corpus.tokens[part])), shape)
        for part in (slice(None), is_seen)
    )
    unseen, text = corpus.tokens[~is_seen], corpus.text[~is_seen]
    overall = held_out_chances(unseen, 0 * text, text % 2, np.full(len(unseen), 1 / max(1, shape[1])))
    baseline = held_out_chances(unseen, 0 * text, text % 2, overall)
    styles, gained = None, 0.0
    for count in range(2, min(MAX_STYLES, len(corpus.tokens) // TOKENS_IN_STYLE) + 1):
        _, words, shares = max((_mixture(bags, count, rng) for _ in range(STARTS)), key=lambda fit: fit[0])
        guessed = (seen @ words + shares).argmax(1)[text]
        gain = np.log(held_out_chances(unseen, guessed, text % 2, overall) / baseline).sum() / max(1, len(unseen))
        if gain < gained + MIN_GAIN:
            break
        styles, gained = (bags @ words + shares).argmax(1), gain
    return styles


def _mixture(bags: sparse.csr_array, count: int, rng: np.random.Generator) -> tuple[float, np.ndarray, np.ndarray]:
    """By expectation-maximisation: the log-likelihood, the words' log-chances (words, styles) and the log-shares."""
    belonging = rng.dirichlet(np.full(count, 20), bags.shape[0])
    for _ in range(ROUNDS):
        uses = bags.T @ belonging + SMOOTHING
        words, shares = np.log(uses / uses.sum(0)), np.log(belonging.mean(0) + 1e-12)
        scores = bags @ words + shares
        totals = np.logaddexp.reduce(scores, axis=1, keepdims=True)
        belonging = np.exp(scores - totals)
    return float(totals.sum()), words, shares
