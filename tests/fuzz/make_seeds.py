"""Fills a folder for each fuzzer, under the one named, from the test fixtures."""

import sys
import zipfile
from pathlib import Path


def seed(fuzzer, name, data):
    folder = Path(sys.argv[1]) / fuzzer
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(data)


for path in (Path(__file__).parent.parent / "io" / "data").iterdir():
    if path.suffix == ".npy":
        seed("npy", path.name, path.read_bytes())
    elif path.suffix == ".safetensors":
        data = path.read_bytes()
        end = 8 + int.from_bytes(data[:8], "little")
        seed("safetensors", path.name, data[8:end] + b"\n" + data[end:])
    elif zipfile.is_zipfile(path):
        seed("zip", path.name, path.read_bytes())
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if name.endswith("/data.pkl"):
                    seed("pickle", path.name, archive.read(name))
