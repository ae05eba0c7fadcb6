import json
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from conftest import make_people

from rowmint.cli import main
from rowmint.columns import KINDS

FAST = ("--set", "steps=20")


@pytest.fixture
def files(command, model):
    make_people(300).to_csv("real.csv", index=False)
    model.save("model.rowmint")


def test_help_does_not_import_torch_or_pandas():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rowmint", "--help"], capture_output=True, text=True
    )
    assert "synth" in imports.stdout
    assert "torch" not in imports.stderr and "pandas" not in imports.stderr


def test_sampling_does_not_import_what_it_can_do_without(model, tmp_path):
    model.save(tmp_path / "model")
    arguments = ["-X", "importtime", "-m", "rowmint", "sample", tmp_path / "model", "-o", tmp_path / "fake.csv"]
    imports = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True).stderr
    assert [name for name in ("torch._dynamo", "sympy", "sklearn", "transformers") if f" {name}\n" in imports] == []


def test_version(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["--version"])
    assert (stop.value.code, capsys.readouterr().out) == (0, f"rowmint {version('rowmint')}\n")


@pytest.mark.parametrize("out", ["fake.csv", "fake.csv.gz", "fake.parquet"])
def test_synth(command, files, out):
    status, stdout, stderr = command(
        "synth", "real.csv", "-o", out, "--target", "rich", "--rows", 50, "--save", "saved", *FAST
    )
    fake = pd.read_parquet(out) if "parquet" in out else pd.read_csv(out)
    assert (status, stdout, len(fake)) == (0, "", 50)
    assert fake.dtypes.equals(pd.read_csv("real.csv").dtypes)
    assert "extreme values become milder" in stderr
    assert json.loads(command("inspect", "saved", "--json")[1])["options"]["steps"] == 20


def test_fit_then_sample_gives_what_synth_does(command, files):
    command("synth", "real.csv", "-o", "one.csv", "--seed", 5, *FAST)
    command("fit", "real.csv", "-o", "saved", "--seed", 5, *FAST)
    for name, seed in (("two.csv", ("--seed", 5)), ("three.csv", ()), ("four.csv", ())):
        command("sample", "saved", "-o", name, *seed)
    one, two, three, four = (Path(f"{name}.csv").read_text() for name in ("one", "two", "three", "four"))
    assert one == two != three != four


def test_steering(command, files):
    command(
        "sample",
        "model.rowmint",
        "-o",
        "a.csv",
        "--rows",
        10,
        "--where",
        "age > 60",
        "--balance",
        "member",
        "--share",
        "true=1",
    )
    assert pd.read_csv("a.csv").eval("age > 60 and member").tolist() == [True] * 10

    Path("some.csv").write_text("job,pay\npilot,90.500\nclerk,1e1\n")
    assert "holds real data" in command("sample", "model.rowmint", "-o", "b.csv", "--given", "some.csv")[2]
    assert pd.read_csv("b.csv", dtype=str)[["pay", "rich"]].to_numpy().tolist() == [["90.500", "yes"], ["1e1", "no"]]

    real = pd.read_csv("real.csv")
    assert "holds real data" in command("impute", "model.rowmint", "real.csv", "-o", "c.csv")[2]
    assert pd.read_csv("c.csv").notna().all(axis=None) and pd.read_csv("c.csv").mask(real.isna()).equals(real)

    command("predict", "model.rowmint", "real.csv", "-o", "d.parquet")
    assert 0.85 < (pd.read_parquet("d.parquet").rich == real.rich).mean() < 1


def test_inspect(command, files):
    shown = command("inspect", "real.csv", "--column", "age=category", "--rule", "pay > 0")[1]
    assert "300 rows" in shown and "as you asked" in shown and "pay > 0" in shown


def test_a_run_lists_its_relations_one_to_a_line(command, files):
    rules = [f"age > -{at}" for at in range(1, 7)]
    lines = command("fit", "real.csv", "-o", "saved", *(f"--rule={rule}" for rule in rules), *FAST)[2].splitlines()
    *shown, rest = (line.strip() for line in lines[lines.index("  kept in every row:") + 1 :][:5])
    assert shown == rules[:4] and rest.endswith("more; see rowmint inspect")


def test_help_names_every_kind_of_column(command):
    assert set(KINDS) <= set(re.findall(r"\w+", command("inspect", "--help")[1]))


def test_evaluate(command, files):
    make_people(300, seed=1).to_csv("other.csv", index=False)
    status, stdout, _ = command("evaluate", "real.csv", "other.csv", "--json", "--strict")
    assert status == 0 and list(json.loads(stdout)) == ["fidelity", "utility", "privacy"]
    assert command("evaluate", "real.csv", "real.csv")[0] == 0
    assert command("evaluate", "real.csv", "real.csv", "--strict")[0] == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("synth absent.csv -o old.csv", "no file absent.csv"),
        ("synth header.csv -o old.csv", "empty"),
        ("synth real.csv -o old.csv --target ritch", "Did you mean 'rich'"),
        ("synth twice.csv -o old.csv", "'a' is used twice"),
        ("synth real.csv -o ./real.csv", "would change real.csv"),
        ("synth real.csv -o old.csv --save old.csv", "would change old.csv"),
        ("synth real.csv -o absent/fake.csv", "no folder absent"),
        ("synth real.csv -o fake.pdf", "End its name with"),
        ("synth real.csv -o old.csv --column age", "NAME=VALUE"),
        ("synth real.csv -o old.csv --set preset=paper", "no paper preset"),
        ("synth real.csv -o old.csv --rows -1", "--rows"),
        ("synth real.csv -o old.csv --encoding klingon", "klingon"),
        ("synth real.csv", "--out"),
        ("fit real.csv -o real.csv", "would change"),
        ("sample real.csv -o old.csv", "not a rowmint model"),
        ("sample model.rowmint -o old.csv --where age>900", "'age'"),
        ("sample model.rowmint -o old.csv --shard 3/2", "no shard 3 of 2"),
        ("sample model.rowmint -o old.csv --balance job --share pilot=lots", "Shares must be"),
        ("impute model.rowmint real.csv -o real.csv", "would change"),
    ],
)
def test_a_mistake_gets_one_line_and_harms_nothing(command, files, arguments, message):
    for name, content in {"old.csv": "precious", "header.csv": "a,b\n", "twice.csv": "a,a\n1,2\n"}.items():
        Path(name).write_text(content)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, stdout, stderr = command(*arguments.split())
    assert status != 0 and stdout == ""
    assert message in stderr and stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
