"""Batches that run side by side give the answers of one at a time, and leave torch as it was."""

import threading

import pytest
import torch

import mrcbench
from mrcbench.models.runtime.cpu.streams import in_streams, stream_count
from tests.helpers import answers, read, reader_of


@pytest.fixture
def cores():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def reading(source, fault=None):
    """The predictions, and the threads that computed them."""
    reader, threads = reader_of(source, batch_tokens=400), set()

    def record(*_):
        threads.add(threading.current_thread())
        assert torch.is_inference_mode_enabled()
        if fault and threading.current_thread() is not threading.main_thread():
            raise fault

    reader.load().network.model.register_forward_pre_hook(record)
    return read(reader, mrcbench.load_task("sample_span").examples[:40]), threads


@pytest.mark.parametrize(("count", "batches", "streams"), [(1, 99, 1), (2, 5, 1), (2, 6, 2), (12, 16, 4), (7, 12, 1)])
def test_streams_share_the_cores_evenly(cores, count, batches, streams):
    cores(count)
    assert stream_count(batches) == streams


@pytest.mark.parametrize("fault", [None, MemoryError()])
def test_streams_change_no_answer_even_if_memory_runs_out(tiny, cores, fault):
    cores(1)
    expected, threads = reading(tiny("span"))
    assert threads == {threading.main_thread()}
    cores(2)
    found, threads = reading(tiny("span"), fault)
    assert threads - {threading.main_thread()}
    assert answers(found) == answers(expected)
    assert [one.lead for one in found] == pytest.approx([one.lead for one in expected], abs=1e-4)


def test_a_failure_stops_the_rest_and_restores_the_settings(cores):
    cores(2)
    precision, begun = torch.backends.mkldnn.matmul.fp32_precision, []

    def work(batch):
        begun.append(torch.get_num_threads())
        threading.Event().wait(0.01)
        return 1 / batch

    with pytest.raises(ZeroDivisionError):
        in_streams(work, range(1000), 2)
    assert set(begun) == {1} and len(begun) < 1000
    assert (torch.get_num_threads(), torch.backends.mkldnn.matmul.fp32_precision) == (2, precision)
