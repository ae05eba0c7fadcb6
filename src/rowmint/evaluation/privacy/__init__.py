"""Does the synthetic table give away real people?"""

from collections.abc import Sequence

from rowmint.columns import Name
from rowmint.evaluation.findings import Section
from rowmint.evaluation.privacy.attacks import Attacks
from rowmint.evaluation.privacy.closeness import Closeness
from rowmint.evaluation.privacy.combinations import Combinations
from rowmint.evaluation.privacy.copies import Copies
from rowmint.evaluation.privacy.passages import Passages
from rowmint.evaluation.tables import Tables


class Privacy(Section):
    question = "Does it give away real people?"
    reference = "Unseen real people"

    def __init__(self, tables: Tables, keys: Sequence[Name], sensitive: Sequence[Name]) -> None:
        super().__init__()
        attacks = Attacks(tables, [tables.index(name) for name in keys], [tables.index(name) for name in sensitive])
        self.closeness = Closeness(tables)
        self.notes += tables.holdout_notes
        self.include(self.closeness, Copies(tables), Combinations(tables), attacks)
        self.include(*(Passages(tables, each) for name, each in tables.corpora.items() if name not in tables.plan.keep))
        if tables.holdout is None:
            self.notes.append("With no unseen people, the reference is each real person against the others.")
            self.judge(f"Nothing looks copied, but membership could not be tested. {tables.no_holdout}", "unknown")
        else:
            self.judge("Real people are no closer to it than unseen people are, and no rare value stands out.")
