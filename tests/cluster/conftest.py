import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from dask.distributed import Client

DASK = str(Path(sys.executable).with_name("dask"))
PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# A killed worker is given up on sooner.
ENVIRONMENT = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}


class Cluster:
    """A real scheduler and its workers, on loopback."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self, *arguments):
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            command = [DASK, *arguments, *PRIVATE]
            self.processes.append(
                subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, env=ENVIRONMENT)
            )

    def connect(self):
        self.start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        file, deadline = self.folder / "scheduler.json", time.monotonic() + 60
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]
        for _ in range(2):
            self.start("worker", self.address, "--nthreads", "1", "--no-nanny")
        self.client = Client(self.address, set_as_default=False)
        self.client.wait_for_workers(2, timeout=60)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.connect()
        with cluster.client:
            yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
