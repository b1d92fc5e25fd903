"""Models trained here on scikit-learn's bundled data sets, and converted with the usual tools."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxmltools
import pandas as pd
import skl2onnx
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx.common.data_types import StringTensorType
from sklearn import datasets
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from xgboost import XGBClassifier

from modelgen.catalog import Feeds


def batches(**columns: NDArray[Any]) -> list[Feeds]:
    return [{name: column[:rows] for name, column in columns.items()} for rows in (1, 7, 1000)]


def with_gaps(x: NDArray[Any]) -> NDArray[np.float32]:
    return np.where(np.random.default_rng(0).random(x.shape) < 0.1, np.nan, x).astype(np.float32)


def convert(model: Path, estimator: Any, x: NDArray[Any], y: NDArray[Any]) -> list[Feeds]:
    x = x.astype(np.float32)
    onnx.save(skl2onnx.to_onnx(estimator.fit(x[::2], y[::2]), x[:1]), model)
    return batches(X=x)


def convert_texts(model: Path, pipeline: Any) -> list[Feeds]:
    """Tells which data set a line of their descriptions is from."""
    lines = [
        (line.strip(), name)
        for name in ("iris", "wine", "digits", "diabetes", "breast_cancer")
        for line in getattr(datasets, f"load_{name}")().DESCR.splitlines()
        if len(line.split()) > 3
    ]
    texts, labels = map(np.array, zip(*lines, strict=True))
    options = {TfidfVectorizer: {"locale": "C.UTF-8"}}
    types = [("text", StringTensorType([None, 1]))]
    onnx.save(
        skl2onnx.convert_sklearn(pipeline.fit(texts, labels), initial_types=types, options=options), model
    )
    return batches(text=np.append(texts, ["", "Zoë's WINE 🦊"]).reshape(-1, 1))


def mixed_columns(model: Path) -> list[Feeds]:
    """Whether diabetes progresses, from numbers with gaps and from categories."""
    data = datasets.load_diabetes(as_frame=True, scaled=False)
    table = pd.DataFrame(with_gaps(data.data[["age", "bmi", "bp"]]), columns=["age", "bmi", "bp"])
    table["sugar"] = np.where(data.data["s6"] > 100, "high", "normal").astype(object)
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["age", "bmi", "bp"]),
        (OneHotEncoder(handle_unknown="ignore"), ["sugar"]),
    )
    pipeline = make_pipeline(steps, LogisticRegression()).fit(
        table, np.where(data.target > 140, "fast", "slow")
    )
    types = [(name, skl2onnx.common.data_types.FloatTensorType([None, 1])) for name in ("age", "bmi", "bp")]
    onnx.save(
        skl2onnx.convert_sklearn(pipeline, initial_types=[*types, ("sugar", StringTensorType([None, 1]))]),
        model,
    )
    table.loc[3, "sugar"] = "unmeasured"
    table[:7].assign(fast=pipeline.predict_proba(table[:7])[:, 0]).to_csv(
        model.with_name("scored.csv"), index=False
    )
    return batches(**{name: table[[name]].to_numpy(str if name == "sugar" else np.float32) for name in table})


def tfidf_words(model: Path) -> list[Feeds]:
    return convert_texts(
        model, make_pipeline(TfidfVectorizer(ngram_range=(1, 2), stop_words="english"), LogisticRegression())
    )


def tfidf_characters(model: Path) -> list[Feeds]:
    return convert_texts(
        model, make_pipeline(TfidfVectorizer(analyzer="char", ngram_range=(2, 3)), MultinomialNB())
    )


def random_forest(model: Path) -> list[Feeds]:
    return convert(model, RandomForestClassifier(random_state=0), *datasets.load_digits(return_X_y=True))


def svc(model: Path) -> list[Feeds]:
    return convert(
        model,
        make_pipeline(StandardScaler(), SVC(probability=True, random_state=0)),
        *datasets.load_wine(return_X_y=True),
    )


def svr(model: Path) -> list[Feeds]:
    return convert(model, SVR(C=100), *datasets.load_diabetes(return_X_y=True))


def lightgbm(model: Path) -> list[Feeds]:
    x, y = datasets.load_breast_cancer(return_X_y=True)
    x = with_gaps(x)
    booster = LGBMClassifier(random_state=0, verbose=-1).fit(x[::2], y[::2])
    onnx.save(
        onnxmltools.convert_lightgbm(booster, initial_types=[("X", FloatTensorType([None, 30]))]), model
    )
    return batches(X=x)


def xgboost(model: Path) -> list[Feeds]:
    x, y = datasets.load_digits(return_X_y=True)
    x = with_gaps(x)
    booster = XGBClassifier(n_estimators=30, random_state=0).fit(x[::2], y[::2])
    onnx.save(onnxmltools.convert_xgboost(booster, initial_types=[("X", FloatTensorType([None, 64]))]), model)
    return batches(X=x)


def lightgbm_500(model: Path) -> list[Feeds]:
    """Trees of the default 31 leaves, which the bundled data sets are too small to fill."""
    x, y = datasets.make_classification(20_000, 30, n_informative=20, random_state=0)
    booster = LGBMClassifier(n_estimators=500, random_state=0, verbose=-1).fit(x, y)
    types = [("X", FloatTensorType([None, 30]))]
    onnx.save(onnxmltools.convert_lightgbm(booster, initial_types=types, zipmap=False), model)
    return batches(X=x.astype(np.float32))
