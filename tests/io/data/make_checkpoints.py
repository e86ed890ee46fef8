"""Writes *.npz, torch_*.pt and python.safetensors here, so that the tests read what those libraries really write."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

HERE = Path(__file__).parent


def write(name, value, **options):
    torch.save(value, HERE / f"torch_{name}.pt", **options)


counting = torch.arange(6.0).view(2, 3)
arrays = {"a": counting.numpy(), "b.c": np.asfortranarray(counting.numpy().astype(">i2"))}
np.savez(HERE / "stored.npz", **arrays)
np.savez_compressed(HERE / "deflated.npz", **arrays)
np.savez(HERE / "objects.npz", a=np.array([{}]))

net = torch.nn.Module()
net.scale = torch.nn.Parameter(torch.tensor([0.5, 1.5]))
net.layer = torch.nn.Linear(3, 2, bias=False)
net.layer.weight.data = counting
net.layer.register_buffer("steps", torch.tensor(7))
save_file(net.state_dict(), HERE / "python.safetensors")
write("state_dict", net.state_dict())
write("protocol5", net.state_dict(), pickle_protocol=5)
write("whole_module", net)
write("legacy", counting, _use_new_zipfile_serialization=False)
write("tensor", counting.t())
write("list", [torch.nn.Parameter(counting), counting[1], counting[0, 2].expand(2), torch.zeros(2, 0)])
write("conjugate", {"conj": torch.tensor([1 + 2j]).conj(), "neg": torch.tensor([1 + 2j]).conj().imag})
write("nested", {"epoch": 3, "big": -(2**40), "loss": 0.25, "done": True, "note": "x", "state": {0: (counting, None)}})
write("sparse", counting.to_sparse())
types = "uint8 int8 int16 int32 int64 float16 float32 float64 complex64 complex128 bool bfloat16".split()
write("types", [counting.to(getattr(torch, name)) for name in types])
