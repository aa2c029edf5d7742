"""The text that found no partner: what OCR missed, what only the page has, and what only the design has."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dsh_patcher.match import tolerances
from dsh_patcher.match.geometry import carried, union
from dsh_patcher.match.ink import Ink, between_letters, read_ink
from dsh_patcher.match.layout import Element, Font, Layout, Piece
from dsh_patcher.match.ocr import Line
from dsh_patcher.match.pairing import PageText, Pair, join_lines
from dsh_patcher.match.pictures import Picture, as_hex, find_same, levels
from dsh_patcher.match.texts import Words
from dsh_patcher.match.things import Difference, Thing, in_design, in_page, place_of, px
from dsh_patcher.match.typography import SAME_TYPEFACE, Fit, Typesetter, fit_font

_REACH = 24  # px from where its neighbours suggest, within which the same pixels are the same text
_ONE_PARAGRAPH = {"px aside": 4, "share of size": 0.12, "weight": 250, "levels": 40}  # by which its lines may differ


class _Row(NamedTuple):
    text: str
    ink: Ink
    fit: Fit
    baseline: float


def unread_words(text: PageText, pairs: list[Pair], page: Picture, design: Picture) -> list[Pair]:
    """The page's words that OCR missed, such as a lone digit, but whose pixels the design has."""
    moves = [(text.rect(pair.span), pair.line.rect) for pair in pairs]
    found = []
    for span in text.free_spans():
        ink = read_ink(page, rect := text.rect(span))
        if ink and (same := find_same(page.at_1x, ink.rect, design.at_1x, carried(ink.rect, moves), _REACH)):
            line = Line(text.words(span), rect.moved(same.left - ink.rect.left, same.top - ink.rect.top), [])
            found.append(Pair(line, span))
            text.take(span)
    return found


def words_only_in_page(text: PageText, paired: list[Words], things: list[Thing]) -> list[Difference]:
    """By element, or by block if none of the block is paired. An element with some paired words has another text."""
    elements, blocks = {words.parts[0].element for words in paired}, {words.parts[0].block for words in paired}
    groups: dict[Element, list[Piece]] = defaultdict(list)
    for part in (part for span in text.free_spans() for part in text.parts(span) if part.element not in elements):
        groups[part.element if part.block in blocks else part.block].append(part)
    found = []
    for element, parts in groups.items():
        words, rect = join_lines([part.text for part in parts]), union(part.rect for part in parts)
        found.append(Difference(element, rect, in_design(rect, things), {"text": words}, kind="missing", text=words))
    return found


def lines_only_in_design(
    lines: list[Line], things: list[Thing], page: Picture, design: Picture
) -> list[tuple[str, Ink]]:
    """A lone mark is more likely an icon, and a list's marker or the text in a picture may be on the page too."""
    pictures = [thing.design for thing in things if thing.role == "picture"]
    found = []
    for line in lines:
        is_text = line.text.isdigit() or sum(letter.isalnum() for letter in line.text) > 1
        ink = read_ink(design, between_letters(design, line.rect)) if is_text else None
        if not ink or any(map(ink.rect.is_in, pictures)):
            continue
        if not find_same(design.at_1x, ink.rect, page.at_1x, in_page(ink.rect, things), _REACH):
            found.append((line.text, ink))
    return found


def describe_lines(
    lines: list[tuple[str, Ink]], layout: Layout, things: list[Thing], typesetter: Typesetter
) -> list[Difference]:
    """As paragraphs. They are measured in one of the page's two main fonts, if that fits."""
    counts = Counter(piece.element.font.family for piece in layout.pieces for _ in piece.text)
    families = [family for family, _ in counts.most_common(2)] or [layout.elements[-1].font.family]
    paragraphs: list[list[_Row]] = []
    for text, ink in sorted(lines, key=lambda line: line[1].rect.top):
        fit = _best_fit(text, ink, families, typesetter)
        if fit and (specimen := typesetter.draw(text, fit.font)):
            row = _Row(text, ink, fit, specimen.origin_at(ink)[1])
            if paragraph := next((each for each in paragraphs if _continues(each[-1], row)), None):
                paragraph.append(row)
            else:
                paragraphs.append([row])
    return [_describe_paragraph(paragraph, things) for paragraph in paragraphs]


def _best_fit(text: str, ink: Ink, families: list[str], typesetter: Typesetter) -> Fit | None:
    """Failing those fonts, a plain one gives a rough size."""
    for family in families:
        fit = fit_font(text, ink, Font(family, 16, 400, "normal", 0), None, typesetter)
        if fit and fit.resemblance >= SAME_TYPEFACE:
            return fit
    fit = fit_font(text, ink, Font("sans-serif", 16, 400, "normal", 0), None, typesetter, other_typeface=True)
    return fit and replace(fit, resemblance=0)


def _continues(above: _Row, below: _Row) -> bool:
    first, second, font = above.ink.rect, below.ink.rect, below.fit.font
    departures = {
        "px aside": min(abs(first.left - second.left), abs(first.centre[0] - second.centre[0])),
        "share of size": abs(above.fit.font.size / font.size - 1),
        "weight": abs(above.fit.font.weight - font.weight),
        "levels": float(levels(above.fit.colour - below.fit.colour)),
    }
    is_alike = all(departures[name] < most for name, most in _ONE_PARAGRAPH.items())
    return is_alike and 0.8 < (below.baseline - above.baseline) / font.size < 2.1


def _describe_paragraph(rows: list[_Row], things: list[Thing]) -> Difference:
    fit = max(rows, key=lambda row: len(row.text)).fit
    texts, rects = [row.text for row in rows], [row.ink.rect.grown(-1) for row in rows]
    is_rough = fit.resemblance < SAME_TYPEFACE
    measures = {"text": join_lines(texts), "font-size": px(fit.font.size, 0.5), "font-weight": fit.font.weight}
    if abs(fit.font.spacing) > tolerances.LETTER_SPACING and not is_rough:
        measures["letter-spacing"] = px(fit.font.spacing, 0.05)
    if len(rows) > 1:
        measures |= {"line-height": px((rows[-1].baseline - rows[0].baseline) / (len(rows) - 1), 0.5), "lines": texts}
        if (
            np.ptp([rect.centre[0] for rect in rects])
            < _ONE_PARAGRAPH["px aside"]
            < np.ptp([rect.left for rect in rects])
        ):
            measures["text-align"] = "center"
    measures |= {"color": as_hex(fit.colour), **place_of(rect := union(rects))}
    rough = {"font-size", "font-weight", "color"} if is_rough else set()
    return Difference(None, in_page(rect, things), rect, design=measures, kind="added", approximate=rough)
