"""Free text is compared, and searched for pieces of real texts."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from samples import tables_of

import rowmint
from rowmint.evaluation import Fidelity, Privacy, Utility

WORDS = np.array(["".join(each) for each in product("bdkmst", "aeio", "lnr", "aou")])
SIGNS = np.array([chr(0x4E00 + at) for at in range(len(WORDS))])


def reviews(seed, rows=600, lengths=(8, 20), words=WORDS, space=" "):
    """Happy and unhappy people each have their own favourite words."""
    rng = np.random.default_rng(seed)
    is_happy, weights = rng.random(rows) < 0.5, 1 / np.arange(5, 5 + len(words))
    texts = [
        space.join(rng.choice(words[:: 1 if happy else -1], rng.integers(*lengths), p=weights / weights.sum()))
        for happy in is_happy
    ]
    return pd.DataFrame({"mood": np.where(is_happy, "happy", "sad"), "review": texts})


REAL, SECOND, UNSEEN = reviews(0), reviews(1), reviews(2, 200)


def judged(fake, real=REAL, unseen=UNSEEN, **choices):
    tables = tables_of(real, fake, unseen, target="mood", columns={"review": "text"}, **choices)
    return Fidelity(tables), Utility(tables, None), Privacy(tables, [], [])


def test_other_peoples_texts_pass():
    fidelity, utility, privacy = judged(SECOND)
    assert fidelity.verdict == utility.verdict == privacy.verdict == "pass"
    assert list(utility.figures) == ["text_prediction:review"] and utility.figures["text_prediction:review"].value > 0.9


def test_other_lengths_and_other_words_warn():
    assert "other lengths" in judged(reviews(1, lengths=(4, 10)))[0].reason
    fidelity = judged(reviews(1, words=WORDS[80:140]))[0]
    assert fidelity.verdict == "warn" and "other words" in fidelity.reason and "lengths" not in fidelity.reason


def test_text_that_ignores_its_row_fails_utility():
    fidelity, utility, _ = judged(SECOND.assign(review=SECOND.review.to_numpy()[::-1]))
    assert fidelity.verdict == "pass" and utility.verdict == "fail" and "predicts 'mood' worse" in utility.reason


@pytest.mark.parametrize("script", [{}, {"words": SIGNS, "space": ""}], ids=["spaced", "unspaced"])
def test_a_passage_inside_a_new_text_fails_privacy(script):
    real, fake, unseen = (reviews(seed, **script) for seed in range(3))
    fake.loc[:99, "review"] += " " + real.review[:100].str.upper() + "!"
    privacy = judged(fake, real, unseen)[2]
    assert privacy.verdict == "fail" and "7 words in a row" in privacy.reason
    assert privacy.figures["copied_passages:review"].value == pytest.approx(100 / 600)
    assert judged(fake, real, unseen, keep="review")[2].verdict == "pass"


@pytest.mark.parametrize("pattern", [" call 0171 555-{:04}", " write to a{}@corp.io"])
def test_a_contact_inside_a_new_text_fails_privacy_unless_many_share_it(pattern):
    for holders, verdict in ((1, "fail"), (5, "pass")):
        contacts = pd.Series([pattern.format(at // holders) for at in range(600)])
        real, fake = (each.assign(review=contacts + " " + each.review) for each in (REAL, SECOND))
        privacy = judged(fake, real)[2]
        assert privacy.figures["copied_contacts:review"].value == (verdict == "fail")
        assert holders > 1 or privacy.verdict == verdict


@pytest.mark.parametrize("text", [None, "…", "one"])
def test_texts_with_few_words_or_none_are_judged(text):
    fidelity, utility, privacy = judged(SECOND.assign(review=text))
    assert fidelity.verdict != "pass" and utility.verdict == "fail" and privacy.verdict == "pass"


@pytest.mark.parametrize("names", [["id", "review"], ["id"]])
def test_a_table_of_only_text_and_identifiers_is_judged(names):
    real, second, unseen = (
        each.assign(id=[f"R{at}{row:05}" for row in range(len(each))])[names]
        for at, each in enumerate((REAL, SECOND, UNSEEN))
    )
    found = rowmint.evaluate(real, second, holdout=unseen)
    assert found.fidelity.verdict == found.privacy.verdict == "pass" and "id: filled" in found.to_html()
    assert rowmint.evaluate(real, real, holdout=unseen).privacy.verdict == "fail"
