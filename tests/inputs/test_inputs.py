import csv
import io
import json
import subprocess
import sys
import tempfile
import tracemalloc
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tabulate import tabulate

from textattack_cf.errors import UsageError
from textattack_cf.inputs import open_input
from textattack_cf.inputs.rows import Row
from textattack_cf.text.cells import cells_of
from textattack_cf.text.labels import gold_label

TEXTS = ["A dull, “flat” film.", 'Zoë said "great"', "NA", "null", "007", "=SUM(A1) was fun"]
TABLE = [["id", "text", "label"], *([n, text, n % 2] for n, text in enumerate(TEXTS))]
EXPECTED = [(text, str(n % 2)) for n, text in enumerate(TEXTS)]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def jsonl(rows):
    return "".join(json.dumps(dict(zip(rows[0], row, strict=True))) + "\n" for row in rows[1:])


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def contents(rows):
    assert [row.index for row in rows] == list(range(len(rows)))
    return [row.problem or (*row.fields.values(), row.label) for row in rows]


@pytest.fixture
def read(tmp_path):
    def read(name, content, *args, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return contents(open_input(path, *args, **options))

    return read


@pytest.mark.parametrize(
    "name, content",
    [
        ("plain.csv", delimited(TABLE)),
        ("UPPER.CSV", delimited([["ID", " Text ", "LABEL"], *TABLE[1:]])),
        ("bom.csv", "\ufeff" + delimited(TABLE, quoting=csv.QUOTE_ALL)),
        ("old-mac.csv", delimited(TABLE, lineterminator="\r")),
        ("semicolons.csv", "sep=;\n" + delimited(TABLE, delimiter=";")),
        ("pipes.csv", delimited(TABLE, delimiter="|")),
        ("tabs.tsv", delimited(TABLE, delimiter="\t")),
        ("title.csv", "Review,,\nExported on,Friday\n\n" + delimited(TABLE)),
        ("gaps.csv", delimited([*TABLE[:3], [], ["", "", ""], [" "], *TABLE[3:]])),
        ("joined.csv", delimited(TABLE[:3]) + delimited([TABLE[0], *TABLE[3:]])),
        ("fenced.csv", f"```csv\n{delimited(TABLE)}```\n"),
        ("answer.md", f"Here it is:\n\n```\n{delimited(TABLE)}```\nAnything else?"),
        ("fenced.jsonl", f"~~~json\n{jsonl(TABLE)}~~~"),
        ("table.md", f"# Reviews\n\n{tabulate(TABLE[1:], TABLE[0], 'github')}\n\nThe end."),
        ("excel.txt", delimited(TABLE, delimiter="\t")),
        ("no-suffix", delimited(TABLE)),
        ("lines.jsonl", "\n" + jsonl(TABLE)),
        ("array.json", "[" + ",".join(jsonl(TABLE).splitlines()) + "]"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_text_formats_give_the_same_rows(read, name, content):
    assert read(name, content) == EXPECTED


def test_parquet(tmp_path):
    labels = [float(n % 2) for n in range(len(TEXTS))]
    table = pyarrow.table({"text": [*TEXTS, None], "label": [*labels, float("nan")]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert contents(open_input(tmp_path / "a.parquet")) == [*EXPECTED, ("", None)]


def test_parquet_gives_the_categories_of_every_row_group_and_no_index(tmp_path):
    plans = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    schema = pyarrow.schema({"text": "string", "plan": plans, "__index_level_0__": "int64"})
    with pyarrow.parquet.ParquetWriter(tmp_path / "a.parquet", schema) as writer:
        for plan in ("pro", "free"):
            writer.write_table(pyarrow.table([["a"], [plan], [7]], schema=schema))
    _, last = open_input(tmp_path / "a.parquet")
    dtype = {"categories": ["pro", "free"], "ordered": False}
    assert cells_of(last.fields) == ({"plan": "free"}, {"plan": dtype})


@pytest.mark.parametrize(
    "typed, values, dtype",
    [
        (["none", "none"], ["none", "none"], "object"),
        (["NA", "EU"], ["NA", "EU"], "object"),
        (["NA", "2"], [None, 2], "float64"),
        (["inf", "2"], [float("inf"), 2], "float64"),
        ([str(2**62), "1"], [2**62, 1], "int64"),
        ([str(2**64), "1"], [2**64, 1], "object"),
    ],
)
def test_the_type_of_a_csv_column(tmp_path, typed, values, dtype):
    (tmp_path / "a.csv").write_text(delimited([["text", "x"], *(["a", cell] for cell in typed)]))
    found = [cells_of(row.fields) for row in open_input(tmp_path / "a.csv")]
    assert found == [({"x": value}, {"x": dtype}) for value in values]


def test_xlsx_finds_the_sheet_and_the_header(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Notes=[["About"], ["Hi"]], Data=[["Export"], [], *TABLE])
    assert contents(open_input(path)) == EXPECTED
    assert contents(open_input(path, sheet="Notes")) == [("Hi", None)]
    with pytest.raises(UsageError, match="Notes, Data"):
        open_input(path, sheet="Other")


def test_a_formula_that_comes_to_nothing_is_an_empty_cell(tmp_path):
    plain = workbook(tmp_path / "plain.xlsx", Data=[["text", "label"], ["dull", '=""'], ['=""', 1]])
    # As Excel stores it, once it has worked the formula out.
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"><f>", b' t="str"><f>'))
    assert contents(open_input(tmp_path / "a.xlsx")) == [("dull", None), ("", "1")]


def test_a_quoted_cell_stays_as_typed(read):
    texts = ["two\r\nlines", "See:\n```\ncode\n```", "| a |\n|---|\n| b |"]
    assert read("a.csv", delimited([["text"], *zip(texts)])) == [(text, None) for text in texts]


@pytest.mark.parametrize("name", ["sms.tsv", "sms.txt", "SMSSpamCollection"])
@pytest.mark.parametrize("first", ["Ok lar", "Go on, then. I will wait here..."])
def test_a_file_without_a_header_is_read_as_the_message_says(read, name, first):
    rows = [(first, "ham"), ('"Free" entry, win now', "spam"), ("See you at six", "ham")]
    content = "".join(f"{label}\t{text}\n" for text, label in rows)
    with pytest.raises(UsageError, match="`no_header=True`"):
        read(name, content)
    assert read(name, content, no_header=True) == rows
    assert read(name, content, ["2"], "", no_header=True) == [(text, None) for text, _ in rows]
    assert read(name, content, format="txt")[0] == (f"ham\t{first}", None)


def test_one_text_a_line(read):
    content = "text\n\n" + "\r\n".join(TEXTS)
    assert read("a.txt", content) == [(text, None) for text in ["text", *TEXTS]]


@pytest.mark.parametrize(
    "content, expected",
    [
        (delimited(TABLE), EXPECTED),
        (jsonl(TABLE), EXPECTED),
        ("Great text, really\nBad\n", [("Great text, really", None), ("Bad", None)]),
    ],
)
def test_standard_input_can_be_read_again_and_leaves_no_file(
    monkeypatch, tmp_path, content, expected
):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    rows = open_input("-")
    assert contents(rows) == contents(rows) == expected
    del rows
    assert not list(tmp_path.iterdir())


def test_data_sets(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    features = {"sentence": datasets.Value("string"), "label": datasets.ClassLabel(2)}
    splits = datasets.DatasetDict()
    for split, label in {"train": 0, "validation": 1, "test": -1}.items():
        columns = {"sentence": [split], "label": [label]}
        splits[split] = datasets.Dataset.from_dict(columns, datasets.Features(features))
        splits[split].to_parquet(tmp_path / "repository" / f"{split}.parquet")
    splits.save_to_disk(tmp_path / "saved")
    for source in (f"hf:{tmp_path / 'repository'}", tmp_path / "saved"):
        assert contents(open_input(source)) == [("validation", "1")]
        assert contents(open_input(source, split="test")) == [("test", None)]
        with pytest.raises(UsageError, match="Unknown split 'dev'"):
            open_input(source, split="dev")


def test_class_labels_go_by_their_names(tmp_path):
    import datasets

    columns = {"text": ["fine", "dull", "unknown"], "label": [0, 1, -1]}
    data = datasets.Dataset.from_dict(columns)
    data = data.cast_column("label", datasets.ClassLabel(names=["positive", "negative"]))
    data.to_parquet(tmp_path / "a.parquet")
    data.save_to_disk(tmp_path / "saved")
    for source in ("a.parquet", "saved"):
        rows = open_input(tmp_path / source)
        golds = [gold_label(row.label, ["NEGATIVE", "POSITIVE"]) for row in rows]
        assert (golds, rows.label_column) == (["POSITIVE", "NEGATIVE", None], "label")


@pytest.mark.parametrize(
    "header, fields",
    [
        ("sentence,question,idx", ["question", "sentence"]),
        ("premise,hypothesis,genre", ["premise", "hypothesis"]),
        ("title,Review,stars", ["Review"]),
    ],
)
def test_obvious_columns(tmp_path, header, fields):
    (tmp_path / "a.csv").write_text(f"{header}\na b,c d,1\n")
    assert list(next(iter(open_input(tmp_path / "a.csv"))).fields) == fields


def test_the_only_column_of_prose_is_the_text(read):
    content = "ticket;queue;beschreibung\n1;review;Sehr gut, danke\n2;mail;Nicht gut\n"
    assert read("a.csv", content) == [("Sehr gut, danke", None), ("Nicht gut", None)]


def test_values_that_look_like_column_names_stay_values(read):
    content = "text,kind,form\nFine,mail,note\nWhy?,review,question\n"
    assert read("a.csv", content) == [("Fine", None), ("Why?", None)]


def test_named_columns_and_limit(tmp_path):
    (tmp_path / "a.csv").write_text("Title\nA,B,Mood,label\na1,b1, pos ,0\na2,b2,,1\na3,b3,x,0\n")
    assert list(open_input(tmp_path / "a.csv", ["b", "A"], "mood", limit=2)) == [
        Row(0, {"b": "b1", "A": "a1"}, "pos"),
        Row(1, {"b": "b2", "A": "a2"}),
    ]
    assert contents(open_input(tmp_path / "a.csv", ["A"], "", limit=1)) == [("a1", None)]


@pytest.mark.parametrize(
    "name, content, options, message",
    [
        ("a.csv", "review,comment\na,b\n", {}, "`text_column=`.*'review', 'comment'"),
        ("a.csv", "left,right\na b,c d\n", {}, "`text_column=`.*'left', 'right'"),
        ("a.csv", "id,label\n1,0\n", {}, "`text_column=`"),
        ("a.csv", "A fine film,1\nA bad film,0\n", {}, "add a header line"),
        ("a.csv", "text,text\na,b\n", {}, "2 columns are called 'text'"),
        ("a.csv", "text\na\n", {"text_columns": ["txet"]}, "Did you mean 'text'"),
        ("a.csv", "text\na\n", {"label_column": "gold"}, "Unknown column 'gold'"),
        ("a.csv", "text\n", {}, "has no rows"),
        ("a.csv", "", {}, "has no rows"),
        ("a.csv", "text\ncafé".encode("cp1252"), {}, "`encoding=cp1252`"),
        ("a.csv", b"text\n" + b"fine\n" * 9000 + b"\xe9", {}, "`encoding=cp1252`"),
        ("a.csv", "text\na\n", {"encoding": "klingon"}, "Unknown encoding"),
        ("a.jsonl", "text\nplain\n", {}, "one JSON object a line"),
        ("a.parquet", "text\nplain\n", {}, "not a Parquet file"),
        ("a.xlsx", "text\nplain\n", {}, "not an xlsx workbook"),
        ("a.ods", "text\nplain\n", {}, "`format=`"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_file_gets_a_message_that_names_the_cause(read, name, content, options, message):
    with pytest.raises(UsageError, match=message):
        read(name, content, **options)


@pytest.mark.parametrize("name", ["reveiws.csv", "data/reviews"])
def test_a_mistyped_name_is_not_looked_up_on_the_hub(name):
    with pytest.raises(UsageError, match=f"No such file: {name}"):
        open_input(name)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding(read, encoding):
    assert read("a.csv", delimited(TABLE).encode(encoding), encoding=encoding) == EXPECTED


def test_an_empty_text_is_a_row_and_a_blank_line_is_not(read):
    assert read("a.csv", 'text\n""\n\nWell, fine\n') == [("", None), ("Well, fine", None)]
    assert read("b.csv", "text,label\n,1\n") == [("", "1")]
    assert read("a.jsonl", '{"text": ""}\n\n{"text": null}\n') == [("", None), ("", None)]


def test_spaces_are_text_unless_the_header_has_them_too(read):
    assert read("a.csv", 'label, text\n1, "a, b"\n') == [("a, b", "1")]
    assert read("a.csv", "label,text\n1, a \n") == [(" a ", "1")]


def test_a_broken_line_costs_one_row(read):
    first, broken, last = read("a.csv", "text,label\nfine,1\nbad, very bad,0\ngood,1\n")
    assert (first, last) == (("fine", "1"), ("good", "1"))
    assert broken.startswith("Line 3 has 3 cells")
    lines = ['{"text": 1.50}', '{"text": "cut', "3.5e", '{"x": 1}', '{"text": ["a"]}']
    lines += ['{"text": "\\ud83d"}', '{"Text": "last"}']
    rows = read("a.jsonl", "\n".join(lines))
    assert (rows[0], rows[-1]) == (("1.50", None), ("last", None))
    causes = ["Line 2", "Line 3", "no 'text'", "a list", "Unicode"]
    assert all(cause in problem for cause, problem in zip(causes, rows[1:-1], strict=True))


@pytest.mark.parametrize("name, separator", [("a.csv", ","), ("a.tsv", "\t")])
def test_a_stray_quote_swallows_no_rows(read, name, separator):
    texts = ['"Never closed', "plain", '"Wow" she said', "last"]
    content = "".join(f"{text}{separator}1\n" for text in texts)
    assert read(name, f"text{separator}label\n{content}") == [(text, "1") for text in texts]


def test_a_very_long_cell(read):
    text = "long, " * 200_000
    assert read("a.csv", delimited([["text", "label"], [text, 1]])) == [(text, "1")]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.text(st.sampled_from("ab ,;|\t\r\n\"'\\é\u2028\x00"), max_size=8), min_size=1),
    st.sampled_from(",;"),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    rows = [["text", "label"], *([text, 1] for text in texts)]
    path.write_bytes(delimited(rows, delimiter=separator).encode())
    assert contents(open_input(path)) == [(text, "1") for text in texts]


@pytest.mark.parametrize("name, write", [("a.csv", delimited), ("a.jsonl", jsonl)])
def test_rows_are_streamed(tmp_path, name, write):
    path = tmp_path / name
    path.write_text(write([["text"], *[["word " * 200]] * 3000]))
    tracemalloc.start()
    count = sum(1 for _ in open_input(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 3000
    assert peak < path.stat().st_size / 5


def test_reading_needs_no_torch():
    code = "import sys, textattack_cf.cli.audit; print({'torch', 'textattack'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
