"""Does free text have the real lengths and words, and say as much about the rest of its row?"""

from functools import partial

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge

from rowmint.evaluation import metrics
from rowmint.evaluation.findings import WARN_ONLY, Evidence, Figure, Undefined, severity
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.trial import MIN_TEST_SIZE
from rowmint.evaluation.words import Corpus, Texts

COMMON_WORDS = 300  # whose shares are compared. Rare words are left out, since no safe generator has them
PREDICTED_COLUMNS, TRAINING_ROWS = 10, 10_000
MIN_CORRELATION = 0.2  # that real text must reach for a loss to mean anything


class TextFidelity(Evidence):
    """Its faults only warn, since no generator can safely keep all of a text."""

    def __init__(self, tables: Tables, corpus: Corpus) -> None:
        super().__init__()
        self.corpus, name, real, fake = corpus, corpus.name, corpus.real, corpus.fake
        sizes = [max(1, _writers(each)) for each in (real, fake)]
        noise, pair = (1 / sizes[0] + 1 / sizes[1]) ** 0.5, (fake, corpus.unseen, tables.no_holdout)

        meaning = "Kolmogorov-Smirnov distance between the numbers of words; 0 is best"
        figure = Figure.measure(f"Text length, {name}", meaning, self._length_distance, *pair)
        self._add(f"text_length:{name}", figure, 1.5 * noise, f"the texts of '{name}' have other lengths")

        self.common = np.argsort(-np.bincount(real.words), kind="stable")[:COMMON_WORDS]
        meaning = f"Total variation between the shares of the {COMMON_WORDS} commonest real words; 0 is best"
        figure = Figure.measure(f"Vocabulary, {name}", meaning, self._vocabulary_distance, *pair)
        # Two halves of the real people show what noise gives, and that shrinks with the root of the sizes.
        half = real.in_first_half
        halves = metrics.total_variation(self._shares(real.words[half]), self._shares(real.words[~half]))
        allowance = 1.2 * halves * noise / (4 / sizes[0]) ** 0.5
        self._add(f"vocabulary:{name}", figure, allowance, f"the texts of '{name}' use other words")

    def _add(self, key: str, figure: Figure, allowance: float, fault: str) -> None:
        self.figures[key] = figure
        if figure.value is not None:
            self.faults.append((min(WARN_ONLY, severity(figure.value - allowance, 0.15, 0.4)), fault))

    def _length_distance(self, other: Texts) -> float:
        return 1 - metrics.ks_complement(*(each.lengths[each.lengths > 0] for each in (self.corpus.real, other)))

    def _vocabulary_distance(self, other: Texts) -> float:
        theirs = self._shares(other.words)
        return metrics.total_variation(self._shares(self.corpus.real.words), theirs) if theirs.any() else 1

    def _shares(self, words: np.ndarray) -> np.ndarray:
        counts = np.bincount(words, minlength=len(self.corpus.vocabulary))[self.common]
        return counts / max(1, counts.sum())


class TextUtility(Evidence):
    """A linear model on words predicts the target or, if real text does not, the column that it predicts best."""

    def __init__(self, tables: Tables, corpus: Corpus) -> None:
        super().__init__()
        self.tables, self.corpus, self.summary = tables, corpus, ""
        if corpus.unseen is None or not len(corpus.vocabulary):
            return
        noise = corpus.unseen.rows.effective_size(len(corpus.unseen.lengths)) ** -0.5
        bar = MIN_CORRELATION + 2 * noise
        target = tables.target
        if target is not None and self._correlation(target, corpus.real) >= bar:
            at = target
        else:
            columns = metrics.evenly_spaced(len(tables.variables), PREDICTED_COLUMNS)
            at = max(columns, key=lambda each: self._correlation(each, corpus.real))

        meaning = f"Correlation of unseen real rows' '{tables.names[at]}' with a guess from their words"
        figure = self.figures[f"text_prediction:{corpus.name}"] = Figure.measure(
            f"Prediction from {corpus.name}", meaning, partial(self._correlation, at), corpus.fake, corpus.real
        )
        fake, real = figure.value or 0, figure.reference or 0
        if real >= bar and _writers(corpus.unseen) >= MIN_TEST_SIZE:
            scores = f"correlation {fake:.2f}, against {real:.2f} from real text"
            level = severity((real - fake - 2 * noise * (1 - real**2) ** 0.5) / real, 0.2, 0.6)
            text = f"the text of '{corpus.name}' predicts '{tables.names[at]}' worse ({scores})"
            self.faults.append((level if at == target else min(level, WARN_ONLY), text))
            self.summary = f"The text of '{corpus.name}' predicts '{tables.names[at]}' about as well ({scores})."

    def _correlation(self, at: int, training: Texts) -> float:
        if self.corpus.unseen is None:
            raise Undefined(self.tables.no_holdout)
        (words, outcomes), (test_words, truth) = (self._labelled(each, at) for each in (training, self.corpus.unseen))
        if min(len(outcomes), len(truth)) < 2 or not outcomes.shape[1]:
            return 0
        weighting = TfidfTransformer(sublinear_tf=True).fit(words)
        model = Ridge(solver="sparse_cg", tol=1e-2).fit(weighting.transform(words), outcomes)
        guesses = model.predict(weighting.transform(test_words)).reshape(truth.shape)
        guesses, truth = guesses - guesses.mean(0), truth - truth.mean(0)
        return float(min(1, (guesses * truth).sum() / max(1e-12, np.linalg.norm(guesses) * np.linalg.norm(truth))))

    def _labelled(self, texts: Texts, at: int) -> tuple[np.ndarray, np.ndarray]:
        numbers = texts.rows.numbers[: len(texts.lengths), at]
        rows = np.flatnonzero((texts.lengths > 0) & ~np.isnan(numbers))[:TRAINING_ROWS]
        return texts.counts(len(self.corpus.vocabulary))[rows], self.tables.variables[at].outcomes(numbers[rows])


def _writers(texts: Texts) -> int:
    """How many people have a text."""
    return len(np.unique(texts.rows.person[np.flatnonzero(texts.lengths)]))
