"""What `layerwise train` and `predict` do, as people write it with pandas and scikit-learn's MLP.

python sklearn_script.py train DATA TARGET MODEL
python sklearn_script.py predict MODEL DATA OUTPUT
"""

import sys

import joblib
import pandas as pd


def train(data: str, target: str, path: str) -> None:
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    X = pd.read_csv(data)
    y = X.pop(target)
    numbers = list(X.select_dtypes("number"))
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", max_categories=50, sparse_output=False),
    )
    joblib.dump(make_pipeline(prepare, MLPClassifier(random_state=0)).fit(X, y), path)


def predict(path: str, data: str, output: str) -> None:
    predictions = joblib.load(path).predict(pd.read_csv(data))
    pd.DataFrame({"prediction": predictions}).to_csv(output, index=False)


if __name__ == "__main__":
    {"train": train, "predict": predict}[sys.argv[1]](*sys.argv[2:])
