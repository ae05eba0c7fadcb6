"""Classes of words that have the same neighbours, as nouns do, or the words of one language."""

import numpy as np
from scipy import sparse

from rowmint.columns.words.tokens import Corpus

WORDS_IN_CLASS, MAX_CLASSES = 20, 40
DIMENSIONS = 30


def word_classes(corpus: Corpus) -> np.ndarray:
    """A class for each word: k-means on the leading singular vectors of the counts of its neighbours."""
    size = len(corpus.vocabulary)
    count = min(MAX_CLASSES, size // WORDS_IN_CLASS)
    if count < 2:
        return np.zeros(size, int)
    from sklearn.cluster import KMeans  # slow to import, and only text needs it
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    first = np.flatnonzero(corpus.text[:-1] == corpus.text[1:])
    pairs = sparse.csr_array((np.ones(len(first)), (corpus.tokens[first], corpus.tokens[first + 1])), (size, size))
    weights = sparse.diags_array(np.bincount(corpus.tokens) ** -0.25)  # a frequent neighbour says less
    neighbours = normalize(sparse.hstack([pairs.sqrt() @ weights, pairs.T.sqrt() @ weights]))
    directions, strengths, _ = randomized_svd(neighbours, DIMENSIONS, random_state=0)
    places = normalize(directions * strengths)
    count = min(count, len(np.unique(places.round(6), axis=0)))
    return KMeans(count, n_init=1, random_state=0).fit_predict(places)
