import json
import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rowmint
from rowmint import RowmintError, storage

FIXTURES = Path(__file__).parent / "models"


@pytest.mark.parametrize("engine", ["compact", "pred-llm", "metgan"])
def test_models_of_format_1_open_whole(engine):
    model = rowmint.load(FIXTURES / f"{engine}-1.rowmint")
    fake = model.sample(600, seed=0)
    assert [column["kind"] for column in model.describe()["columns"]][-4:] == [
        "identifier",
        "personal",
        "text",
        "datetime",
    ]
    assert fake.groupby("job").pay.median().idxmax() == "pilot"
    assert (fake.months == 12 * fake.age).all() and fake.id.is_unique


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.rowmint"
    model.save(path)
    return path


@given(place=st.integers(0, 3000) | st.integers(0, 10**7), cut=st.booleans())
def test_a_cut_or_altered_file_is_refused(place, cut, saved):
    content = bytearray(saved.read_bytes())
    place %= len(content)
    content[place] ^= 1
    damaged = saved.with_name("damaged")
    damaged.write_bytes(content[:place] if cut else content)
    with pytest.raises(RowmintError, match=r"damaged|newer"):
        rowmint.load(damaged)


def test_a_newer_format_is_refused(model, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(storage, "FORMAT_VERSION", 3)
        model.save(tmp_path / "model")
    with pytest.raises(RowmintError, match=r"newer rowmint \(format 3\)"):
        rowmint.load(tmp_path / "model")


def test_a_pickle_is_not_run(tmp_path):
    trace = tmp_path / "trace"

    class LeavesTrace:
        def __reduce__(self):
            return trace.touch, ()

    (tmp_path / "model").write_bytes(pickle.dumps(LeavesTrace()))
    with pytest.raises(RowmintError, match="not a rowmint model"):
        rowmint.load(tmp_path / "model")
    assert not trace.exists()
    pickle.loads((tmp_path / "model").read_bytes())
    assert trace.exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [('"width": 32', '"width": 9999999'), ('"starts": [0', '"starts": [9999'), ('"compact"', '"metgan"')],
)
def test_a_file_that_claims_more_than_it_holds_is_refused(old, new, saved):
    with storage.opened(saved, "model") as (document, arrays):
        text = json.dumps(document)
    assert old in text
    storage.write(
        saved.with_name("forged"),
        "model",
        json.loads(text.replace(old, new)),
        arrays,
    )
    with pytest.raises(RowmintError):
        rowmint.load(saved.with_name("forged"))
