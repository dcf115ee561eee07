import pytest
import torch
import transformers

from mrcbench.models.runtime.cpu.training import dropout, fast_on_cpu


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    values = torch.ones(1001, 999, requires_grad=True)
    dropped = dropout(values, 0.1)
    assert (dropped == 0).float().mean().item() == pytest.approx(0.1, abs=0.002)
    assert dropped.mean().item() == pytest.approx(1, abs=0.002)
    assert torch.equal(torch.autograd.grad(dropped.sum(), values)[0], dropped)
    assert dropout(values, 0.1, training=False) is values


def test_recomputing_activations_gives_the_same_gradients(tiny):
    def gradients(recomputes):
        model = transformers.AutoModelForQuestionAnswering.from_pretrained(tiny("span")).train()
        if recomputes:
            model.activation_checkpointing_enable()
        torch.manual_seed(0)
        with fast_on_cpu(model, recomputes=True):
            model(torch.arange(5, 25)[None]).start_logits.square().sum().backward()
        return model.get_input_embeddings().weight.grad

    assert torch.allclose(gradients(True), gradients(False), atol=1e-5)
