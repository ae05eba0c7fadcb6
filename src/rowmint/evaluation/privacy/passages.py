"""Pieces of real people's texts inside synthetic ones: runs of words, long numbers and e-mail addresses."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rowmint.evaluation.chance import Rate, against, chance_rate, disclosure_severity
from rowmint.evaluation.findings import Evidence, Figure
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.words import Corpus, Texts
from rowmint.privacy import Protection

PASSAGE_WORDS = 7
CONTACT = r"@|\d(?:\D?\d){5}"

Pieces = Callable[[Texts], tuple[np.ndarray, np.ndarray]]  # a key for each piece of a table's texts, and its row


class Passages(Evidence):
    def __init__(self, tables: Tables, corpus: Corpus) -> None:
        super().__init__()
        self.tables, self.corpus, name = tables, corpus, corpus.name
        is_contact = np.asarray(corpus.vocabulary.str.contains(CONTACT))

        def contacts(texts: Texts) -> tuple[np.ndarray, np.ndarray]:
            chosen = is_contact[texts.words]
            return texts.words[chosen], texts.row[chosen]

        what = f"{PASSAGE_WORDS} words in a row"
        self._add(f"copied_passages:{name}", "Copied passages", what, lambda texts: texts.passages(PASSAGE_WORDS))
        self._add(f"copied_contacts:{name}", "Copied contacts", "a long number or an e-mail address", contacts)
        if len(corpus.real.lengths) < len(tables.real):
            self.notes.append(f"Passages of '{name}' are looked for in {len(corpus.real.lengths):,} random real rows.")

    def _add(self, key: str, title: str, what: str, pieces: Pieces) -> None:
        tables, corpus = self.tables, self.corpus
        keys, rows = pieces(corpus.real)
        codes, distinct = pd.factorize(keys)
        holders = Protection(person=tables.real.person[rows]).holders(codes, len(distinct) + 1)  # code -1 finds 0

        def hits(texts: Texts) -> np.ndarray:
            keys, rows = pieces(texts)
            others = holders[pd.Index(distinct).get_indexer(keys)] - (texts is corpus.real)
            is_rare = (others > 0) & (others < tables.plan.min_holders)
            return np.bincount(rows[is_rare], minlength=len(texts.lengths)) > 0

        rate = Rate.of(hits(corpus.fake), tables.fake)
        chance = chance_rate(tables, hits(corpus.real), None if corpus.unseen is None else hits(corpus.unseen))
        meaning = f"Share of rows whose text has {what} that few real people wrote"
        self.figures[key] = Figure(f"{title}, {corpus.name}", meaning, rate.value, chance.value)
        level = disclosure_severity(rate, chance)
        self.faults.append((level, against(rate, chance, f"repeat {what} from a real '{corpus.name}'")))
