import os
import time

from gaspath.runner.workers import run_locally, run_on_cluster
from tests.runner.cluster import dask_cluster


def test_a_job_that_kills_its_process_fails_alone():
    def work(number):
        if number == 2:
            os._exit(1)
        return number * 10, os.environ["POLARS_MAX_THREADS"]

    done = {job: (result, failure) for job, result, failure in run_locally(work, range(6), workers=2)}
    assert "died" in done.pop(2)[1]
    assert done == {number: ((number * 10, "1"), "") for number in (0, 1, 3, 4, 5)}


def test_a_cluster_does_again_the_jobs_and_the_results_that_a_worker_lost(tmp_path):
    def work(job):
        """The third job to start kills the worker, which then holds the second one's result."""
        with (tmp_path / "started").open("a") as log:
            log.write(job)
        if len((tmp_path / "started").read_text()) == 3:
            while not (tmp_path / "go").exists():
                time.sleep(0.01)
            os._exit(1)
        return job.upper()

    with dask_cluster(processes=True) as cluster, cluster.get_client() as callers:
        (worker,) = callers.scheduler_info()["workers"]
        run = run_on_cluster(work, "abc", cluster.scheduler_address)
        first = next(run)
        (tmp_path / "go").touch()
        while worker in callers.scheduler_info()["workers"]:
            time.sleep(0.01)
        assert sorted(done.result for done in (first, *run)) == ["A", "B", "C"]
    assert len((tmp_path / "started").read_text()) > 3
