"""The public methods that everything.py times, and their inputs, which lie in the current folder.

Each is a statement. Its names are made on first use, outside the time, by the methods of `Inputs`.
"""

import json
import pickle
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import layerwise as lw

REPEATS, ENOUGH_SECONDS = 200, 0.5
EPOCHS = 5

# Ours; then the peer's name and its statement, if there is one.
OPERATIONS: dict[str, tuple[str, ...]] = {
    "read_table, CSV": ("lw.read_table(csv)", "Polars", "pl.read_csv(csv, try_parse_dates=True)"),
    "read_table, Parquet": ("lw.read_table(parquet)", "Polars", "pl.read_parquet(parquet)"),
    "read_table, JSON Lines": ("lw.read_table(jsonl)", "Polars", "pl.read_ndjson(jsonl)"),
    "read_table, xlsx": ("lw.read_table(xlsx)", "pandas", "pd.read_excel(xlsx, engine='calamine')"),
    "Tabular fit, classes": ("classes.fit(X, y)", "CatBoost", "catboost.fit(plain_frame, labels)"),
    "Tabular fit, values": ("values.fit(X, amounts)",),
    "Tabular tune, 5 s": ("classes.tune(X, y, seconds=5)",),
    "Tabular predict": ("classes.predict(X)", "ONNX Runtime", "session.run(None, feeds)"),
    "Tabular predict, pandas": ("classes.predict(frame)",),
    "Tabular predict, one row": ("classes.predict(row)", "ONNX Runtime", "session.run(None, feed)"),
    "Tabular predict_proba": ("classes.predict_proba(X)",),
    "Tabular predict_interval": ("values.predict_interval(X)",),
    "Tabular score": ("classes.score(X, y)",),
    "Tabular set_threshold": ("classes.set_threshold('f1')",),
    "Tabular explain, 1% of rows": ("classes.explain(X[::100])",),
    "Tabular importance": ("classes.importance(X)",),
    "Tabular effect": ("classes.effect(X, 'x0')",),
    "Tabular interactions": ("classes.interactions(X)",),
    "Tabular report": ("classes.report(X, y, 'report.html')",),
    "Tabular plot": ("classes.plot('roc', X, y)",),
    "Tabular save": ("classes.save('new.lw')",),
    "Tabular load": ("lw.load('classes.lw')",),
    "Tabular to_onnx": ("classes.to_onnx('new.onnx')",),
    "Tabular onnx_inputs": ("classes.onnx_inputs(X)",),
    "Tabular to_torch": ("classes.to_torch()",),
    "MLP fit": ("mlp.fit(A, b)", "scikit-learn", "theirs.fit(A, b)"),
    "MLP partial_fit": ("mlp.partial_fit(A, b)", "scikit-learn", "theirs.partial_fit(A, b)"),
    "MLP predict": ("mlp.predict(A)", "scikit-learn", "theirs.predict(A)"),
    "MLP predict_proba": ("mlp.predict_proba(A)", "scikit-learn", "theirs.predict_proba(A)"),
    "MLP score": ("mlp.score(A, b)", "scikit-learn", "theirs.score(A, b)"),
    "MLP hidden_features": ("mlp.hidden_features(A)",),
    "MLP explain, 1% of rows": ("mlp.explain(A[::100])",),
    "MLP garson, olden": ("mlp.garson(), mlp.olden()",),
    "MLP lek_profile": ("mlp.lek_profile(A)",),
    "MLP report": ("mlp.report(A, b, 'report.html')",),
    "MLP save": ("mlp.save('new.lw')", "joblib", "joblib.dump(theirs, 'new.joblib')"),
    "MLP load": ("lw.load('plain.lw')", "joblib", "joblib.load('theirs.pickle')"),
    "MLP to_onnx": ("mlp.to_onnx('new.onnx')",),
    "MLP to_network": ("mlp.to_network()",),
    "MLP from_sklearn": ("lw.MLPClassifier.from_sklearn(theirs)",),
    "Network forward": ("network.forward(A)", "scikit-learn", "theirs.predict_proba(A)"),
    "Network fit, an epoch": ("network.fit(A, b, learning_rate=0.01, epochs=1)",),
    "Network step, all rows": ("network.step(A, b)",),
    "Network trace": ("str(network.trace(A[0], b[0]))",),
    "Network check_gradient": ("network.check_gradient(A[:10], b[:10])",),
    "Network plot": ("network.plot()",),
    "Perceptron fit": (
        "lw.Perceptron().fit(A, b, epochs=5)",
        "scikit-learn",
        "linear_model.Perceptron(max_iter=5, tol=None, shuffle=False).fit(A, b)",
    ),
    "write_lesson": ("lw.write_lesson('lesson.html')",),
}


def generate(n_rows: int, n_columns: int, seed: int) -> pl.DataFrame:
    """Numbers, some skewed, whole or with gaps; categories; a date; a class and an amount."""
    random = np.random.default_rng(seed)
    columns, score = {}, random.logistic(size=n_rows) / 2
    for at in range(n_columns - 1):
        x = random.standard_normal(n_rows)
        score += np.sin(random.normal() * x + random.normal()) * random.normal() / (1 + at) ** 0.3
        match at % 5:
            case 0 | 1:
                column = pl.Series((np.exp(x) if at % 5 else x).round(4))
            case 2:
                column = pl.Series((20 * x + 100).astype(int))
            case 3:
                column = pl.Series(x.round(3)).set(pl.Series(random.random(n_rows) < 0.05), None)
            case _:
                column = "level " + pl.Series((x * (at % 15 - 3)).astype(int)).cast(pl.String)
        columns[f"x{at}"] = column
    day = pl.Series(random.integers(18_000, 19_000, n_rows)).cast(pl.Date)
    label = np.where(score > np.quantile(score, 0.7), "yes", "no")
    return pl.DataFrame(columns).with_columns(day=day, label=pl.Series(label), amount=score)


