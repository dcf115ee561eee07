from dataclasses import replace
from random import Random
from types import SimpleNamespace

import pytest

import mrcbench
from mrcbench.base.errors import IncompleteError
from mrcbench.data.examples import Form
from mrcbench.models.reader import Query
from mrcbench.models.runtime.batching import Batcher, Workload, chunks_of
from mrcbench.models.runtime.precision import GuardedReading
from tests.helpers import answers, read, reader_of


def test_running_out_of_memory_shrinks_the_batch(tiny):
    import torch

    examples = mrcbench.load_task("sample_span").examples[:30]
    reader = reader_of(tiny("span"), batch_tokens=8000)

    def refuse_large(_module, _arguments, inputs):
        if inputs["input_ids"].numel() > 700:
            raise torch.OutOfMemoryError("CUDA out of memory")

    reader.load().network.model.register_forward_pre_hook(refuse_large, with_kwargs=True)
    assert answers(read(reader, examples)) == answers(read(reader_of(tiny("span")), examples))
    assert reader.load().network.batcher.tokens <= 1000


@pytest.mark.parametrize(
    ("message", "expected"), [("MPS backend out of memory", IncompleteError), ("other", RuntimeError)]
)
def test_what_a_smaller_batch_cannot_mend_is_raised(message, expected):
    def work(_batch):
        raise RuntimeError(message)

    with pytest.raises(RuntimeError) as error:
        list(Batcher(100).run([10] * 9, work))
    assert type(error.value) is expected


def copies(passages):
    """Three questions on each passage, and on a copy of it with a sentence of any length put in."""
    random, queries = Random(0), []
    for number in range(passages):
        opening, rest = f"Harbour {random.random()} lies north of the bay. ", "Boats come. " * random.randint(60, 200)
        for context in (opening + rest, opening + "Ferries go. " * random.randint(1, 20) + rest):
            queries += [Query(Form.CHOICE, context, f"Why {number}, {turn}?", tuple("abcd")) for turn in range(3)]
    return queries


def chunks_for(queries, workload, device="cuda", parameters=70 * 10**9):
    network = SimpleNamespace(device=SimpleNamespace(type=device), parameters=parameters)
    return GuardedReading(network, SimpleNamespace(workload=workload))._chunks(queries)


def test_a_passage_and_its_attacked_copy_share_a_chunk():
    chunks = chunks_for(copies(60), Workload(shares_prefixes=True), "cpu")
    assert len(chunks) > 5
    assert sum(len({query.context[:40] for query in chunk}) for chunk in chunks) == 60


def test_the_chunks_of_a_large_model_fill_a_gpu_and_options_count_only_where_each_is_read():
    queries = copies(400)
    by_letter, by_option = (len(queries) / len(chunks_for(queries, Workload(flag))) for flag in (False, True))
    assert 200 < by_letter < 400 and 3 < by_letter / by_option < 5


@pytest.mark.parametrize("shares_prefixes", [False, True])
def test_leaving_out_finished_chunks_gives_the_others_again(shares_prefixes):
    workload, queries = Workload(shares_prefixes=shares_prefixes), copies(40)
    queries += [replace(queries[0], question=f"And {number}?") for number in range(50)]
    chunks = chunks_of(queries, 9000, workload)
    assert max(map(len, chunks)) < 25
    for finished in range(len(chunks)):
        left = [query for chunk in chunks[finished:] for query in chunk]
        assert chunks_of(reversed(left), 9000, workload) == chunks[finished:]
