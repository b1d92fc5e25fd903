import pytest

from check_layers import violations


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"src/ops/a/a.cpp": '#include "kernels/k.h"', "src/kernels/k.h": ""}, []),
        ({"src/kernels/k.cpp": "#include <hwy/highway.h>"}, []),
        ({"src/base/a.h": '#include "ops/b.h"', "src/ops/b.h": ""}, ["src/base may not include src/ops/b.h"]),
        ({"src/base/a.h": '#include "../ops/b.h"', "src/ops/b.h": ""}, ["src/base may not include"]),
        ({"src/cli/a.cpp": '#include "api/b.h"', "src/api/b.h": ""}, ["src/cli may not include"]),
        ({"include/tenon/a.h": '#include "base/b.h"', "src/base/b.h": ""}, ["include/tenon may not include"]),
        (
            {"src/ops/a.cpp": '#include "kernels/k.h"', "src/kernels/k.h": "#include <immintrin.h>"},
            ["immintrin"],
        ),
        ({"src/other/a.cpp": ""}, ["not in the table"]),
    ],
)
def test_finds_includes_that_go_the_wrong_way(tmp_path, files, expected):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    for violation, text in zip(violations(tmp_path), expected, strict=True):
        assert text in violation
