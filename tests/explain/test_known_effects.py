"""Tables whose true effects are known."""

import numpy as np
import polars as pl
import pytest
from sklearn.inspection import partial_dependence, permutation_importance

import layerwise as lw

pytestmark = pytest.mark.filterwarnings("ignore::layerwise.DataWarning")
SHOPS = dict(zip("abcdef", (-1.5, -0.9, -0.3, 0.3, 0.9, 1.5), strict=True))


@pytest.fixture(scope="module")
def known():
    random = np.random.default_rng(0)
    numbers = {name: random.normal(size=3000) for name in ("line", "step", "u", "v", "noise")}
    table = pl.DataFrame({"fixed": 1, **numbers, "shop": random.choice(list(SHOPS), 3000)})
    y = table.select(
        4 * pl.col("line")
        + 4 * (pl.col("step") > 0)
        + pl.col("u") * pl.col("v")
        + pl.col("shop").replace_strict(SHOPS)
    ).to_numpy()[:, 0]
    return table, y, lw.TabularRegressor("fast", random_state=0).fit(table, y)


@pytest.mark.parametrize("with_background", [False, True])
def test_contributions_sum_rank_and_ignore_noise(known, with_background):
    table, _, model = known
    rows = table[:300]
    told = model.explain(rows, background=table if with_background else None)
    total = told.baseline + told.contributions.sum(axis=1)
    np.testing.assert_allclose(total, model.predict(rows), atol=1e-6)
    sizes = dict(told.importance().select("column", "importance").iter_rows())
    assert list(sizes)[:3] == ["line", "step", "shop"]
    assert list(sizes)[5:] == ["noise", "fixed"]
    assert sizes["noise"] < 0.02 * sizes["line"]
    assert sizes["fixed"] == 0
    frame = told.to_frame()
    assert (frame["line"] - 4 * rows["line"]).std() < 0.25
    assert (frame["shop"] - rows["shop"].replace_strict(SHOPS)).std() < 0.15


def test_a_row_alone_is_explained_as_in_a_table(known, tmp_path):
    table, _, model = known
    model.save(tmp_path / "m.lw")
    alone = lw.load(tmp_path / "m.lw").explain(table[17].to_pandas())
    among = model.explain(table[:40].select(reversed(table.columns)))[17]
    np.testing.assert_allclose(alone.contributions, among.contributions, atol=1e-5)
    assert alone.baseline == among.baseline


def test_missing_values_and_new_categories_are_explained(known):
    table, _, model = known
    odd = table[:2].with_columns(line=pl.lit(None, pl.Float64), shop=pl.lit("new"))
    told = model.explain(odd)
    np.testing.assert_allclose(told.baseline + told.contributions.sum(1), model.predict(odd))
    assert {"(missing)", "(other)"} <= {reason.value for reason in told.reasons(0)}


def test_effects_follow_the_truth(known):
    table, _, model = known
    line = model.effect(table, "line")
    assert np.polyfit(line["value"], line["prediction"], 1)[0] == pytest.approx(4, abs=0.2)
    shop = model.effect(table, "shop")
    assert (shop["prediction"] - shop["value"].replace_strict(SHOPS)).std() < 0.15


def test_the_one_interaction_stands_out(known):
    table, _, model = known
    first, second = model.interactions(table).head(2).rows()
    assert set(first[:2]) == {"u", "v"}
    assert first[2] == pytest.approx(1, abs=0.3)
    assert second[2] < first[2] / 4


def test_a_mostly_zero_column_is_sometimes_set_in_the_reference():
    random = np.random.default_rng(0)
    gain = (random.random(2000) < 0.07) * random.uniform(10, 11, 2000)
    table = pl.DataFrame({"gain": gain, "other": random.normal(size=2000)})
    model = lw.TabularRegressor("fast", random_state=0).fit(table, gain)
    assert model.explain(table[0]).baseline[0] == pytest.approx(gain.mean(), abs=0.35)


@pytest.mark.parametrize(
    "kind", ["TabularRegressor", "TabularClassifier", "MLPRegressor", "MLPClassifier"]
)
def test_scikit_learn_inspects_it_and_agrees(known, kind):
    table, y, _ = known
    X, y = table[:250].select("line", "noise").to_pandas(), y[:250]
    y = y > 2 if "Classifier" in kind else y
    plain = {"hidden_layer_sizes": (8,), "solver": "lbfgs", "alpha": 1, "max_iter": 2000}
    options = {"preset": "fast"} if "Tabular" in kind else plain
    model = getattr(lw, kind)(random_state=0, **options).fit(X, y)
    assert permutation_importance(model, X, y, random_state=0).importances_mean.argmax() == 0
    assert model.importance(X)["column"][0] == "line"
    ours = model.effect(X, "line", output=True if "Classifier" in kind else None)
    theirs = partial_dependence(
        model, X, ["line"], custom_values={"line": ours["value"].to_numpy()}
    )
    np.testing.assert_allclose(ours["prediction"], theirs["average"][0], atol=1e-4)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda m, t: m.effect(t, "lime"), "Did you mean 'line'"),
        (lambda m, t: m.effect(t, "fixed"), "set aside"),
        (lambda m, t: m.explain(t[:1], output="z"), "no output 'z'"),
        (lambda m, t: m.explain(t[:1], samples=0), "samples"),
        (lambda m, t: m.explain(t[:0]), "no rows"),
        (lambda m, t: m.explain(t.drop("u")), "no column 'u'"),
    ],
)
def test_bad_requests_are_named(known, ask, words):
    with pytest.raises(lw.InputError, match=words):
        ask(known[2], known[0])


def test_a_wide_table_credits_the_few_columns_that_matter():
    X = np.random.default_rng(0).normal(size=(1500, 100))
    model = lw.TabularRegressor("fast", random_state=0).fit(X, 3 * X[:, 70] + 2 * (X[:, 9] > 0))
    told = model.explain(X[:50])
    np.testing.assert_allclose(told.baseline + told.contributions.sum(1), model.predict(X[:50]))
    ranked = told.importance()
    assert ranked["column"][:2].to_list() == ["70", "9"]
    assert ranked["importance"][2] < 0.05 * ranked["importance"][0]
    np.testing.assert_allclose(
        model.explain(X[7:8]).contributions, told[7].contributions, atol=1e-5
    )
