"""What lies behind other differences: something that did not load, another typeface, or a page that is too wide."""

from collections import defaultdict

from dsh_patcher.match.compare import Comparison
from dsh_patcher.match.drawing import Drawing, Specimens
from dsh_patcher.match.geometry import Rect, union
from dsh_patcher.match.layout import Element, Layout
from dsh_patcher.match.things import Difference, px

_NEEDED = ("stylesheet", "image")  # kinds of resource; a font is judged by the text that it draws


def causes_of(comparison: Comparison, layout: Layout, drawing: Drawing, whole: Rect) -> list[Difference]:
    """What failed to load is no cause if the page looks right without it."""
    tab, causes = drawing.tab, []
    families: dict[str, list[Element]] = defaultdict(list)
    for element in comparison.other_typeface:
        families[element.font.family].append(element)
    for family, elements in families.items():
        first = family.split(",")[0]
        name, rect = first.strip("\"'"), union(element.rect for element in elements)
        is_absent = Specimens(drawing).has_failed(family)
        is_web_font = not is_absent and tab.call("weightsOf", first)
        page = {"font-family": name if is_web_font else tab.typeface_of(elements[0].index)}
        causes.append(Difference(elements[0], rect, rect, page, {"font-family": name if is_absent else None}, "font"))
        causes[-1].alike = [Difference(element, element.rect, element.rect) for element in elements[1:]]
    if causes or comparison.differences:
        failed = [address for address, kind in tab.not_loaded.items() if kind in _NEEDED and "favicon" not in address]
        if failed:
            causes.insert(0, Difference(None, whole, whole, {"addresses": failed[:20]}, kind="notLoaded"))
    if not drawing.element and layout.width > tab.width + 1:
        beyond = [each for each in layout.elements if each.rect.right > tab.width + 1 and each.rect.area]
        widest = max(beyond, key=lambda element: element.rect.right, default=layout.elements[0])
        causes.append(
            Difference(widest, widest.rect, whole, {"width": px(layout.width)}, {"width": tab.width}, "overflow")
        )
    return causes
