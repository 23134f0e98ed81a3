import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

from layerwise.errors import InputError
from layerwise.kernels import compilation, predictor, stepper, threads
from layerwise.kernels.helpers import Helpers
from layerwise.kernels.stepper import Stepper
from layerwise.kernels.threads import allowed_threads, run_all
from layerwise.network.solver import Pace, Solver, SolverState

SHARINGS = {
    "pooled": {"rows": 2000},
    "shared": {"sizes": (300, 120, 3), "rows": 700},
    "sparse": {"sizes": (41, 19, 3), "rows": 2000, "sparse": True},
    "tables": {"sizes": (15, 9, 2), "knots": (2, 7, 4), "rows": 2000},
}
TRAINING = """
import os, signal, sys, threading
import numpy as np
from layerwise.kernels import workload
from layerwise.kernels.helpers import Helpers
from layerwise.kernels.stepper import Stepper
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import glorot
from layerwise.network.samples import Samples
from layerwise.network.solver import Solver, SolverState

workload.allowed_threads = lambda n_jobs: 2
Helpers.plan = lambda self, most: (True, most)
Helpers.record = lambda self, chunks: None

def train():
    random = np.random.RandomState(0)
    network = glorot(Architecture((50, 100, 1), ("relu", "identity")), np.float32, random)
    samples = Samples(random.rand(2000, 50), random.rand(2000, 1))
    state = SolverState.start("adam", network)
    Stepper(network, samples, Solver(), state).run(np.arange(2000), 0.01)
    return network.flat.tobytes()

expected = train()
"""


def bound(problem, batch_size):
    paces = Pace(), *[Pace(dropout=0.1)] * (len(problem.sizes) - 1)
    solver = Solver("adam", batch_size, penalty=0.1, paces=paces)
    state = SolverState.start("adam", problem.parameters)
    return Stepper(problem.parameters, problem.samples, solver, state, None, problem.threads)


def bits_after_training(problem):
    training = bound(problem, 67)
    losses = [training.run(np.arange(problem.rows), 0.01) for _ in range(2)]
    return losses, problem.parameters.flat.tobytes()


@pytest.mark.parametrize("sharing", SHARINGS)
def test_same_bits_whether_or_not_helpers_come(make_problem, monkeypatch, sharing):
    def train():
        return bits_after_training(make_problem(np.float32, threads=3, **SHARINGS[sharing]))

    expected, random = train(), np.random.RandomState(0)
    plans = [
        lambda self, most: (False, most),
        lambda self, most: (True, most),
        lambda self, most: (random.rand() < 0.5, min(most, random.randint(1, 5))),
    ]
    for plan in plans:
        monkeypatch.setattr(Helpers, "plan", plan)
        monkeypatch.setattr(Helpers, "record", lambda self, chunks: None)
        assert train() == expected
    monkeypatch.setattr(stepper, "call_helpers", lambda task, count: [])  # called, but never come
    assert train() == expected


def test_several_threads_train_and_predict_at_once(make_problem, monkeypatch):
    monkeypatch.setattr(predictor, "PIECE_WORK", 1)
    common = make_problem(np.float32, rows=1000)
    shared = predictor.Predictor(common.parameters)

    def work(_):
        trained = bits_after_training(make_problem(np.float32, threads=2, rows=2000))
        return trained, shared.outputs(common.samples.inputs, 2)[0].tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [work(0)] * 8


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_children_forked_while_another_thread_trains_and_a_thread_outliving_the_main_one(python):
    program = """
def keep_training():
    while threading.main_thread().is_alive():
        train()
    print(train() == expected)

threading.Thread(target=keep_training).start()
for _ in range(5):
    if os.fork() == 0:
        signal.alarm(60)
        os._exit(train() != expected)
    assert os.wait()[1] == 0
"""
    assert python(TRAINING + program)[0] == "True\n"


@pytest.mark.parametrize(
    ("sizes", "batch_size"),
    [((500, 1000, 10), 200), ((500, 1000, 10), 1), ((1, 5000, 1), 200), ((2,) * 30, 1)],
)
def test_ctrl_c_is_felt_within_half_a_second(make_problem, sizes, batch_size):
    problem = make_problem(np.float64, sizes, "gelu", rows=200)
    training, order, sent = bound(problem, batch_size), np.arange(10**6) % 200, []

    def press():
        sent.append(time.process_time())  # unlike the wall clock, the same on a busy machine
        signal.raise_signal(signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, press).start()
            while True:
                training.run(order, 1e-6)
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert time.process_time() - sent[0] < 0.5


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("n_jobs", "variable", "expected"),
    [
        (None, None, 8),
        (None, "3", 3),
        (None, "2,1", 2),
        (None, "99", 8),
        (None, "0", 8),
        (None, "many", 8),
        (1, None, 1),
        (4, "1", 4),
        (99, None, 8),
        (-1, None, 8),
        (-2, None, 7),
        (-99, None, 1),
    ],
)
def test_thread_count(eight_cores, monkeypatch, n_jobs, variable, expected):
    if variable:
        monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert allowed_threads(n_jobs) == expected


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_a_senseless_thread_count_is_refused(n_jobs):
    with pytest.raises(InputError, match="n_jobs"):
        allowed_threads(n_jobs)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs affinity")
def test_affinity_is_honoured():
    def on_one_core():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # of this thread alone
        return allowed_threads(), allowed_threads(-1), allowed_threads(4)

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(on_one_core).result() == (1, 1, 1)


@pytest.mark.parametrize(("n_jobs", "expected"), [(1, 8), (2, 1)])
def test_joblib_workers_do_not_oversubscribe(eight_cores, n_jobs, expected):
    tasks = [joblib.delayed(allowed_threads)()] * 2
    assert joblib.Parallel(n_jobs, backend="threading")(tasks) == [expected] * 2


@pytest.mark.parametrize(("n_jobs", "variable", "expected"), [(1, 8, 0), (None, 1, 0), (3, 1, 2)])
def test_an_estimator_calls_no_more_helpers_than_allowed(
    eight_cores, monkeypatch, n_jobs, variable, expected
):
    from layerwise import MLPRegressor

    members = {0}
    monkeypatch.setenv("OMP_NUM_THREADS", str(variable))
    monkeypatch.setattr(Helpers, "plan", lambda self, most: (True, most))
    monkeypatch.setattr(Helpers, "record", lambda self, chunks: None)
    for module in (threads, stepper):
        monkeypatch.setattr(module, "call_helpers", lambda _, n: members.update(range(n)) or [])
    X = np.random.RandomState(0).rand(8000, 300).astype(np.float32)
    MLPRegressor(n_jobs=n_jobs).partial_fit(X, X[:, 0]).predict(X)
    assert max(members) == expected


def test_run_all_keeps_order_nests_and_stops_at_an_error():
    assert run_all(lambda n: sum(run_all(abs, range(n), 3)), range(9), 3) == [
        n * (n - 1) // 2 for n in range(9)
    ]
    begun = []

    def task(item):
        begun.append(item)
        time.sleep(0.001)
        return 1 / (item - 3)

    with pytest.raises(ZeroDivisionError):
        run_all(task, range(5000), 2)
    assert len(begun) < 5000


def test_the_floating_point_mode_is_put_back(make_problem):
    compilation.entries(np.dtype(np.float32))
    bits_after_training(make_problem(np.float32))
    assert (np.float32(1e-38) / np.float32(10)).view(np.int32) != 0
