"""Parquet as pandas, Spark and Hive leave it."""

import datetime as dt
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rowmint import RowmintError, read_table

TABLE = pd.DataFrame({"id": range(10, 40, 2), "day": pd.date_range("2024-01-01", periods=15), "g": list("abc") * 5})


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, lambda table, path: table.to_feather(path)])
@pytest.mark.parametrize(
    ("saved", "names"),
    [
        (TABLE.set_index("day"), ["day", "id", "g"]),
        (TABLE.set_index(["g", "day"]), ["g", "day", "id"]),
        (TABLE[["day", "g"]].set_axis(pd.RangeIndex(10, 40, 2, name="id")), ["id", "day", "g"]),
        (TABLE.set_index("day").rename_axis(None), ["index", "id", "g"]),
        (TABLE.set_axis(np.arange(15) ** 2), ["id", "day", "g"]),
    ],
)
def test_a_saved_index_is_a_column_unless_it_only_numbers_the_rows(saved, names, write, tmp_path, monkeypatch):
    monkeypatch.setattr("rowmint.sources.parquet.BATCH_ROWS", 4)
    write(saved, tmp_path / "t")
    table = read_table(tmp_path / "t")
    assert list(table) == names
    assert table.rename(columns={"index": "day"})[list(TABLE)].equals(TABLE)


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        ([None], ["a"], [None, "a"]),
        ([np.nan], ["a"], [None, "a"]),
        (np.array([1], "int8"), [2**40], [1, 2**40]),
        (pd.array([1], "Int64"), [2.5], [1, 2.5]),
        (pd.Categorical(["a"]), ["b"], ["a", "b"]),
        (pd.Categorical(["a"]), pd.Categorical(["b"]), ["a", "b"]),
        (np.array(["2020"], "M8[ms]"), np.array(["2021"], "M8[ns]"), pd.to_datetime(["2020", "2021"]).tolist()),
        ([dt.date(2020, 1, 1)], pd.to_datetime(["2021"]), pd.to_datetime(["2020", "2021"]).tolist()),
    ],
)
def test_parts_whose_types_differ_harmlessly(first, second, both, tmp_path):
    pd.DataFrame({"n": [1], "v": first}).to_parquet(tmp_path / "0.parquet")
    pd.DataFrame({"late": [True], "v": second, "n": [2]}).to_parquet(tmp_path / "1.parquet")
    (tmp_path / "_SUCCESS").touch()
    table = read_table(tmp_path).astype(object)
    assert table.where(table.notna(), None).to_dict("list") == {"n": [1, 2], "v": both, "late": [None, True]}


@pytest.mark.parametrize(
    ("other", "message"), [(TABLE.assign(id="x"), "'id' as int64 and"), (TABLE.add_prefix("x"), "other columns")]
)
def test_parts_that_clash_are_refused(other, message, tmp_path):
    TABLE.to_parquet(tmp_path / "0.parquet")
    other.to_parquet(tmp_path / "1.parquet")
    with pytest.raises(RowmintError, match=message):
        read_table(tmp_path)


def test_partitions_keep_their_values(tmp_path):
    real = TABLE.assign(zip=["02116", "10001", None] * 5, year=2024, place="a/b c")
    real["self"] = "yes"
    real.to_parquet(tmp_path, partition_cols=["zip", "year", "place", "self"])
    assert read_table(tmp_path).sort_values("id").fillna("").to_dict("list") == real.fillna("").to_dict("list")


def test_far_dates_from_spark_are_learnt(quick, tmp_path):
    ends = pa.array(np.array(["2020-01-01", "9999-12-31"] * 20, "datetime64[us]"))
    pq.write_table(pa.table({"valid_to": ends}), tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert set(quick(tmp_path / "t.parquet").sample().valid_to.dt.year) == {2020, 9999}


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json", "sales/.hoodie/x"])
def test_a_folder_that_may_hold_deleted_rows_is_refused(log, tmp_path):
    TABLE.to_parquet(tmp_path / "0.parquet")
    (tmp_path / log).parent.mkdir(parents=True)
    (tmp_path / log).touch()
    with pytest.raises(RowmintError, match="deleted rows"):
        read_table(tmp_path)


def test_the_recipe_for_shards_writes_the_whole_table(people, quick, tmp_path):
    docs = (Path(__file__).parent.parent / "docs" / "files.md").read_text(encoding="utf-8")
    [recipe] = re.findall(r"```python\n(.*?)```", docs, re.DOTALL)
    (tmp_path / "recipe.py").write_text(recipe)
    model = quick(people.assign(code=[f"K-{at:06}" for at in range(len(people))]))
    model.save(tmp_path / "table.rowmint")
    subprocess.run([sys.executable, "recipe.py"], cwd=tmp_path, env=os.environ | {"DASK_NUM_WORKERS": "2"}, check=True)
    fake = read_table(tmp_path / "fake")
    assert len(list((tmp_path / "fake").iterdir())) == 4 and fake.code.is_unique
    pd.testing.assert_frame_equal(fake, model.sample(100_000, seed=1))
