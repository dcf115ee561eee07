"""What a checkpoint's files say about its model."""

import pytest
import transformers

from mrcbench.models.checkpoints.files import Checkpoint
from tests.tiny_models import FLAN


@pytest.mark.parametrize("source", [FLAN, "distilbert/distilbert-base-cased-distilled-squad"])
def test_parameters_are_counted_as_in_the_loaded_model(source):
    checkpoint = Checkpoint(source)
    loaded = getattr(transformers, checkpoint.config["architectures"][0]).from_pretrained(checkpoint.folder)
    assert checkpoint.count_parameters() == sum(weight.numel() for weight in loaded.parameters())
