import os
import re
import subprocess
from pathlib import Path


def test_the_shared_library_exports_only_the_api():
    library = Path(os.environ["TENON_CLI"]).parent.parent / "lib/libtenon.so"
    command = ["nm", "--dynamic", "--defined-only", "--demangle", "--format=just-symbols", library]
    symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert "tenon::Scope::close()" in symbols
    is_api = re.compile(r"((typeinfo|typeinfo name|vtable) for )?tenon::(?!core::|detail::)")
    assert [symbol for symbol in symbols if not is_api.match(symbol)] == []
