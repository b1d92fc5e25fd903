"""Operators on strings."""

import itertools
from typing import Any

import numpy as np

from casegen.draw import Draw
from casegen.elements import FLOAT32, INT64, STRING, Array
from casegen.family import cases
from casegen.graph import Outputs

PIECES = ("a", "fox", "Fox", "Zoë", "🦊", "x_1", " ", " ", "  ", ",", ", ", "-")


def sentences(d: Draw, shape: list[int]) -> Array:
    texts = [
        "".join(d.pick(*PIECES) for _ in range(d.integer(1, 7))) for _ in range(np.prod(shape, dtype=int))
    ]
    return np.array(texts, STRING).reshape(shape)


@cases("StringConcat", count=16)
def joins(d: Draw) -> Outputs:
    return d.node(*(d.array(shape, STRING) for shape in d.broadcastable()))


@cases("StringSplit")
def splits(d: Draw) -> Outputs:
    return d.node_outputs(
        2,
        sentences(d, d.shape(0, 2, empty=False, large=False)),
        delimiter=d.pick(None, " ", ",", ", "),
        maxsplit=d.pick(None, 1, 2),
    )


@cases("RegexFullMatch", count=24)
def matches(d: Draw) -> Outputs:
    return d.node(
        sentences(d, [60]),
        pattern=d.each(r"\w+", r".*(?i)FOX.*", r"[^,]*|.*,", r"(a|fox|\s)+?", r".{1,4}", r"\p{L}+\b.*"),
    )


@cases("RegexFullMatch", count=1)
def would_backtrack_for_ever(d: Draw) -> Outputs:
    return d.node(np.array(["a" * 100_000 + "!", "a" * 100_000], STRING), pattern="(a|aa)*")


@cases("RegexFullMatch", count=1)
def bad_pattern(d: Draw) -> Outputs:
    d.fails("cannot read the pattern")
    return d.node(np.array(["a"], STRING), pattern="(a")


@cases("StringNormalizer", count=24)
def normalizes(d: Draw) -> Outputs:
    x = d.array(d.pick([6], [1, 9], [1]), STRING)
    d.oracle = "ORT"  # the reference also strips accents, and stop words inside a string
    return d.node(
        d.input(x, x.shape),
        case_change_action=d.pick(None, "LOWER", "UPPER"),
        is_case_sensitive=d.maybe(1),
        stopwords=d.maybe(["fox", "ZOË", "a"]),
        locale="C.UTF-8",
    )


@cases("Tokenizer", domain="com.microsoft", count=48)
def tokenizes(d: Draw) -> Outputs:
    way: dict[str, Any] = d.each(
        {"tokenexp": r"\b\w\w+\b"},
        {"tokenexp": "[a-zë]+|[a-z]+_1"},
        {"separators": [" ", ",|-"]},
        {"separators": [""]},
    )
    shortest = 1 if way == {"separators": [""]} else d.pick(1, 2, 4)
    return d.node(
        sentences(d, d.pick([9], [3, 4])), mark=d.pick(0, 1), mincharnum=shortest, pad_value="#", **way
    )


@cases("Tokenizer", domain="com.microsoft", count=2)
def no_token_at_all(d: Draw) -> Outputs:
    way: dict[str, Any] = d.each({"tokenexp": "[a-z]+"}, {"separators": [" "]})
    return d.node(np.array(["a b", ""], STRING), mark=1, mincharnum=2, pad_value="#", **way)


@cases("TfIdfVectorizer", count=48)
def counts(d: Draw) -> Outputs:
    element = d.pick(STRING, INT64)
    vocabulary = ["a", "fox", "Zoë"] if element == STRING else [-1, 0, 3]
    grams = [
        d.shuffled(list(itertools.product(vocabulary, repeat=length)))[: d.integer(1, 2 * length)]
        for length in (1, 2, 3)
    ]
    pool = [token for same_length in grams for gram in same_length for token in gram]
    total, shortest = sum(map(len, grams)), d.integer(1, 3)
    return d.node(
        d.array([*d.pick([], [3]), d.pick(1, 40)], element, -1, 3),
        mode=d.pick("TF", "IDF", "TFIDF"),
        min_gram_length=shortest,
        max_gram_length=d.integer(shortest, 3),
        max_skip_count=d.integer(0, 3),
        ngram_counts=[0, len(grams[0]), len(grams[0]) + 2 * len(grams[1])],
        ngram_indexes=d.shuffled(range(total)),
        weights=d.maybe(d.array([total], FLOAT32).tolist()),
        **{"pool_strings" if element == STRING else "pool_int64s": pool},
    )
