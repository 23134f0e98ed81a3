import json
import logging
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.metrics import log_loss

import layerwise as lw
from layerwise.cluster import connection, staging, team
from layerwise.hardware import Hardware
from layerwise.streaming.task import Draft
from layerwise.training.ensemble.fitting import Wishes, fit_table
from layerwise.training.ensemble.task import Problem
from layerwise.training.ensemble.team import Watcher


def table_of(n_rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=[*"abc"])
    shop = random.integers(6, size=n_rows)
    score = 2 * np.sin(2 * table.a) + table.b * table.c + shop % 3 - 1
    label = np.where(score + random.logistic(size=n_rows) > 0, "yes", "no")
    return table.assign(shop=[f"shop {n}" for n in shop], label=label)


TABLE, TEST = table_of(30_000, 0), table_of(20_000, 1)
SORTED = dd.from_pandas(TABLE.sort_values("label", ignore_index=True), npartitions=6)
SMALL = TABLE.drop(columns="label")[:600], TABLE.label[:600]


def fast():
    return lw.TabularClassifier("fast", random_state=0)


def loss_of(model):
    return log_loss(TEST.label, model.predict_proba(TEST))


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setenv("LAYERWISE_MEMORY", "1MB")


@pytest.fixture(scope="module")
def local_loss():
    return loss_of(fast().fit(TABLE.drop(columns="label"), TABLE.label))


@pytest.fixture
def averagings(caplog):
    caplog.set_level(logging.DEBUG, "layerwise.cluster")
    return lambda: [record.args for record in caplog.records if record.name == "layerwise.cluster"]


def test_members_on_workers_equal_members_here(cluster):
    before = cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
    there, here = fast().fit(*SMALL, scheduler=cluster.address), fast().fit(*SMALL)
    np.testing.assert_array_equal(there.predict_proba(TEST), here.predict_proba(TEST))
    after = cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert all(after[worker] > count for worker, count in before.items())


def test_trials_run_on_workers(cluster):
    model = fast().tune(*SMALL, seconds=2, scheduler=cluster.client)
    assert loss_of(model) < 0.62


@pytest.mark.parametrize("ordered", [False, True])
def test_a_dataframe_trains_on_both_workers_and_only_a_sample_comes_back(
    ordered, cluster, local_loss, averagings, monkeypatch
):
    sizes, shuffles, draft_of, shuffled = [], [], Draft.of, staging._shuffled
    monkeypatch.setattr(Draft, "of", lambda *a: sizes.append(len(a[1].table)) or draft_of(*a))
    monkeypatch.setattr(staging, "_shuffled", lambda *a: shuffles.append(1) or shuffled(*a))
    frame = SORTED if ordered else dd.from_pandas(TABLE, npartitions=6)
    model = fast().fit(frame.drop(columns="label"), frame.label, scheduler=cluster.client)
    assert loss_of(model) < 1.02 * local_loss
    assert model.summary_.rows == len(TABLE) > 5 * sizes[0]
    assert len(shuffles) == ordered
    assert {measures["workers"] for measures in averagings()} == {2}


def test_without_a_client_a_dataframe_is_streamed_here_and_no_port_is_opened(local_loss):
    model = fast().fit(SORTED, "label")
    assert loss_of(model) < 1.02 * local_loss
    assert not [c for c in psutil.Process().net_connections() if c.status == psutil.CONN_LISTEN]
    lazy = dd.from_pandas(TEST, npartitions=3)
    np.testing.assert_allclose(model.predict_proba(lazy).compute(), model.predict_proba(TEST), 1e-5)
    assert model.predict(lazy).compute().tolist() == model.predict(TEST).tolist()


def test_the_command_has_workers_read_a_large_file(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("LAYERWISE_MEMORY", "5MB")
    TABLE.sort_values("label").to_csv(tmp_path / "table.csv", index=False)
    command = [Path(sys.executable).with_name("layerwise"), "train", "table.csv", "--json"]
    command += ["--target", "label", "--preset", "fast", "--scheduler", cluster.address]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["rows"] == len(TABLE)
    assert loss_of(lw.load(tmp_path / "table.lw")) < 0.5


def test_the_examples_in_the_docs_run(cluster, tmp_path, monkeypatch):
    root = Path(__file__).parents[2]
    page = (root / "docs" / "scaling.md").read_text("utf-8")
    page = page.replace("tcp://10.0.0.1:8786", cluster.address)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LAYERWISE_MEMORY")
    shutil.copytree(root / "examples", "examples")
    command = re.search(r"^layerwise (train .* --scheduler .*)", page, re.M)[1]
    subprocess.run([sys.executable, "-m", "layerwise", *command.split()], check=True)
    dd.from_pandas(TABLE[:600], npartitions=2).to_parquet("events")
    names = {"lw": lw, "X": SMALL[0], "y": SMALL[1]}
    exec(re.search(r"^```py\n(.*?)^```", page, re.M | re.S)[1], names)
    names["client"].close()
    assert loss_of(names["model"]) < 0.65 and lw.load("penguins.lw").summary_.learned


def test_bad_requests_are_refused(monkeypatch):
    with pytest.raises(lw.InputError, match="y must name a column"):
        fast().fit(SORTED, TABLE.label)
    with pytest.raises(lw.InputError, match="time= needs the whole table"):
        fast().fit(SORTED, "label", time="a")
    with pytest.raises(lw.InputError, match="must be an address or a Dask client"):
        fast().fit(*SMALL, scheduler="")
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and never listens
        with pytest.raises(lw.InputError, match="No Dask scheduler answers"):
            fast().fit(*SMALL, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def test_members_survive_the_loss_of_the_worker_that_has_the_table(cluster, monkeypatch):
    class Killer(Watcher):
        def advanced(self, member):
            if len(cluster.processes) == 3:
                holder, *_ = cluster.client.who_has([crew._sent[1]])[crew._sent[1].key]
                pid = cluster.client.run(os.getpid, workers=[holder])[holder]
                next(process for process in cluster.processes if process.pid == pid).kill()
                cluster.start("worker", cluster.address, "--nthreads", "1", "--no-nanny")

    problem = Problem(SMALL[0], SMALL[1].to_numpy(), True)
    crew = team.ClusterTeam(cluster.client, None, (Killer(),))
    there, here = (fit_table(problem, Wishes(0, "fast"), t) for t in (crew, Hardware().team()))
    assert len(cluster.processes) == 4
    rows = here.encode(TEST)
    np.testing.assert_array_equal(there.estimates(rows), here.estimates(rows))


def test_killing_a_worker_still_ends_in_a_good_model(cluster, local_loss, averagings):
    def kill_in_time(record):
        if len(averagings()) >= 20:
            cluster.processes[-1].kill()
        return True

    cluster.client.wait_for_workers(2, timeout=60)
    (log := logging.getLogger("layerwise.cluster")).addFilter(kill_in_time)
    try:
        model = fast().fit(SORTED, "label", scheduler=cluster.client)
    finally:
        log.removeFilter(kill_in_time)
    assert [averagings()[at]["workers"] for at in (0, -1)] == [2, 1]
    assert loss_of(model) < 1.02 * local_loss


def test_a_cluster_with_no_workers_is_an_error_and_not_a_hang(cluster, monkeypatch):
    monkeypatch.setattr(connection, "LONELY_SECONDS", 0.3)
    for process in cluster.processes[1:]:
        process.kill()
        process.wait()
    with pytest.raises(ConnectionError, match="has no workers"):
        fast().fit(SORTED, "label", scheduler=cluster.client)
