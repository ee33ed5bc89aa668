from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("A.cpy").write_text(
        "01 ACCOUNT. 05 ACCT-ID PIC 9(7). 05 OPENED PIC 9(8). 05 BALANCE PIC S9V99 COMP-3."
    )
    Path("A.dat").write_bytes(
        "000000120240229".encode("cp037")
        + b"\x12\x5d"
        + "000000200000000".encode("cp037")
        + b"\x00\x1c"
    )
