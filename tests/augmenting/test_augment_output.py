"""Training rows are written exactly, and no run silently replaces another's."""

import pandas as pd
import pytest
from flawed import GOLD, NAMES, SIGNED, model

from textattack_cf import UsageError, audit, augment
from textattack_cf.augmenting.output import encoded, spellings

ROWS = pd.DataFrame({"text": SIGNED, "label": GOLD})
READERS = {
    ".jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
    ".parquet": pd.read_parquet,
    ".xlsx": pd.read_excel,
    ".csv": pd.read_csv,
    ".tsv": lambda path: pd.read_csv(path, sep="\t"),
}


@pytest.fixture(scope="module")
def repair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    options = {"label_names": NAMES, "reader": model(), "search_rows": 0}
    audit(model(tablet=-6, jamal=-6), ROWS, folder, checks="shortcut,identity", **options)
    return lambda rows, output, **how: augment(
        rows, output, **{"audit": folder, "only": "repairs", "findings": 1} | how
    )


@pytest.mark.parametrize("suffix", READERS)
def test_every_format_gives_back_the_rows_with_their_types_and_other_cells(
    repair, tmp_path, suffix
):
    start = "" if suffix in (".csv", ".tsv") else "=1+1 @user "
    rows = ROWS.assign(
        text=[f'{start}Né,\n"so" {text}' for text in SIGNED],
        label=[NAMES.index(label) for label in GOLD],
        price=ROWS.index + 0.5,
    )
    new = repair(rows, tmp_path / f"out{suffix}")
    assert len(new) and new["price"].tolist() == rows["price"][new["source_row"]].tolist()
    pd.testing.assert_frame_equal(READERS[suffix](tmp_path / f"out{suffix}"), new)


def test_a_table_gets_the_other_cells_of_a_csv_as_they_were_typed(repair, tmp_path):
    cells = {"zip": "00501", "price": "1.10", "country": "NA", "change": "-1e-05"}
    ROWS.assign(**cells).to_csv(tmp_path / "in.csv", index=False)
    repair(tmp_path / "in.csv", tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert written[[*cells]].drop_duplicates().to_dict("records") == [cells]


def test_parquet_keeps_dates_and_categories(repair, tmp_path):
    rows = ROWS.assign(day=pd.Timestamp("2024-01-02")).astype({"label": "category"})
    new = repair(rows, tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), new)


def test_a_csv_that_would_need_an_apostrophe_is_refused(repair, tmp_path):
    with pytest.raises(UsageError, match=r"“@user .*\.jsonl, \.parquet or \.xlsx"):
        repair(ROWS.assign(text="@user " + ROWS["text"]), tmp_path / "out.csv")
    with pytest.raises(UsageError, match=r"“\+ve”"):  # Before the reader is even looked for.
        augment(["A.", "B."], tmp_path / "out.csv", labels=["+ve", "-ve"], reader="no/such")
    assert not list(tmp_path.iterdir())
    assert encoded(".csv", ["label"], [{"label": "-1"}, {"label": "+"}]) == b"label\r\n-1\r\n+\r\n"


@pytest.mark.parametrize("text", ["a\rb", "bell\a", "_x0041_", "long " * 7000, 2**60 + 1])
def test_a_cell_that_a_sheet_would_change_is_refused(text):
    with pytest.raises(UsageError, match="cannot hold"):
        encoded(".xlsx", ["text"], [{"text": text}])


@pytest.mark.parametrize(
    ("rows", "how", "said"),
    [(ROWS[2:], {}, "other input"), (ROWS, {"findings": 2}, "does not write")],
)
def test_another_runs_output_is_replaced_only_on_request(repair, tmp_path, rows, how, said):
    output = tmp_path / "out.jsonl"
    assert repair(ROWS, output).equals(repair(ROWS, output))
    first = output.read_bytes()
    with pytest.raises(UsageError, match=said):
        repair(rows, output, **how)
    assert output.read_bytes() == first
    repair(rows, output, overwrite=True, **how)
    assert output.read_bytes() != first


@pytest.mark.parametrize(
    ("typed", "names", "spelt"),
    [
        (["positive", None, "Negative", "negative"], "NEGATIVE POSITIVE", ["Negative", "positive"]),
        (["BAD", "bad", "bad"], "bad good", ["bad", "good"]),
        (["1"], "NEGATIVE POSITIVE", ["0", "1"]),
        ([None], "NEGATIVE POSITIVE", ["NEGATIVE", "POSITIVE"]),
        (["1"], "1-star 2-stars", ["1", "2"]),
    ],
)
def test_labels_are_spelt_as_in_the_input(typed, names, spelt):
    assert list(spellings(typed, names.split()).values()) == spelt
