"""A Dask cluster on loopback."""

import pytest


def dask_cluster(processes):
    """With one worker, which is started again if its process dies."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    options |= {"n_workers": 1, "threads_per_worker": 1, "protocol": "tcp://"}
    return distributed.LocalCluster(processes=processes, **options)
