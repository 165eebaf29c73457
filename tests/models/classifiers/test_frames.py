"""A model that reads other columns gets each row's own cells, with their types."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from textattack_cf import UsageError
from textattack_cf.inputs.objects import as_fields, as_rows
from textattack_cf.models.classifiers.frames import to_frame
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.text.cells import Cells, cells_of, with_cells

FRAME = pd.DataFrame(
    {
        "id": range(8),
        "text": ["a good film", "a bad film", "a good cast", "a bad cast"] * 2,
        "plan": ["free", "pro", "pro", "free", "team", "free", "pro", "team"],
        "price": [1.5, 20, 3.25, 4, 50, 6, 7, 80],
        "seats": [1, 2, 3, 4, 5, 6, 7, 8],
    }
)
GOLD = [1, 0, 1, 0, 1, 0, 0, 1]
WRAPPERS = {
    "bare": lambda model: model,
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=2),
    "searched": lambda model: GridSearchCV(model, {"logisticregression__C": [1]}, cv=2),
    "voting": lambda model: VotingClassifier([("one", model)], voting="soft"),
    "twice": lambda model: FixedThresholdClassifier(CalibratedClassifierCV(model, cv=2)),
}
SAVE = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def pipeline(*others):
    columns = make_column_transformer((CountVectorizer(), "text"), *others)
    return make_pipeline(columns, LogisticRegression())


def mixed_pipeline():
    encoder = OneHotEncoder(handle_unknown="ignore")
    return pipeline((encoder, ["plan"]), (StandardScaler(), slice("price", "seats")))


def fields_of(data):
    return [row.fields for row in as_rows(data)]


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_pipeline_gets_the_columns_that_it_reads_however_it_is_wrapped(wrap):
    model = wrap(mixed_pipeline()).fit(FRAME, GOLD)
    rows = fields_of(FRAME[["seats", "price", "text", "plan"]].rename(columns=str.title))
    classifier = load_classifier(model)
    assert classifier.probabilities(rows) == pytest.approx(model.predict_proba(FRAME))

    model = wrap(pipeline()).fit(FRAME[["id", "text"]], GOLD)
    classifier = load_classifier(model)
    texts = [{"review": text} for text in FRAME["text"]]
    assert classifier.probabilities(texts) == pytest.approx(model.predict_proba(FRAME))
    assert not cells_of(classifier.as_model_input(fields_of(FRAME)[0])).values


@pytest.mark.parametrize("count", [1, 5, 8])
def test_a_function_that_takes_a_dataframe(count):
    model = mixed_pipeline().fit(FRAME, GOLD)
    selector = FunctionTransformer(lambda frame: frame.text + " " + frame.plan)
    joined = make_pipeline(selector, CountVectorizer(), LogisticRegression()).fit(FRAME, GOLD)
    for function in (
        lambda frame: model.predict_proba(frame),
        lambda frame: model.predict_proba(frame.assign(price=frame.price.round(2))),
        lambda frame: model.predict_proba(frame[list(FRAME)]),
        joined.predict_proba,
    ):
        scores = load_classifier(function).probabilities(fields_of(FRAME)[:count])
        assert scores == pytest.approx(function(FRAME[:count]))


def test_a_function_of_texts_that_fails_on_one_is_never_given_a_dataframe():
    def model(texts):
        return [{"a good film": 0.9}[text] if "bad" in text else 0.2 for text in texts]

    classifier, rows = load_classifier(model), fields_of(FRAME)
    with pytest.raises(KeyError, match="a bad film"):
        classifier.probabilities(rows[1:2])
    assert classifier.probabilities(rows[:1]).tolist() == [[0.8, 0.2]]
    assert not cells_of(classifier.as_model_input(rows[0])).values


def test_a_function_of_single_texts_refuses_a_pair():
    classifier = load_classifier(lambda texts: [0.1 + ("a" in text.lower()) / 2 for text in texts])
    with pytest.raises(UsageError, match="takes one text, and not a pair"):
        classifier.probabilities([{"text": "a", "text_pair": "b"}])


def test_a_missing_column_is_named():
    classifier = load_classifier(mixed_pipeline().fit(FRAME, GOLD))
    with pytest.raises(
        UsageError, match=r"text, plan, price, seats, and this row has text, plan\."
    ):
        classifier.probabilities(fields_of(FRAME[["text", "plan"]]))


def test_a_function_that_fails_on_its_dataframe_says_why():
    classifier = load_classifier(lambda frame: frame["region"].eq("EU") * 0.9)
    with pytest.raises(TypeError, match="DataFrame of text, plan gives KeyError: 'region'"):
        classifier.probabilities(fields_of(FRAME[["text", "plan"]]))


def test_a_text_of_no_row_borrows_cells_that_the_model_takes():
    model = mixed_pipeline().fit(FRAME, GOLD)
    classifier = load_classifier(model)
    for row in fields_of(FRAME.assign(price=[np.nan, *FRAME.price[1:]])):
        classifier.set_input_format(row)
    assert classifier.label_names == ["0", "1"]
    scores = classifier.probabilities([classifier.with_borrowed_cells({"any": "good"})])
    assert scores == pytest.approx(model.predict_proba(FRAME[1:2].assign(text="good")))


@pytest.mark.parametrize("suffix", SAVE)
def test_a_files_cells_arrive_as_pandas_would_read_them(tmp_path, suffix):
    frame = FRAME.assign(
        paid=[True, False] * 4, age=[None, *range(7)], code=[None, "7", *"ABCDEF"], gap=np.nan
    )
    SAVE[suffix](frame.assign(label=GOLD), tmp_path / f"rows.{suffix}")
    rows = fields_of(tmp_path / f"rows.{suffix}")
    for part in (slice(0, 1), slice(1, 2), slice(None)):
        found, expected = to_frame(rows[part]), frame[part].reset_index(drop=True)
        pd.testing.assert_frame_equal(found, expected, check_like=True, check_dtype=False)
        assert {name: found[name].dtype.kind for name in found} == {
            name: frame[name].dtype.kind for name in frame
        }


def test_a_dataframes_types_outlast_a_worker_and_a_record():
    frame = FRAME.astype({"plan": "category", "price": "float32", "seats": "Int8"}).assign(
        sent=pd.date_range("2024-03-01", periods=8, tz="UTC"),
        waited=pd.to_timedelta(range(8), "h"),
        zip_code=["007"] * 8,
        tags=[["a", "b"]] * 8,
    )
    row = fields_of(frame)[2]
    stored = with_cells(row, Cells.from_json(cells_of(row).to_json()))
    expected = frame[2:3].reset_index(drop=True).astype({"text": object})
    for copy in (row, pickle.loads(pickle.dumps(row)), stored):
        pd.testing.assert_frame_equal(to_frame([copy]), expected, check_like=True)


def test_one_row_may_be_a_series_or_a_mapping():
    for row in (FRAME.iloc[1], FRAME.iloc[1].to_dict()):
        assert as_fields(row) == {"text": "a bad film"}
        assert cells_of(as_fields(row)).values == {"id": 1, "plan": "pro", "price": 20, "seats": 2}
