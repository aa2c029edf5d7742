"""Compares the paired text: each element's words and style, and each block's lines."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

import numpy as np

from dsh_patcher.match import tolerances
from dsh_patcher.match.geometry import Rect, union
from dsh_patcher.match.ink import Ink, between_letters, read_ink, resemblance
from dsh_patcher.match.layout import Element, Font, Piece
from dsh_patcher.match.ocr import Line
from dsh_patcher.match.pairing import PageText, Pair, join_lines, plain
from dsh_patcher.match.pictures import LUMA, Array, Picture, as_hex, blended, find_same
from dsh_patcher.match.things import Difference, Thing, px
from dsh_patcher.match.typography import SAME_TYPEFACE, Fit, Typesetter, fit_font, in_gamut, true_words

_LETTERS_TO_JUDGE_TYPEFACE = 8
_NEARLY_WHITE = 246  # levels; in a JPEG, any hue of text this bright is an artefact of clipping
_DOUBT = 0.03  # a resemblance this near to the limit decides nothing
_MOST_SECOND_LOOKS = 6  # more texts than this that fit badly are surely in another typeface


@dataclass
class Words:
    """One element's words on one line of the design."""

    parts: list[Piece]  # where the page has them
    text: str
    ink: Ink
    page_ink: Ink  # of the first part
    size: float = 0
    baseline: Rect = Rect(0, 0, 0, 0)  # noqa: RUF009

    @property
    def page_colour(self) -> Array:
        return blended(self.parts[0].element.colour, self.page_ink.background)

    def fit(self, font: Font, typesetter: Typesetter, other_typeface: bool = False) -> Fit | None:
        return fit_font(self.text, self.ink, font, self.page_colour, typesetter, other_typeface)

    @property
    def is_drawn_alike(self) -> bool:
        is_same = [part.text for part in self.parts] == [self.text] and self.page_ink.misfit(self.ink) < 1
        return is_same and median(resemblance(self.page_ink, self.ink)) > SAME_TYPEFACE


@dataclass
class Texts:
    blocks: list[Thing]
    styles: list[Difference]
    other_typeface: list[Element]  # those that the design sets in another
    words: list[Words]


def compare_texts(pairs: list[Pair], text: PageText, page: Picture, design: Picture, typesetter: Typesetter) -> Texts:
    runs: dict[Element, list[Words]] = defaultdict(list)
    for pair in sorted(pairs, key=lambda pair: pair.span.start):
        parts, written = text.parts(pair.span), text.words(pair.span)
        if (page_ink := read_ink(page, parts[0].rect)) and (ink := ink_of(pair.line, parts[0], page, design)):
            if plain(pair.line.text) != plain(written):
                written = true_words(pair.line.text, written, ink, parts[0].element.font, typesetter)
            runs[parts[0].element].append(Words(parts, written, ink, page_ink))

    samples = {element: max(run, key=lambda words: len(words.text)) for element, run in runs.items()}
    unlike = [element for element, run in runs.items() if not all(words.is_drawn_alike for words in run)]
    fits = {element: samples[element].fit(element.font, typesetter) for element in unlike}
    doubtful = [element for element, fit in fits.items() if fit and fit.resemblance < SAME_TYPEFACE]
    if len(doubtful) <= _MOST_SECOND_LOOKS:
        fits |= {element: _second_look(runs[element], fits[element], typesetter) for element in doubtful}
    others = _in_other_typeface(samples, fits, typesetter)
    fits |= {element: samples[element].fit(element.font, typesetter, other_typeface=True) for element in others}

    styles = []
    blocks: dict[Element, list[Words]] = defaultdict(list)
    for element, run in runs.items():
        fit = fits.get(element)
        for words in run:
            _place(words, fit, typesetter)
            blocks[words.parts[0].block].append(words)
        written = text.words_of(element)
        rects = union(part.rect for words in run for part in words.parts), union(words.ink.rect for words in run)
        styles.append(style := Difference(element, *rects, text=written))
        read = join_lines([words.text for words in run])
        if plain(read).strip("'\"") != plain(written).strip("'\""):  # OCR misses a lone quotation mark
            style.note("text", written, read)
        if fit and any(map(str.isalnum, written)):
            _note_style(style, element, fit, samples[element], design, element in others)
    things = [_compare_block(element, run) for element, run in blocks.items()]
    return Texts(things, styles, others, [words for run in runs.values() for words in run])


