"""GPUs that are not there: tensors stay on the CPU under a device's label, and mixing labels fails as in CUDA."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU = torch.device("cpu")
_INDEXING = ("__getitem__", "__setitem__", "index_put_", "index_put")
_ACROSS_DEVICES = ("copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as", "reshape_as")


def device_of(tensor):
    """The label is on the storage, so views and parameters have it too."""
    return CPU if tensor.is_mkldnn else getattr(tensor.untyped_storage(), "label", CPU)


def _labelled(result, device):
    for tensor in _tensors(result):
        if device != CPU:
            tensor.untyped_storage().label = device
    return result


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _parsed(device):
    device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    return torch.device("cuda", device.index or 0) if device.type == "cuda" else device


def _moved(tensor, *arguments, device=None, dtype=None, **_):
    for argument in arguments:
        if isinstance(argument, torch.Tensor):
            device, dtype = device_of(argument), argument.dtype
        elif isinstance(argument, torch.dtype):
            dtype = argument
        elif argument is not None and not isinstance(argument, bool):
            device = argument
    device = device_of(tensor) if device is None else _parsed(device)
    return _labelled(tensor.to(dtype or tensor.dtype, copy=device != device_of(tensor)), device)


class FakeDevices(TorchFunctionMode):
    def __torch_function__(self, function, _types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        if name == "__get__":
            attribute = function.__self__.__name__
            if attribute == "device" and not arguments[0].is_meta:
                return device_of(arguments[0])
            return function(*arguments)
        if name in ("to", "type_as"):
            return _moved(*arguments, **options)
        if name == "cpu":
            return _moved(arguments[0], CPU)
        if name == "pin_memory":
            return arguments[0]
        if name in ("numpy", "__array__") and device_of(arguments[0]) != CPU:
            raise TypeError(f"can't convert {device_of(arguments[0])} device type tensor to numpy.")
        if name in _ACROSS_DEVICES:
            return function(*arguments, **options)
        given = _tensors((arguments, options))
        if options.get("device") is not None and (device := _parsed(options["device"])).type != "meta":
            result = function(*arguments, **options | {"device": CPU})
            return _moved(result, device) if isinstance(result, torch.Tensor) else result
        if name in _INDEXING:  # An index may be on the CPU, and a value that is assigned may be anywhere.
            given = [arguments[0], *(index for index in _tensors(arguments[1]) if device_of(index) != CPU)]
        devices = {device_of(tensor) for tensor in given if tensor.ndim or device_of(tensor) != CPU}
        if len(devices) > 1:
            raise RuntimeError(f"Expected all tensors to be on the same device in {name}: {sorted(map(str, devices))}")
        return _labelled(function(*arguments, **options), devices.pop() if devices else CPU)
