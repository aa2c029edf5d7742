"""Finds each line of the design in the page's text, whatever its size, place or wrapping."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from dsh_patcher.match.geometry import Rect, carried, union
from dsh_patcher.match.layout import Element, Piece
from dsh_patcher.match.ocr import Line

_LOOKALIKES = str.maketrans("\u2018\u2019`\u201c\u201d\u2013\u2014\u2212\u2022\u3002", "'''\"\"---\u00b7.")
_TAKEN = "\0"
_SHORTEST_FUZZY, _LEAST_SIMILARITY = 6, 75  # characters, and per cent
_COLUMN_GAP = 1.6  # line heights between two characters, beyond which OCR has joined two texts


@dataclass
class Pair:
    """Words of the design, and the characters of one element that they stand for."""

    line: Line
    span: range  # in the page's text


def plain(text: str) -> str:
    """Without spaces, and with one form of each mark that OCR cannot tell from another. The count of letters stays."""
    return "".join(unicodedata.normalize("NFKC", letter)[0] for letter in "".join(text.split())).translate(_LOOKALIKES)


def _key(text: str) -> str:
    return "".join(letter.lower()[0] for letter in plain(text))


def part_of(line: Line, start: int, end: int) -> Line:
    """The part of a line between two of its letters, not counting spaces."""
    letters = [at for at, letter in enumerate(line.text) if not letter.isspace()]
    first, last = letters[start], letters[end - 1]
    left, top, right, bottom = line.rect
    reach = 0.6 * line.rect.height  # from a letter's centre; anything further out is an icon
    if start > 0:
        left = (line.centres[letters[start - 1]] + line.centres[first]) / 2
    if end < len(letters):
        right = (line.centres[last] + line.centres[letters[end]]) / 2
    rect = Rect(max(left, line.centres[first] - reach), top, min(right, line.centres[last] + reach), bottom)
    return Line(line.text[first : last + 1], rect, line.centres[first : last + 1])


class PageText:
    """The page's characters as one string, with the way back to each."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces
        self.places = [(piece, at) for piece in pieces for at, letter in enumerate(piece.text) if not letter.isspace()]
        self.free = "".join(_key(piece.text) for piece in pieces)  # those that are paired become _TAKEN

    def parts(self, span: range) -> list[Piece]:
        """A span, as a piece for each line that it is on."""
        parts = []
        for piece, group in groupby((self.places[at] for at in span), key=lambda place: place[0]):
            first, *others = (at for _, at in group)
            end = (others or [first])[-1] + 1
            parts.append(replace(piece, text=piece.text[first:end], edges=piece.edges[first : end + 1]))
        return parts

    def words(self, span: range) -> str:
        return join_lines([part.text for part in self.parts(span)])

    def words_of(self, element: Element) -> str:
        return join_lines([piece.text for piece in self.pieces if piece.element is element])

    def rect(self, span: range) -> Rect:
        return self.parts(span)[0].rect

    def is_boundary(self, at: int) -> bool:
        """Whether a word can start at this character."""
        if at in (0, len(self.places)):
            return True
        (piece, before), (other, after) = self.places[at - 1], self.places[at]
        pair = piece.text[before] + other.text[after]
        return piece is not other or after > before + 1 or (any(map(_is_wide, pair)) and pair[1].isalnum())

    def take(self, span: range) -> None:
        self.free = self.free[: span.start] + _TAKEN * len(span) + self.free[span.stop :]

    def free_spans(self) -> list[range]:
        """What is not paired, cut where a line ends."""
        free = (at for at, letter in enumerate(self.free) if letter != _TAKEN)
        runs = groupby(enumerate(free), key=lambda each: (each[1] - each[0], self.places[each[1]][0]))
        return [range(run[0][1], run[-1][1] + 1) for run in (list(group) for _, group in runs)]


def _is_wide(letter: str) -> bool:
    return unicodedata.east_asian_width(letter) in "WF"


def join_lines(lines: list[str]) -> str:
    """Chinese and Japanese wrap without a space."""
    text = ""
    for line in lines:
        text += line if not text or _is_wide(text[-1]) or _is_wide(line[0]) else f" {line}"
    return text


def pair_lines(lines: list[Line], text: PageText, exactly: bool = False) -> tuple[list[Pair], list[Line]]:
    """The pairs, and what is left of the design's lines. The surest are paired first, and then guide the rest."""
    pairing = _Pairing(text, [part for line in lines for part in _columns(line)])
    pairing.pair_unique()
    pairing.pair_repeated()
    if not exactly:
        pairing.pair_similar()
        pairing.pair_repeated()  # the parts of lines that were left over
        pairing.pair_by_place()
    return pairing.pairs, pairing.left


def _columns(line: Line) -> list[Line]:
    centres = [centre for centre, letter in zip(line.centres, line.text, strict=True) if not letter.isspace()]
    cuts = [at for at in range(1, len(centres)) if centres[at] - centres[at - 1] > _COLUMN_GAP * line.rect.height]
    return [part_of(line, start, end) for start, end in zip([0, *cuts], [*cuts, len(centres)], strict=True)]


