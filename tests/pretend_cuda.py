"""A GPU for machines without one: tensors stay on the CPU but claim to be on CUDA, and CUDA's rules apply to them.

It shows that every tensor is where it should be. It says nothing of the real kernels' speed or rounding.
"""

from contextlib import nullcontext

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

CUDA = torch.device("cuda", 0)
MIXES_DEVICES = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}
MAKES_ARRAYS = {"numpy", "__array__"}
# With floats on CUDA, torch has no deterministic form of these.
NONDETERMINISTIC = {"cumsum", "histc", "put_"}


def is_on_cuda(tensor):
    return not tensor.is_meta and getattr(tensor.untyped_storage(), "on_cuda", False)


def is_device(value):
    return isinstance(value, torch.device) or (isinstance(value, str) and value.partition(":")[0] in ("cpu", "cuda"))


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.on_cuda = torch.device(device).type == "cuda"


class PretendCuda(TorchFunctionMode):
    def __init__(self, monkeypatch, gpus=1):
        super().__init__()
        self.operations = {False: 0, True: 0}  # on CUDA, by whether deterministic kernels were asked for
        answers = {"is_available": True, "device_count": gpus, "is_bf16_supported": False, "device": nullcontext()}
        answers |= {"get_rng_state": None, "set_rng_state": None, "is_current_stream_capturing": False}
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
        monkeypatch.setattr(torch.cuda, "default_generators", [torch.default_generator])
        monkeypatch.setattr(torch, "Generator", Generator)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        if name == "__get__" and function.__self__ in (Tensor.device, Tensor.is_cuda) and is_on_cuda(args[0]):
            return CUDA if function.__self__ is Tensor.device else True
        if name in ("device", "_parse_to", *MIXES_DEVICES):
            return function(*args, **kwargs)

        inputs = tensors_in((args, kwargs))
        named = [torch.device(leaf) for leaf in tree_leaves((args, kwargs)) if is_device(leaf)]
        moves = name in ("to", "cpu", "type_as")
        if named or name == "cpu":
            on_cuda = bool(named) and named[0].type == "cuda"
        else:
            on_cuda = is_on_cuda(inputs[-1]) if moves else any(map(is_on_cuda, inputs))
        if not moves:
            self._check(name, inputs, on_cuda, kwargs.get("generator"))

        def on_cpu(leaf):
            return "cpu" if is_device(leaf) and torch.device(leaf).type == "cuda" else leaf

        if named and on_cuda:
            args, kwargs = tree_map(on_cpu, (args, kwargs))
        result = function(*args, **kwargs)
        if (moves or named) and inputs and isinstance(result, Tensor) and is_on_cuda(inputs[0]) != on_cuda:
            result = result.clone()
        if on_cuda:
            for tensor in tensors_in(result):
                tensor.untyped_storage().on_cuda = True
        return result

    def _check(self, name, inputs, on_cuda, generator):
        if generator is not None and getattr(generator, "on_cuda", False) != on_cuda:
            raise RuntimeError(f"{name} got a generator of another device")
        if not any(map(is_on_cuda, inputs)):
            return
        if name in MAKES_ARRAYS:
            raise TypeError("can't convert a CUDA tensor to numpy")
        if name in NONDETERMINISTIC and inputs[0].is_floating_point():
            raise RuntimeError(f"{name} does not have a deterministic implementation")
        if name in ("linear", "addmm", "matmul"):
            self.operations[torch.are_deterministic_algorithms_enabled()] += 1
        if name in ("__getitem__", "__setitem__"):  # indices may come from the CPU
            inputs = [inputs[0], *(each for each in inputs[1:] if each.is_floating_point())]
        changed = name.endswith("_") and not name.endswith("__")
        if any(not is_on_cuda(each) and (each.dim() or (changed and each is inputs[0])) for each in inputs):
            raise RuntimeError(f"{name} expected all tensors to be on the same device")
