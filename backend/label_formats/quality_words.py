"""Ratings that are written as words, such as "Good", "4 - Good" or "4 stars"."""

import re

import numpy as np

from .cell_values import NumberColumn, TextColumn, map_distinct, parse_number

# Five-level vocabularies, from worst to best. The first two are the ACR and DCR scales of ITU-T P.910.
VOCABULARIES = (
    ("bad", "poor", "fair", "good", "excellent"),
    ("very annoying", "annoying", "slightly annoying", "perceptible but not annoying", "imperceptible"),
    *(
        (f"very {negative}", negative, middle, "good", best)
        for negative in ("poor", "bad")
        for middle in ("fair", "average", "neutral", "ok", "acceptable")
        for best in ("very good", "excellent")
    ),
)
_ALL_WORDS = {word for vocabulary in VOCABULARIES for word in vocabulary}
_CAPTIONED_NUMBER = re.compile(r"(?P<before>[^\d−-]*?)(?:- )?(?P<number>[−-]?\d+(?:[.,]\d+)?)(?P<after>\D*)")
_CAPTIONS = {*_ALL_WORDS, "star", "stars", "best", "worst", "same", "about the same"}
_CAPTIONS |= {f"{degree}{word}" for degree in ("", "much ", "slightly ") for word in ("better", "worse")}


def _normalize_words(cell: str) -> str:
    return " ".join(re.findall(r"\w+", cell.casefold()))


def _parse_captioned_number(cell: str) -> float:
    match = _CAPTIONED_NUMBER.fullmatch(cell)
    if match and _normalize_words(f"{match['before']} {match['after']}") in _CAPTIONS:
        return parse_number(match["number"])
    return np.nan


def is_quality_word(cell: str) -> bool:
    return _normalize_words(cell) in _ALL_WORDS or not np.isnan(_parse_captioned_number(cell))


def parse_ratings(column: TextColumn) -> NumberColumn:
    """Parse numbers, with or without a caption, and words. A cell that is neither becomes NaN.

    Bare words count from 1 to 5 in the vocabulary that covers most of them, unless the column's numbers are on
    another scale.
    """
    values = map_distinct(column, lambda cell: np.fmax(parse_number(cell), _parse_captioned_number(cell)), float)
    if values.notna().all() or not values.dropna().between(1, 5).all():
        return values
    words = {_normalize_words(cell) for cell in column[values.isna().to_numpy()].unique()}
    vocabulary = max(VOCABULARIES, key=lambda candidate: len(words.intersection(candidate)))
    levels = {word: level for level, word in enumerate(vocabulary, 1)}
    word_values = map_distinct(column, lambda cell: levels.get(_normalize_words(cell), np.nan), float)
    return values.where(values.notna().to_numpy(), word_values.to_numpy())
