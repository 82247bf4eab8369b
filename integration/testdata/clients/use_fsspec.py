"""Goes through fsspec's file operations below /user/alice. Arguments: port and token."""

import random
import sys

import fsspec

fs = fsspec.filesystem("webhdfs", host="127.0.0.1", port=int(sys.argv[1]), token=sys.argv[2], tempdir="/user/alice")
home = fs.home_directory()
assert home == "/user/alice", home
data = random.Random(1).randbytes(11 << 20)
with fs.open(f"{home}/fsspec/a b+é", "wb") as file:
    for at in range(0, len(data), 1 << 20):
        file.write(data[at:at + (1 << 20)])
fs.mv(f"{home}/fsspec/a b+é", f"{home}/fsspec/moved")
assert fs.cat(f"{home}/fsspec/moved") == data
with fs.open(f"{home}/fsspec/moved") as file:
    file.seek(5_000_000)
    assert file.read(100) == data[5_000_000:5_000_100]
fs.pipe(f"{home}/fsspec/small", b"from fsspec\n")
fs.chmod(f"{home}/fsspec/small", "600")
assert fs.glob(f"{home}/fsspec/*") == [f"{home}/fsspec/moved", f"{home}/fsspec/small"]
assert fs.content_summary(f"{home}/fsspec")["fileCount"] == 2
assert fs.ukey(f"{home}/fsspec/moved")["length"] == 28
fs.rm(f"{home}/fsspec/moved")
assert not fs.exists(f"{home}/fsspec/moved")
try:
    fs.pipe("/elsewhere", b"x")
except PermissionError:
    print("refused")
