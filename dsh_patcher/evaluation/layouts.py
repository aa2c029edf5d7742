"""The four pages, laid out on a canvas."""

from collections.abc import Collection

from dsh_patcher.evaluation.canvas import INK, LINE, MUTED, Canvas
from dsh_patcher.evaluation.pages import HEIGHT, WIDTH, Item


def draw(page: str, defects: Collection[Item] = ()) -> Canvas:
    canvas = Canvas(page, defects)
    {"landing": _landing, "dashboard": _dashboard, "list": _list, "form": _form}[page](canvas)
    return canvas


def _brand(canvas: Canvas, x: int, accent: str, ink: str) -> None:
    canvas.icon(x + 14, 36, 14, "logo at the top left", fill=accent)
    canvas.text(x + 38, 36, "brand name at the top left", size=22, weight="bold", ink=ink)


def _top_bar(canvas: Canvas, accent: str, *links: str) -> None:
    canvas.box(-1, -1, WIDTH + 2, height=73, border=LINE)
    _brand(canvas, 64, accent, INK)
    for index, link in enumerate(reversed(links)):
        canvas.text(1136 - 110 * index, 36, anchor="rm", text=link, ink=MUTED)


def _landing(canvas: Canvas) -> None:
    _top_bar(canvas, "#2563eb", "Product", "Pricing", "Stories", "Sign in")
    canvas.text(600, 200, "headline", "mm", text="Plan every trip in one place")
    canvas.text(600, 272, "line under the headline", "mm", ink=MUTED)
    canvas.button(500, 324, 200, "button under the headline", text="Start planning")
    features = {
        "Shared plans": "Everyone sees the same schedule.",
        "Offline maps": "Find your way without a signal.",
        "Fair budgets": "Split each bill as you travel.",
    }
    gap = canvas.traits["three feature cards"]["gap"]
    width = (1072 - 2 * gap) / 3
    for index, (title, line) in enumerate(features.items()):
        x = 64 + index * (width + gap)
        canvas.box(x, 460, width, "three feature cards", height=190, radius=12, border=LINE)
        canvas.icon(x + 50, 512, 22, "feature card icons")
        canvas.text(x + 28, 572, text=title, size=21, weight="bold")
        canvas.text(x + 28, 608, text=line, ink=MUTED)
    canvas.text(600, 705, anchor="mm", text="Privacy      Terms      Contact", size=14, ink=MUTED)


def _dashboard(canvas: Canvas) -> None:
    canvas.box(0, 0, 220, "sidebar", height=HEIGHT)
    _brand(canvas, 24, "#38bdf8", "white")
    for index, link in enumerate(("Overview", "Orders", "Customers", "Reports", "Settings")):
        canvas.text(28, 112 + 46 * index, text=link, ink="#b6c2d4" if index else "white")
    canvas.text(260, 56, "page title", text="Overview")
    gap = canvas.traits["four summary cards"]["gap"]
    width = (900 - 3 * gap) / 4
    for index, (title, figure) in enumerate(
        {"Revenue": "", "Orders": "1,386", "Buyers": "947", "Returns": "2%"}.items()
    ):
        x = 260 + index * (width + gap)
        canvas.box(x, 104, width, "four summary cards", border=LINE)
        canvas.text(x + 22, 138, text=title, size=15, ink=MUTED)
        canvas.text(x + 22, 182, "" if index else "figure in the first summary card", text=figure, size=30)
    canvas.box(260, 252, 900, height=458, radius=10, border=LINE)
    canvas.text(288, 292, "chart title", size=20, weight="bold")
    for step in range(5):
        canvas.box(330, 660 - 80 * step, 800, height=1, fill=LINE)
        canvas.text(318, 660 - 80 * step, anchor="rm", text=f"{2 * step}k", size=13, ink=MUTED)
    bars = {"Jan": 130, "Feb": 170, "Mar": 150, "Apr": 210, "May": 190, "Jun": 250, "Jul": 230, "Aug": 285, "Sep": 310}
    count = canvas.traits["chart bars"]["count"]
    for index, (month, height) in enumerate(list(bars.items())[:count]):
        middle = 330 + 800 * (index + 0.5) / count
        canvas.box(middle - 26, 660 - height, 52, "chart bars", height=height, radius=4)
        canvas.text(middle, 682, anchor="mm", text=month, size=13, ink=MUTED)


def _list(canvas: Canvas) -> None:
    _top_bar(canvas, "#7c3aed", "Projects", "People", "Billing")
    canvas.text(64, 130, "page title", size=30, weight="bold")
    canvas.button(966, 108, 170, "button above the table", fill="#7c3aed")
    canvas.box(64, 180, 1072, height=48, fill="#eef1f6", border=LINE)
    for x, heading in ((88, "Name"), (420, "Email"), (760, "Role"), (990, "Status")):
        canvas.text(x, 204, text=heading, size=14, ink=MUTED)
    people = ("Amara Osei", "Bruno Keller", "Chen Yue", "Dalia Haddad", "Emil Novak", "Farah Idris")
    rows = canvas.traits["table rows"]
    for index, person in enumerate(people[: rows["count"]]):
        top = 227 + index * (rows["height"] - 1)  # neighbours share a border
        middle = top + rows["height"] / 2
        canvas.box(64, top, 1072, "table rows", border=LINE)
        canvas.icon(108, middle, 20, "avatars", fill="#ddd6fe")
        canvas.text(108, middle, anchor="mm", text=person[0], ink="#5b21b6")
        canvas.text(144, middle, "names in the first column", text=person)
        canvas.text(420, middle, "email addresses", text=f"{person.split()[0].lower()}@crewlark.example")
        canvas.text(760, middle, text=("Admin", "Editor", "Viewer")[index % 3])
        canvas.button(990, middle - 14, 84, "status badges", text="Active", height=28, radius=13, size=14, ink=INK)


def _form(canvas: Canvas) -> None:
    _top_bar(canvas, "#0f766e", "Basket", "Help")
    canvas.box(340, 100, 520, height=620, radius=14, border=LINE)
    dots = canvas.traits["progress dots above the title"]
    for index in range(dots["count"]):
        x = 387 + index * (14 + dots["gap"])
        canvas.icon(x, 140, 7, "progress dots above the title", fill="#0f766e" if index < 2 else "#b6c2d4")
    canvas.text(380, 186, "form title", weight="bold")
    fields = {"Full name": "Noor Lindqvist", "Street": "12 Orchard Lane", "City": "Bristol", "Postcode": "BS1 4QA"}
    height, top = canvas.traits["input boxes"]["height"], 232
    for label, value in fields.items():
        canvas.text(380, top + 10, "field labels", text=label)
        canvas.box(380, top + 26, 440, "input boxes", border="#b6c2d4")
        canvas.text(394, top + 26 + height / 2, text=value, ink="#334155")
        top += height + 42
    canvas.button(380, top + 12, 440, "submit button", height=48)
    canvas.text(600, top + 88, "note under the submit button", "mm", text="Returns are free for two weeks", size=15)
