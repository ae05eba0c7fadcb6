"""The page, and the command that writes it."""

from pathlib import Path

from conftest import make_people


def test_a_report_keeps_rows_out_of_training(command):
    make_people(300).to_csv("real.csv", index=False)
    assert (
        "Privacy   pass"
        in command("synth", "real.csv", "-o", "fake.csv", "--target", "rich", "--report", "r.html", "--seed", 0)[2]
    )
    assert "300 synthetic rows against 240 real rows and 60 that" in Path("r.html").read_text()
