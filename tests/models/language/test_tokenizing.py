"""The shortcut must give the ids of tokenizing each text whole."""

from random import Random

import pytest
import transformers
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from mrcbench import load_task
from mrcbench.models.language.tokenizing import PromptTokenizer
from tests.tiny_models import ALBERT, DISTILBERT, FLAN, SMOL, TINYROBERTA, tokenizer

PIECES = [
    *("the", " the", "The", " harbour", "ing", "s", "'s", "'", "A", " B", "Answer:", "aaaa", "1", "1111", " 2024"),
    *(
        " ",
        "  ",
        "\n",
        "\n\n",
        "\n\n",
        "\n\nQ",
        "\n\n1",
        "\r\n",
        "\t",
        " \n",
        ".",
        ".\n",
        " .",
        "/",
        "_",
        "``",
        "---",
        "?",
    ),
    *("é", "e\u0301", "\u0301", "港口", "。", "🙂", "\u200b", "\ufeff", "\xa0", "\x1c", "ﬁ", "İ", "Σ", "x" * 60),
    *("<|im_end|>", "<|im_", "start|>", "</s>", "<mask>", "[MASK]", "<extra_id_0>"),
]
PUNCTUATION_TAKES_LINE_BREAKS = (
    r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def hostile(random, longest):
    return "".join(random.choices(PIECES, k=random.randint(0, longest)))


def trained(kind):
    """Of the kinds that large models have, with merges across spaces and line breaks wherever the kind allows."""
    backend = Tokenizer(models.Unigram() if kind == "whole-text unigram" else models.BPE())
    if kind == "byte-level":
        split = pre_tokenizers.Split(Regex(PUNCTUATION_TAKES_LINE_BREAKS), "isolated")
        backend.pre_tokenizer = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(False, use_regex=False)])
    elif kind == "prepending":
        backend.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    else:
        backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    options = {"vocab_size": 700, "special_tokens": ["<s>", "</s>", "<unk>"], "show_progress": False}
    is_unigram = kind == "whole-text unigram"
    trainer = trainers.UnigramTrainer(unk_token="<unk>", **options) if is_unigram else trainers.BpeTrainer(**options)
    random = Random(1)
    backend.train_from_iterator([hostile(random, 30) for _ in range(400)], trainer)
    backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend)


def check(words, texts, endings):
    shortcut = PromptTokenizer(words)
    for flag in (True, False):
        expected = [
            list(map(tuple, words([text + one for one in ("", *some)], add_special_tokens=flag).input_ids))
            for text, some in zip(texts, endings, strict=True)
        ]
        assert shortcut.with_endings(texts, endings, flag) == expected
        assert shortcut.tokenize(texts, flag) == [alone for alone, *_ in expected]


def hostile_cases(count):
    random = Random(0)
    texts = [hostile(random, 16) for _ in range(count)]
    return texts, [[hostile(random, 3) for _ in range(random.randint(0, 2))] for _ in texts]


@pytest.mark.parametrize("source", [SMOL, FLAN, TINYROBERTA, ALBERT, DISTILBERT])
def test_real_tokenizers(source):
    check(tokenizer(source), *hostile_cases(600))


@pytest.mark.parametrize("kind", ["byte-level", "prepending", "whole-text BPE", "whole-text unigram"])
def test_tokenizers_that_merge_across_words(kind):
    check(trained(kind), *hostile_cases(600))


@pytest.mark.filterwarnings("ignore:This sequence already has")
def test_a_tokenizer_written_in_python():
    check(transformers.ByT5Tokenizer(), *hostile_cases(20))


@pytest.mark.parametrize("source", [SMOL, FLAN])
def test_a_shared_passage_is_tokenized_once_and_not_again_for_a_letter(source, monkeypatch):
    words, passage = tokenizer(source), load_task("sample_choice").examples[0].context
    texts = [f"Passage: {passage}\n\nQuestion: Is it {number} ?\nA. Yes\nB. No\nAnswer:" for number in range(20)]
    check(words, texts, [[" A", " B"]] * 20)
    given, call = [], type(words).__call__
    monkeypatch.setattr(type(words), "__call__", lambda *both, **more: given.extend(both[1]) or call(*both, **more))
    PromptTokenizer(words).with_endings(texts, [[" A", " B"]] * 20, True)
    assert sum(passage[:50] in text for text in given) == 1
