"""Memory and cores are taken only as far as the process is allowed them."""

import threading

import numpy as np
import pytest
from distributed import Client
from threadpoolctl import ThreadpoolController

from sf_cvkernel import CVKernel, machine
from sf_cvkernel.errors import LimitError
from sf_cvkernel.parallel import serial_blas, thread_count, thread_map

LAYOUTS = {
    "version 2": ("0::/job/step", "", "memory.max", "memory.current", "inactive_file"),
    "version 1": (
        "7:cpu:/\n4:memory:/job/step",
        *("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("limited", ["job/step", "job", ""])
def test_a_containers_or_a_jobs_memory_limit_is_seen(layout, limited, tmp_path, monkeypatch):
    groups, controller, limit, usage, cached = LAYOUTS[layout]
    (tmp_path / "own").write_text(groups)
    folder = tmp_path / controller / limited
    folder.mkdir(parents=True, exist_ok=True)
    (folder / limit).write_text("500000000\n")
    (folder / usage).write_text("450000000\n")
    (folder / "memory.stat").write_text(f"anon 1\n{cached} 20000000\n")
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_GROUP_ROOT", tmp_path)
    with pytest.raises(LimitError, match=r"but 0\.07 GB is free"):
        CVKernel("coherent")(np.zeros((4000, 1)))


def test_a_dask_task_takes_one_thread_and_heeds_its_workers_memory():
    settings = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    settings |= {"protocol": "tcp://", "host": "127.0.0.1", "worker_dashboard_address": None}
    with Client(processes=False, memory_limit="6GB", **settings) as client:
        assert client.submit(thread_count).result() == 1
        assert client.submit(machine.free_memory).result() < 6e9


def test_blas_gets_its_threads_back_when_the_first_of_two_callers_leaves_first():
    blas = ThreadpoolController().select(user_api="blas")
    before = [library.num_threads for library in blas.lib_controllers]
    entered, may_leave = threading.Event(), threading.Event()

    def second_caller():
        with serial_blas():
            entered.set()
            may_leave.wait()

    blas.limit(limits=2)
    other = threading.Thread(target=second_caller)
    with serial_blas():
        assert {library.num_threads for library in blas.lib_controllers} == {1}
        other.start()
        entered.wait()
    may_leave.set()
    other.join()
    after = {library.num_threads for library in blas.lib_controllers}
    for library, threads in zip(blas.lib_controllers, before, strict=True):
        library.set_num_threads(threads)
    assert after == {2}


def test_an_error_in_one_item_reaches_the_caller():
    assert thread_map(abs, range(-50, 0)) == list(range(50, 0, -1))
    with pytest.raises(ZeroDivisionError):
        thread_map(lambda k: 1 / k, range(-50, 50))
