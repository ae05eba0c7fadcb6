"""A column that gives another away, such as a cause of death beside whether someone died."""

from collections.abc import Iterable

import numpy as np
from scipy import stats
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

from rowmint.evaluation.tables import Tables
from rowmint.privacy import MIN_PEOPLE

ROWS, LEAVES = 5000, 64
NEARLY_ALL = 0.95  # as the R² of a tree on one column, on people that it did not learn


def giveaways(tables: Tables, at: int, among: Iterable[int]) -> list[int]:
    """The variables that each by itself explain nearly all of another in the real rows, the best first."""
    real = tables.real
    rows = np.flatnonzero(~np.isnan(real.numbers[:, at]))[:ROWS]
    outcomes, is_test = tables.variables[at].outcomes(real.numbers[rows, at]), real.person[rows] % 2 == 1
    if min(is_test.sum(), (~is_test).sum()) < MIN_PEOPLE or not outcomes[is_test].std(0).any():
        return []
    explained = {}
    for other in sorted(set(among) - {at}):
        ranks = stats.rankdata(real.features[rows, other], "dense", nan_policy="omit")[:, None]  # trees take float32
        tree = DecisionTreeRegressor(max_leaf_nodes=LEAVES, random_state=0).fit(ranks[~is_test], outcomes[~is_test])
        explained[other] = r2_score(outcomes[is_test], tree.predict(ranks[is_test]), multioutput="variance_weighted")
    return sorted((each for each in explained if explained[each] >= NEARLY_ALL), key=lambda each: -explained[each])
