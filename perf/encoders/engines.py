"""An encoder exported to ONNX, and run by ONNX Runtime or OpenVINO in place of its torch module."""

import threading
from types import SimpleNamespace

import torch

from mrcbench.models.runtime.cpu.onednn import cpu_has_bfloat16

ENGINES = ["ONNX Runtime, fp32", "OpenVINO, fp32", *["OpenVINO, bf16"] * cpu_has_bfloat16()]


def export(model, inputs, path):
    """The names of the outputs."""
    with torch.no_grad():
        outputs = list(model(**inputs))
    shapes = {name: dict.fromkeys((0, tensor.ndim - 1), torch.export.Dim.DYNAMIC) for name, tensor in inputs.items()}
    torch.onnx.export(model, (), path, kwargs=dict(inputs), output_names=outputs, dynamic_shapes=shapes, verbose=False)
    return outputs


def open_engine(name, path, outputs, streams):
    """A function like the model's own. `streams` threads may call it at once, and share the cores."""
    threads = max(1, torch.get_num_threads() // streams)
    run = _onnx_runtime(path, threads) if name.startswith("ONNX") else _openvino(path, name.endswith("bf16"), streams)

    def forward(**inputs):
        arrays = run({key: tensor.numpy() for key, tensor in inputs.items()})
        return SimpleNamespace(**dict(zip(outputs, arrays, strict=True)))

    return forward


def _onnx_runtime(path, threads):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda arrays: session.run(None, arrays)


def _openvino(path, is_low, streams):
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": "bf16" if is_low else "f32", "NUM_STREAMS": streams}
    compiled, local = openvino.Core().compile_model(path, "CPU", settings), threading.local()

    def run(arrays):
        if not hasattr(local, "request"):
            local.request = compiled.create_infer_request()
        return local.request.infer(arrays).to_tuple()

    return run
