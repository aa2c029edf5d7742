"""Writes the question for the vision model, and parses its answer leniently."""

import random
import re

from dsh_patcher.evaluation.pages import HEIGHT, ITEMS, TRAITS, WIDTH, Form, Item

Value = tuple[float, ...] | str  # a number or a colour is a vector, so that both are scored alike
Readings = dict[Item, tuple[Value, Value]]  # in the design and in the implementation; an unread item is absent

ROW = re.compile(r"^[\s|>#+-]*(?:item\s*)?(\d{1,2})\s*[.):|]+(.*)$", re.IGNORECASE | re.MULTILINE)
NO_READING = re.compile(r"\W*|n/?a|none|null|same|(unknown|unclear|unreadable|not |cannot|can't|unable|reading in).*")
SAME = ("same", "identical", "unchanged")
VERDICTS = (*SAME, "different", "changed", "match", "mismatch", "yes", "no")
COUNTS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def in_asking_order(page: str, run: int) -> list[Item]:
    """Shuffles the items for each run. Otherwise a cache, or a temperature of zero, would make all runs agree."""
    known_fact, *rest = ITEMS[page]
    random.Random(run).shuffle(rest)
    return [known_fact, *rest]


def write_question(items: list[Item]) -> str:
    return (
        f"Image 1 is the design of a web page and image 2 is its implementation. Each is {WIDTH} x {HEIGHT} px. "
        "What is each item below in image 1, and what is it in image 2? Look at each image afresh.\n\n"
        + "\n".join(f"{number}. {item.label}" for number, item in enumerate(items, 1))
        + "\n\nReply with one line per item and nothing else, in this form:\n"
        "item number | reading in image 1 | reading in image 2\n"
        "Give your best estimate as a single value. Write ? for what you cannot see."
    )


def parse_value(item: Item, cell: object) -> Value | None:
    trait = TRAITS[item.trait]
    text = " ".join(str(cell).rpartition(":")[2].casefold().split()).strip("\"'\u201c\u201d\u2018\u2019_. ")
    if NO_READING.fullmatch(text):
        return None
    if trait.form is Form.TEXT:
        return text
    if trait.form is Form.WORD:
        text = re.sub(r"normal|\b400\b", "regular", re.sub(r"\b[6-9]00\b", "bold", text.replace("circular", "circle")))
        named = [word for word in trait.words if word in text]
        return named[0] if len(named) == 1 else None
    if trait.form is Form.NUMBER:
        number = re.search(r"\d{1,4}(\.\d+)?", str(COUNTS.index(text)) if text in COUNTS else text)
        return (float(number[0]),) if number else None
    if code := re.search(r"\b[0-9a-f]{6}\b|(?<=#)[0-9a-f]{3}\b", text):
        return tuple(bytes.fromhex(code[0] if len(code[0]) == 6 else "".join(digit * 2 for digit in code[0])))
    channels = re.search(r"(\d{1,3}), ?(\d{1,3}), ?(\d{1,3})", text)
    return tuple(map(float, channels.groups())) if channels else None


def _is_label(item: Item, cell: str) -> bool:
    return item.element in cell.casefold() or parse_value(item, cell) is None


def parse_answer(answer: str, items: list[Item]) -> Readings:
    """The readings in an answer. There are none if it gets the brand name wrong, since it did not look."""
    readings: Readings = {}
    for number, row in ROW.findall(re.sub(r"[*`]", "", answer)):
        cells = [cell.strip() for cell in re.split(r"\||->|\u2192| vs\.? ", row.strip().strip("|"))]
        if len(cells) < 2 or not 1 <= int(number) <= len(items):
            continue
        item = items[int(number) - 1]
        if len(cells) > 2 and cells[-1].casefold() in VERDICTS and not _is_label(item, cells[-3]):
            cells.pop()
        design = parse_value(item, cells[-2])  # counted from the end, as models like to repeat the label
        built = design if cells[-1].casefold() in SAME else parse_value(item, cells[-1])
        if design is not None and built is not None:
            readings[item] = (design, built)
    brand = str(items[0].design).casefold()
    return readings if all(brand in str(seen) for seen in readings.get(items[0], ("", ""))) else {}
