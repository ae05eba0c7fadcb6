"""A text file's encoding is found, or asked for."""

import pandas as pd
import pytest

from rowmint import RowmintError, read_table


def test_an_accent_far_down_a_windows_file(tmp_path):
    (tmp_path / "table.csv").write_bytes(("a,b\n" + "x,1\n" * 100_000 + "é,2\n").encode("cp1252"))
    assert read_table(tmp_path / "table.csv").a.iloc[-1] == "é"


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp1251", ["Москва", "Казань", "Омск"]),
        ("gbk", ["北京市", "上海市", "广州市"]),
        ("cp1252", ["Århus", "Tromsø", "São Paulo"]),
        ("cp1252", ["£5 a day", "£7 a week", "£12"]),
        ("cp1252", ["Temp (°C)", "Dust (µg/m³)", "Area (m²)"]),
        ("cp1252", ["20°C", "£5", "µg/m³"]),
        ("cp1252", ["Temp °F", "Dew point °F", "Direction °"]),
        ("cp1252", ["±2", "3 × 4", "½ cup"]),
        ("iso8859-2", ["Siemianowice Śląskie", "Oleśnica", "Dąbrowa Górnicza"]),
        ("cp1252", ["Þórshöfn", "Ísafjörður", "Seyðisfjörður"]),
        ("cp1250", ["Michał", "Paweł", "Łukasz Wałęsa"]),
    ],
)
def test_encodings_are_found(encoding, towns, tmp_path):
    pd.DataFrame({"town": towns * 40, "n": range(120)}).to_csv(tmp_path / "t.csv", index=False, encoding=encoding)
    assert read_table(tmp_path / "t.csv").town[:3].tolist() == towns


def test_an_unclear_encoding_is_asked_for(tmp_path):
    (tmp_path / "t.csv").write_text("town,n\nМосква,0\nКазань,1\nОмск,2\n", encoding="cp866")
    with pytest.raises(RowmintError, match="--encoding"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp850", ["Zacharie Rémy", "Josette de Lévy"]),
        ("cp850", ["Cecilia Römer"]),
        ("mac-roman", ["Großenhain"]),
        ("cp1254", ["Serda Güçlü Şensoy"]),
        ("cp1257", ["Žygimantas"]),
        ("iso8859-2", ["Zikmund Mašek", "Pavel Růžička"]),
    ],
)
def test_a_few_accents_are_read_right_or_asked_about(encoding, names, tmp_path):
    (tmp_path / "t.csv").write_text("name,n\n" + "".join(f"{name},1\n" for name in names), encoding=encoding)
    try:
        assert read_table(tmp_path / "t.csv").name.tolist() == names
    except RowmintError as error:
        assert "--encoding" in str(error)