def ink_of(line: Line, piece: Piece, page: Picture, design: Picture) -> Ink | None:
    """If the design has the page's words as they are, it is read in the same box, so that any error cancels."""
    rect = Rect(*map(round, piece.rect.times(design.scale)))  # in the pictures' own pixels
    read = line.rect.times(design.scale)
    if abs(rect.width - read.width) < 2 * rect.height and len(plain(line.text)) - len(plain(piece.text)) < 2:
        core = rect._replace(top=rect.top + rect.height // 6, bottom=rect.bottom - rect.height // 6)
        expected = core.moved(*np.subtract(read.centre, rect.centre))
        if found := find_same(page.pixels, core, design.pixels, expected, rect.height):
            return read_ink(design, rect.moved(found.left - core.left, found.top - core.top).times(1 / design.scale))
    return read_ink(design, between_letters(design, line.rect))


def _in_other_typeface(
    samples: dict[Element, Words], fits: dict[Element, Fit | None], typesetter: Typesetter
) -> list[Element]:
    """A short text cannot show its typeface, so it goes with the most of its family."""
    scores = {element: fit.resemblance if (fit := fits.get(element)) else 1 for element in samples}
    families: dict[str, list[float]] = defaultdict(list)
    for element, words in samples.items():
        families[element.font.family] += [scores[element]] * len(words.text)
    usual = {family: median(each) - _DOUBT * typesetter.has_failed(family) for family, each in families.items()}
    others = []
    for element in (element for element in fits if fits[element]):
        is_long = len(samples[element].text) >= _LETTERS_TO_JUDGE_TYPEFACE
        if usual[element.font.family] < SAME_TYPEFACE:
            is_other = scores[element] < SAME_TYPEFACE + _DOUBT
        else:
            is_other = is_long and scores[element] < SAME_TYPEFACE - _DOUBT
        if is_other:
            others.append(element)
    return others


def _second_look(run: list[Words], first: Fit | None, typesetter: Typesetter) -> Fit | None:
    """A few words that look like another typeface may be in italics, or one line of them may lie on a picture."""
    font = run[0].parts[0].element.font
    slanted = replace(font, slant="italic" if font.slant == "normal" else "normal")
    tries = [words.fit(each, typesetter) for words in run[:3] for each in (font, slanted)]
    fits = filter(None, [first, *tries])
    return max(fits, key=lambda fit: fit.resemblance - _DOUBT * (fit.font.slant != font.slant), default=None)


def _place(words: Words, fit: Fit | None, typesetter: Typesetter) -> None:
    part = words.parts[0]
    words.size = fit.font.size if fit else part.element.font.size
    if fit and (specimen := typesetter.draw(words.text, fit.font)):
        x, y = specimen.origin_at(words.ink)
        words.baseline = Rect(x, y, x + specimen.advance, y)
    else:
        move = np.subtract(words.ink.centre, words.page_ink.centre).tolist()
        words.baseline = part.baseline.moved(*move)


def _note_style(style: Difference, element: Element, fit: Fit, words: Words, design: Picture, is_other: bool) -> None:
    ours, theirs = element.font, fit.font
    allowed = ours.size * tolerances.OTHER_TYPEFACE_SIZE if is_other else tolerances.FONT_SIZE
    if abs(theirs.size - ours.size) > allowed:
        style.note("font-size", px(ours.size, 0.1), px(theirs.size, 0.1))
    if abs(theirs.weight - ours.weight) > is_other * tolerances.OTHER_TYPEFACE_WEIGHT:
        style.note("font-weight", ours.weight, theirs.weight)
    if theirs.slant != ours.slant:
        style.note("font-style", ours.slant, theirs.slant)
    if abs(theirs.spacing - ours.spacing) > tolerances.LETTER_SPACING and not is_other:
        style.note("letter-spacing", px(ours.spacing, 0.01), px(theirs.spacing, 0.05))
    # What a JPEG does to the hue of the page's words, it does to the design's.
    brightness = (words.page_colour - words.page_ink.background) @ LUMA / (words.page_ink.contrast @ LUMA or 1)
    as_measured = in_gamut(words.page_ink.background + words.page_ink.contrast * brightness)
    colours = [fit.colour, (fit.colour + fit.unblurred) / 2, fit.unblurred] if design.jpeg else [fit.colour]
    gap = min(design.stroke_gap(colour, each) for colour in colours for each in (words.page_colour, as_measured))
    if element.colour[3] and gap > tolerances.TEXT_COLOUR:
        colour = colours[len(colours) // 2]
        is_white = design.jpeg and colour @ LUMA > _NEARLY_WHITE
        style.note("color", as_hex(words.page_colour), as_hex(np.full(3, colour @ LUMA) if is_white else colour))
    decorations = ["underline" if ink.is_underlined else "none" for ink in (words.page_ink, words.ink)]
    if decorations[0] != decorations[1]:
        style.note("text-decoration", *decorations)
    rough = {"font-size": is_other, "font-weight": is_other or not fit.has_weight, "color": is_other or design.jpeg}
    style.approximate = {name for name, is_rough in rough.items() if is_rough}


def _rows(baselines: list[tuple[Rect, str]], size: float) -> list[tuple[Rect, str]]:
    """Joins the words that share a baseline."""
    rows: list[list[tuple[Rect, str]]] = []
    for each in sorted(baselines, key=lambda each: each[0].top):
        if not rows or each[0].top - rows[-1][0][0].top > size / 2:
            rows.append([])
        rows[-1].append(each)
    joined = []
    for row in map(sorted, rows):
        y = max(row, key=lambda each: len(each[1]))[0].top
        joined.append((Rect(row[0][0].left, y, row[-1][0].right, y), join_lines([text for _, text in row])))
    return joined


def _compare_block(block: Element, run: list[Words]) -> Thing:
    """Its rectangle is that of its line boxes, so that the gaps around it are those of the CSS."""
    main = max(run, key=lambda words: len(words.text))
    element = main.parts[0].element
    growth = main.size / element.font.size
    parts = [part for words in run for part in words.parts]
    ours = _rows([(part.baseline, part.text) for part in parts], element.font.size)
    theirs = _rows([(words.baseline, words.text) for words in run], main.size)

    our_height = element.line_height if len(ours) == 1 else _pitch(ours)
    their_height = our_height * (growth if element.line_height_scales else 1) if len(theirs) == 1 else _pitch(theirs)
    has_other_height = abs(their_height - our_height) * min(3, len(theirs) - 1) > tolerances.LINE_HEIGHT
    if len(theirs) > 1 and not has_other_height:
        their_height = our_height
    page = _line_boxes(ours, our_height, element.ascent, element.descent)
    design = _line_boxes(theirs, their_height, round(element.ascent * growth), round(element.descent * growth))
    difference = Difference(block, page, design)
    difference.text = join_lines([text for _, text in ours])
    if has_other_height:
        difference.note("line-height", px(our_height, 0.1), px(their_height, 0.5))
    our_lines, their_lines = ([text for _, text in rows] for rows in (ours, theirs))
    has_same_words = plain("".join(our_lines)).lower() == plain("".join(their_lines)).lower()
    if has_same_words and [len(plain(line)) for line in our_lines] != [len(plain(line)) for line in their_lines]:
        difference.note("lines", our_lines, their_lines)
        difference.note("longest-line", px(page.width), px(design.width))
    align = _alignment([rect for rect, _ in theirs])
    if align not in (None, block.align, _alignment([rect for rect, _ in ours])):
        difference.note("text-align", block.align, align)
    page_ink = union([words.page_ink.rect for words in run] + [part.rect for words in run for part in words.parts[1:]])
    return Thing("text", difference, page_ink, union(words.ink.rect for words in run), parts[0].order)


def _pitch(rows: list[tuple[Rect, str]]) -> float:
    """The distance between baselines, but for those across a gap between paragraphs."""
    steps = [lower[0].top - upper[0].top for upper, lower in pairwise(rows)]
    return float(np.mean([step for step in steps if step < min(steps) + 3]))


def _line_boxes(rows: list[tuple[Rect, str]], line_height: float, ascent: float, descent: float) -> Rect:
    above = ascent + (line_height - ascent - descent) // 2  # the browser rounds down
    left, top, right, bottom = union(rect for rect, _ in rows)
    return Rect(left, top - above, right, bottom - above + line_height)


def _alignment(rows: list[Rect]) -> str | None:
    """None unless the lines show it."""
    places = {
        "left": [row.left for row in rows],
        "center": [row.centre[0] for row in rows],
        "right": [row.right for row in rows],
    }
    aligned = [name for name, each in places.items() if max(each) - min(each) < 3]
    return aligned[0] if len(aligned) == 1 and np.ptp([row.width for row in rows]) > 12 else None
