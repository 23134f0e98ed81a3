"""Bad input gives one clear line, before any training, and leaves every file as it was."""

import os
from pathlib import Path

import pytest

TRAIN = "train houses.csv --target price"
REFUSALS = {
    "train absent.csv --target price -o houses.lw": "absent.csv: there is no such file",
    "train houses.csv --target prise": "no column 'prise'. Did you mean 'price'?",
    "train houses.csv": "with --target",
    "train empty.csv --target price -o houses.lw": "empty.csv: it is empty",
    "train header.csv --target price -o houses.lw": "header.csv: it has a header but no rows",
    "train - --target price -o houses.lw": "standard input: it is empty",
    "train houses.lw --target price -o other.lw": "houses.lw",
    "train houses.csv --target built": "holds dates",
    "train penguins.csv --target sex --task regression": "'sex' holds 'male'",
    "train penguins.csv --target species --threshold 0.3": "exactly two classes",
    f"{TRAIN} --task regresion": "Did you mean 'regression'?",
    f"{TRAIN} --preset quick": "no preset 'quick'",
    f"{TRAIN} --time 0": "above 0 seconds",
    f"{TRAIN} --jobs 0": "cannot be 0",
    f"{TRAIN} --balanced": "Only classes can be balanced",
    f"{TRAIN} --kind zip": "COLUMN=KIND",
    f"{TRAIN} --ignore aera": "Did you mean 'area'?",
    f"{TRAIN} --ignore price": "'price' is the target",
    f"{TRAIN} --order-by price": "'price' is the target",
    f"{TRAIN} --weights built": "must be numbers",
    f"{TRAIN} --validation penguins.csv": "penguins.csv",
    f"{TRAIN} --test absent.csv": "absent.csv",
    f"{TRAIN} --labels houses.csv": "--labels goes with IDX",
    f"{TRAIN} -o houses.csv": "also an input",
    f"{TRAIN} -o ../work/houses.csv": "also an input",
    f"{TRAIN} -o link.csv": "also an input",
    f"{TRAIN} --test penguins.csv -o penguins.csv": "also an input",
    f"{TRAIN} --checkpoint houses.csv": "also an input",
    f"{TRAIN} --checkpoint houses.lw": "a name of its own",
    f"{TRAIN} --checkpoint penguins.lw": "is a model, not a checkpoint",
    f"{TRAIN} --checkpoint penguins.csv": "penguins.csv is not",
    f"{TRAIN} -o absent/model.lw": f"Cannot write {Path('absent/model.lw')}",
    f"{TRAIN} -o .": "it is a folder",
    "predict absent.lw houses.csv -o penguins.csv": "absent.lw",
    "predict damaged.lw houses.csv -o penguins.csv": "damaged.lw is damaged",
    "predict houses.csv houses.lw": "houses.csv is not a layerwise model",
    "predict houses.lw penguins.csv -o header.csv": "penguins.csv",
    "predict houses.lw houses.csv -o houses.csv": "also an input",
    "predict houses.lw houses.csv -o link.csv": "also an input",
    "predict houses.lw houses.csv --interval 90": "between 0 and 1",
    "predict houses.lw houses.csv --probabilities": "predicts classes",
    "predict houses.lw houses.csv --keep zipp": "Did you mean 'zip'?",
    "evaluate cut.lw houses.csv": "cut.lw is damaged",
    "evaluate penguins.lw new_penguins.csv": "no column 'species'",
    "evaluate penguins.lw penguins.csv --target species --target year": "penguins",
    "info cut.lw": "cut.lw is damaged",
    "info .": "is a folder",
}


@pytest.mark.parametrize("command", REFUSALS)
def test_refusal(run, folder, command):
    model = Path("houses.lw").read_bytes()
    Path("damaged.lw").write_bytes(model[:900] + bytes([model[900] ^ 4]) + model[901:])
    Path("cut.lw").write_bytes(model[:-1000])
    Path("empty.csv").touch()
    Path("header.csv").write_text("area,price\n")
    os.link("houses.csv", "link.csv")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert REFUSALS[command] in run(*command.split()).refusal
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.skipif(os.name != "posix", reason="compares open files")
def test_an_output_that_is_the_standard_input_is_refused(start):
    before = Path("houses.csv").read_bytes()
    with Path("houses.csv").open() as rows:
        process = start("predict", "houses.lw", "-", "-o", "houses.csv", stdin=rows)
    assert "also an input" in process.communicate()[1]
    assert Path("houses.csv").read_bytes() == before