class _Pairing:
    def __init__(self, text: PageText, lines: list[Line]) -> None:
        self.text, self.left = text, lines
        self.pairs: list[Pair] = []
        self.moves: list[tuple[Rect, Rect]] = []  # from the design to the page

    def pair_unique(self) -> None:
        counts = Counter(_key(line.text) for line in self.left)
        for line in sorted(self.left, key=lambda line: -len(line.text)):
            spans = self._occurrences(line)
            if len(spans) == 1 and len(spans[0]) > 2 and counts[_key(line.text)] == 1:
                self._pair(line, spans[0])

    def pair_repeated(self) -> None:
        """Each takes the place nearest to where its neighbours moved, unless a twin of it is nearer to that."""
        for line in sorted(self.left, key=lambda line: (len(line.text) < 12, line.rect.top)):
            expected = carried(line.rect, self.moves)
            if not (spans := self._occurrences(line)):
                continue
            span = min(spans, key=lambda span: _apart(expected, self.text.rect(span)))
            place = self.text.rect(span)
            twins = [other for other in self.left if other.text == line.text]
            if len(twins) > len(spans):
                line = min(twins, key=lambda twin: _apart(carried(twin.rect, self.moves), place))
            is_near = len(span) > 2 or expected.distance(place) < 4 * place.height
            if is_near and any(line is twin for twin in twins):
                self._pair(line, span)

    def pair_similar(self) -> None:
        """For a misread or changed word. Of places that are as similar, the nearest is taken."""
        for line in sorted(self.left, key=lambda line: -len(line.text)):
            key, expected = _key(line.text), carried(line.rect, self.moves)
            found = []
            for free in re.finditer(f"[^{_TAKEN}]{{{_SHORTEST_FUZZY},}}", self.text.free):
                if len(key) >= _SHORTEST_FUZZY and (
                    fit := fuzz.partial_ratio_alignment(key, free[0], score_cutoff=_LEAST_SIMILARITY)
                ):
                    span = self._whole_words(range(free.start() + fit.dest_start, free.start() + fit.dest_end))
                    nearness = -_apart(expected, self.text.rect(span)) / 50
                    found.append((fuzz.ratio(key, self.text.free[span.start : span.stop]) + nearness, span))
            if found:
                self._pair(line, max(found, key=lambda each: each[0])[1])

    def pair_by_place(self) -> None:
        """Other words in the same place."""
        for line in [*self.left]:
            expected = carried(line.rect, self.moves)
            free = [(span, self.text.rect(span)) for span in self.text.free_spans()]
            near = [(span, rect) for span, rect in free if expected.grown(rect.height / 3).cut_to(rect).area]
            alike = [(span, rect) for span, rect in near if 0.5 < rect.height / expected.height < 2]
            if alike and any(letter.isalnum() for letter in line.text):
                self._pair(line, max(alike, key=lambda each: expected.likeness(each[1]))[0])

    def _occurrences(self, line: Line) -> list[range]:
        key = _key(line.text)
        spans = [range(*found.span()) for found in re.finditer(re.escape(key), self.text.free)]
        return [span for span in spans if self._whole_words(span) == span]

    def _whole_words(self, span: range) -> range:
        """Grown over a word that it mostly covers, and shrunk off one that it barely does."""
        ends = []
        for end in (span.start, span.stop):
            nearest_first = (end + step * sign for step in range(40) for sign in (1, -1))
            ends.append(next((at for at in nearest_first if self._can_end_at(at)), end))
        whole = range(*ends)
        return whole if whole and _TAKEN not in self.text.free[whole.start : whole.stop] else span

    def _can_end_at(self, at: int) -> bool:
        return 0 <= at <= len(self.text.free) and self.text.is_boundary(at)

    def _pair(self, line: Line, span: range) -> None:
        """Cuts the line where the page's element changes."""
        self.left = [other for other in self.left if other is not line]
        key, page_key = _key(line.text), self.text.free[span.start : span.stop]
        in_line = [0] * (len(span) + 1)  # the line's letter for each of the page's
        for step in Levenshtein.opcodes(page_key, key):
            for at in range(step.src_start, step.src_end):
                in_line[at] = min(step.dest_start + at - step.src_start, step.dest_end)
        start, end = self._without_marks(line, page_key)
        in_line[0], in_line[-1] = start, end
        for _, group in groupby(span, key=lambda at: self.text.places[at][0].element):
            run = list(group)
            first, last = in_line[run[0] - span.start], in_line[run[-1] + 1 - span.start]
            if first < last:
                pair = Pair(part_of(line, first, last), range(run[0], run[-1] + 1))
                self.pairs.append(pair)
                if self.text.places[run[0]][1] == 0:  # words that wrap differently say nothing of a move
                    self.moves.append((pair.line.rect, self.text.rect(pair.span)))
                self.text.take(pair.span)
        self.left += [part_of(line, *ends) for ends in ((0, start), (end, len(key))) if ends[0] < ends[1]]

    def _without_marks(self, line: Line, page_key: str) -> tuple[int, int]:
        """The line's letters but for a bullet, a list's number or an icon that OCR read at either end."""
        words = [_key(word) for word in line.text.split()]
        start, end = 0, sum(map(len, words))
        if len(words) > 1 and len(words[0]) <= 2 and page_key.startswith(words[1]):
            start = len(words[0]) * (not page_key.startswith(words[0]))
        if len(words) > 1 and len(words[-1]) <= 2 and page_key.endswith(words[-2]):
            end -= len(words[-1]) * (not page_key.endswith(words[-1]))
        return (start, end) if start < end else (0, sum(map(len, words)))


def _apart(first: Rect, second: Rect) -> float:
    return union([first, second]).width - first.width + abs(first.centre[1] - second.centre[1])
