"""python runner.py PACKAGE...: run the code in this folder, which sets `answer`, as runner.R does for R."""

import sys
import time
from importlib import import_module
from pathlib import Path

import pandas as pd
from clock import least_time, memory

if __name__ == "__main__":
    names = {name: import_module(name) for name in sys.argv[1:]}
    names |= {path.stem: pd.read_csv(path) for path in Path().glob("*.frame")}
    code = compile(Path("code").read_text(), "code", "exec")
    Path("started").touch()
    with memory() as used:
        start = time.process_time()
        exec(code, names)
        first = time.process_time() - start
    Path("started").unlink()
    names["answer"].to_csv("answer", index=False)
    Path("cost").write_text(f"{least_time(lambda: exec(code, names), first)} {used.megabytes}")
