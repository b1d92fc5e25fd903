"""Writes the fixture that the README's snippet is compared with.

Run it by hand in an environment that has sentence-transformers. Each line of the fixture has a sentence,
its token ids and its vector, separated by tabs.
"""

import importlib
from pathlib import Path

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FIXTURE = Path(__file__).parent.parent / "resources/dev/tenon/sentence-vectors.tsv"
SENTENCES = [
    "A tenon is cut to fit a mortise.",
    "Hi",
    "The ferry was cancelled, so we drove the long way around the bay and arrived well after midnight.",
    "Zoë ordered crème brûlée in 東京 🦊",
]


def main() -> None:
    # By name, so that type checking doesn't need the package and PyTorch installed.
    library = importlib.import_module("sentence_transformers")
    model = library.SentenceTransformer(MODEL, device="cpu")
    lines = [f"# {MODEL} by sentence-transformers {library.__version__}; see {Path(__file__).name}"]
    for sentence, vector in zip(SENTENCES, model.encode(SENTENCES), strict=True):
        ids = " ".join(str(token) for token in model.tokenizer(sentence)["input_ids"])
        values = " ".join(f"{value:.7f}" for value in vector)
        lines.append(f"{sentence}\t{ids}\t{values}")
    FIXTURE.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
