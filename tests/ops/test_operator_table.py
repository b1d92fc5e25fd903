import re
from pathlib import Path

import onnx

DOCUMENT = Path(__file__).parents[2] / "docs/operators.md"


def test_the_docs_have_the_table_that_the_code_gives(tenon):
    assert tenon.text("operators") in DOCUMENT.read_text(), "paste in the output of `tenon operators`"


def test_only_the_image_decoder_and_training_are_missing(tenon):
    rows = re.findall(r"^\| `(.+)` \| (\d+) \| (.+) \|$", tenon.text("operators"), re.MULTILINE)
    have = {(domain, name) for domain, _, names in rows for name in re.findall(r"[A-Z]\w+", names)}
    standard = {(each.domain or "ai.onnx", each.name) for each in onnx.defs.get_all_schemas()}
    missing = {name for domain, name in standard - have if domain != "ai.onnx.preview.training"}
    assert missing == {"ImageDecoder"}
    assert rows[0][:2] == ("ai.onnx", str(onnx.defs.onnx_opset_version()))
