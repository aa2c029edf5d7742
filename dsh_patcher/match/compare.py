"""From a drawn page and a read design to their differences. It needs the browser only to draw specimens."""

from dataclasses import dataclass, field, replace

from dsh_patcher.match import leftovers, unpaired
from dsh_patcher.match.finding import Finder
from dsh_patcher.match.geometry import DOWN, Rect
from dsh_patcher.match.ink import read_ink
from dsh_patcher.match.layout import Element, Layout
from dsh_patcher.match.ocr import Line
from dsh_patcher.match.paint import compare_fill
from dsh_patcher.match.pairing import PageText, pair_lines
from dsh_patcher.match.pictures import Picture
from dsh_patcher.match.shapes import Scene
from dsh_patcher.match.spacing import compare_spacing, first_drift
from dsh_patcher.match.texts import Words, compare_texts
from dsh_patcher.match.things import Difference, Thing
from dsh_patcher.match.typography import Typesetter


@dataclass
class Ignored:
    in_page: list[Rect] = field(default_factory=list)
    in_design: list[Rect] = field(default_factory=list)

    def covers(self, difference: Difference) -> bool:
        sides = (difference.page_rect, self.in_page), (difference.design_rect, self.in_design)
        return any(place.share_in(rect.grown(8)) > 0.6 for place, rects in sides for rect in rects)


@dataclass
class Comparison:
    differences: list[Difference]  # from the top down
    other_typeface: list[Element]
    paired_share: float  # of the design's lines


def compare(
    layout: Layout, page: Picture, lines: list[Line], design: Picture, typesetter: Typesetter, ignored: Ignored
) -> Comparison:
    # Text comes first, since it pairs surely, and shows where to look for the rest.
    inks = {piece: read_ink(page, piece.rect) for piece in layout.pieces if piece.rect.cut_to(page.rect).area}
    text = PageText([piece for piece, ink in inks.items() if ink])
    pairs, lines_left = pair_lines(lines, text)
    texts = compare_texts(pairs + unpaired.unread_words(text, pairs, page, design), text, page, design, typesetter)

    ours = Scene(page, [ink for ink in inks.values() if ink])
    theirs = Scene(design, [words.ink for words in texts.words])
    finder = Finder(ours, theirs, [*texts.blocks])
    finder.find_all(layout.elements)
    things = finder.things

    root = Difference(layout.elements[0], page.rect, design.rect)
    if theirs.has_flat_background:  # a gradient or a picture is among the shapes
        compare_fill(root, layout.elements[:5], ours.background, theirs.background, theirs)
    compare_spacing(things, Thing("box", root, page.rect, design.rect))
    differences = _by_element([root, *texts.styles, *(thing.difference for thing in things)])

    if extra := unpaired.lines_only_in_design(lines_left, things, page, design):
        theirs = Scene(design, theirs.texts + [ink for _, ink in extra])
    differences += unpaired.describe_lines(extra, layout, things, typesetter)
    differences += unpaired.words_only_in_page(text, texts.words, things)
    differences += finder.missing + leftovers.compare_shapes(ours, theirs, things, finder.missing, layout.elements)

    differences = [each for each in differences if not ignored.covers(each)]
    if not differences and not texts.other_typeface:
        differences = first_drift([thing for thing in things if not ignored.covers(thing.difference)])
    if "background-color" not in root.design:
        listed = [each for each in differences if each is not root]
        skipped = ignored.in_page + ignored.in_design
        differences += leftovers.stray_pixels(ours, theirs, listed, things, skipped, layout.elements)

    for each in differences:
        if each.kind == "added" and texts.words:
            each.near = _near(each.design_rect, texts.words)
    differences.sort(key=lambda each: (round(each.design_rect.top / 8), each.design_rect.left, -each.design_rect.area))
    other_typeface = [each for each in texts.other_typeface if not any(map(each.rect.is_in, ignored.in_page))]
    return Comparison(differences, other_typeface, 1 - len(lines_left) / (len(lines) or 1))


def _by_element(differences: list[Difference]) -> list[Difference]:
    """An element's text, lines and box are one entry, at the largest of their rectangles."""
    merged: dict[Element | None, Difference] = {}
    for each in differences:
        if first := merged.get(each.element):
            larger = max(first, each, key=lambda one: one.page_rect.area)
            each = replace(larger, page=first.page | each.page, design=first.design | each.design)
            each.text, each.approximate = first.text, first.approximate | each.approximate
        merged[each.element] = each
    return [each for each in merged.values() if each.design]


def _near(rect: Rect, paired: list[Words]) -> dict[str, str]:
    words = min(paired, key=lambda words: rect.distance(words.ink.rect))
    if words.ink.rect.is_in(rect):
        side = "around"
    elif rect.overlaps_on(DOWN, words.ink.rect):
        side = "left of" if rect.left < words.ink.rect.left else "right of"
    else:
        side = "above" if rect.top < words.ink.rect.top else "below"
    return {"side": side, "text": words.text}