def prepare(n_rows: int, n_columns: int, seed: int) -> None:
    generate(n_rows, n_columns, seed).write_parquet("whole.parquet")
    made = Inputs()
    made["table"].write_csv("table.csv")
    lw.TabularClassifier(random_state=0).fit(made["X"], made["y"]).save("classes.lw")
    plain = lw.MLPClassifier(max_iter=EPOCHS, random_state=0).fit(made["A"], made["b"])
    plain.save("plain.lw")


class Inputs(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        if not hasattr(self, f"make_{name}"):
            raise KeyError(name)
        self[name] = getattr(self, f"make_{name}")()
        return self[name]

    def make_table(self) -> pl.DataFrame:
        return pl.read_parquet("whole.parquet").drop("amount")

    def make_X(self) -> pl.DataFrame:
        return self["table"].drop("label")

    def make_y(self) -> pl.Series:
        return self["table"]["label"]

    def make_labels(self) -> np.ndarray:
        return self["y"].to_numpy()

    def make_amounts(self) -> pl.Series:
        return pl.read_parquet("whole.parquet", columns=["amount"]).to_series()

    def make_row(self) -> pl.DataFrame:
        return self["X"][:1]

    def make_frame(self) -> Any:
        return self["X"].to_pandas()

    def make_plain_frame(self) -> Any:
        return self["X"].cast({pl.Date: pl.Int32, pl.String: pl.Categorical}).to_pandas()

    def make_A(self) -> np.ndarray:
        numbers = self["X"].select(pl.selectors.numeric()).fill_null(0).to_numpy(order="c")
        return (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)

    def make_b(self) -> np.ndarray:
        return (self["y"] == "yes").to_numpy().astype(int)

    def make_csv(self) -> str:
        return "table.csv"

    def make_parquet(self) -> str:
        return "whole.parquet"

    def make_jsonl(self) -> Path:
        return _once("table.jsonl", lambda path: self["table"].write_ndjson(path))

    def make_xlsx(self) -> Path:
        return _once("table.xlsx", lambda path: self["table"][::10].write_excel(path))

    def make_classes(self) -> Any:
        return lw.load("classes.lw")

    def make_values(self) -> Any:
        model = lw.TabularRegressor(random_state=0)
        return lw.load(_once("values.lw", lambda p: model.fit(self["X"], self["amounts"]).save(p)))

    def make_mlp(self) -> Any:
        return lw.load("plain.lw")

    def make_network(self) -> Any:
        return self["mlp"].to_network()

    def make_theirs(self) -> Any:
        from sklearn.neural_network import MLPClassifier

        model = MLPClassifier(max_iter=EPOCHS, random_state=0).fit(self["A"], self["b"])
        Path("theirs.pickle").write_bytes(pickle.dumps(model))
        return model

    def make_catboost(self) -> Any:
        from catboost import CatBoostClassifier

        text = self["X"].select(pl.selectors.string()).columns
        return CatBoostClassifier(cat_features=text, verbose=0, allow_writing_files=False)

    def make_session(self) -> Any:
        import onnxruntime

        return onnxruntime.InferenceSession(_once("classes.onnx", self["classes"].to_onnx))

    def make_feeds(self) -> dict[str, np.ndarray]:
        return self["classes"].onnx_inputs(self["X"])

    def make_feed(self) -> dict[str, np.ndarray]:
        return self["classes"].onnx_inputs(self["row"])

    def make_joblib(self) -> Any:
        import joblib

        self["theirs"]
        return joblib

    def make_linear_model(self) -> Any:
        from sklearn import linear_model

        return linear_model

    def make_pd(self) -> Any:
        import pandas

        return pandas


def _once(name: str, write: Any) -> Path:
    if not (path := Path(name)).exists():
        write(path)
    return path


def timings(statement: str) -> Iterator[float]:
    """The first run also imports and loads the engine, so a quick statement is run again."""
    code, made = compile(statement, "<operation>", "eval"), Inputs()
    names = {name: made[name] for name in code.co_names if hasattr(made, f"make_{name}")}
    spent = 0.0
    for run in range(REPEATS):
        began = time.perf_counter()
        eval(code, {"lw": lw, "pl": pl} | names)
        yield (seconds := time.perf_counter() - began)
        spent += seconds * (run > 0 or seconds > 8 * ENOUGH_SECONDS)
        if spent > ENOUGH_SECONDS:
            return


def peer_of(name: str) -> str:
    from importlib.util import find_spec

    peer = "".join(OPERATIONS[name][1:2])
    return "" if peer == "CatBoost" and not find_spec("catboost") else peer


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    match sys.argv[1:]:
        case ["list"]:
            print(json.dumps({name: peer_of(name) for name in OPERATIONS}))
        case ["prepare", *numbers]:
            prepare(*map(int, numbers))
        case [side, name]:
            print(min(timings(OPERATIONS[name][0 if side == "time" else 2])))
