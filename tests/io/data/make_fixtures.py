"""Writes the .npy files in this folder, so that the tests read what NumPy really writes."""

from pathlib import Path

import numpy as np


def write(name, array, version=None):
    with open(Path(__file__).parent / f"{name}.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)


counting = np.arange(6).reshape(2, 3)
for code in "b1 u1 i1 i2 i4 i8 f2 f4 f8 c8 c16 u8".split():
    write(code, counting.astype(code))
for version in (2, 3):
    write(f"version{version}", counting.astype("f4"), (version, 0))
write("u2", np.array([1, 2**16 - 2], "u2"))
write("big_u4", np.array([1, 2**32 - 2], ">u4"))
write("big_f8", counting.astype(">f8"))
write("big_c8", np.array([1 + 2j, 3 - 4j], ">c8"))
write("fortran", np.asfortranarray(np.arange(24, dtype="i2").reshape(2, 3, 4)))
write("zero_dim", np.array(2.5))
write("vector", np.arange(3))
write("empty", np.zeros((2, 0, 3), "f4"))
write("structured", np.zeros(1, [("a", "f4")]))
