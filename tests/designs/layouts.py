"""Our own flexbox layouts, in English and Chinese. A node is its class, and then its text or its children."""

# ruff: noqa: RUF001

from typing import NamedTuple


class Layout(NamedTuple):
    font: str
    size: tuple[int, int]
    styles: dict
    tree: tuple


def parse(sheet):
    """One class to a line, as `name  property: value; ...`. Whole numbers are px."""
    styles = {}
    for line in sheet.strip().replace("\n    ", " ").splitlines():
        name, _, declarations = line.partition(" ")
        pairs = (each.strip().split(": ") for each in declarations.split(";"))
        styles[name] = {key: int(value) if value.isdigit() else value for key, value in pairs}
    return styles


def layout(font, size, sheet, tree):
    styles = parse(sheet)
    styles["page"] |= {"font-family": font, "width": size[0], "height": size[1]}
    return Layout(font, size, styles, ("page", *tree))


PRICING = """
page     flex-direction: column; align-items: center; background-color: #f3f4f6
bar      width: 100%; height: 72; padding: 0 64px; align-items: center; justify-content: space-between;
    background-color: #ffffff
brand    font-size: 22; line-height: 28px; font-weight: 700; color: #1d4ed8
links    gap: 32
link     font-size: 15; line-height: 20px; font-weight: 500; color: #374151
title    margin-top: 72; font-size: 44; line-height: 56px; font-weight: 700; color: #111827
lead     margin-top: 16; font-size: 18; line-height: 28px; font-weight: 400; color: #4b5563
plans    margin-top: 56; gap: 32
card     flex-direction: column; width: 340; padding: 32; border-radius: 16; background-color: #ffffff;
    border-width: 1; border-style: solid; border-color: #d1d5db
icon     width: 44; height: 44; border-radius: 10; background-color: #6366f1
name     margin-top: 24; font-size: 20; line-height: 28px; font-weight: 600; color: #111827
price    margin-top: 8; font-size: 36; line-height: 44px; font-weight: 700; color: #0f766e
about    margin-top: 16; font-size: 16; line-height: 26px; font-weight: 400; color: #4b5563
button   margin-top: 32; height: 48; align-items: center; justify-content: center; border-radius: 8;
    background-color: #2563eb; font-size: 16; line-height: 20px; font-weight: 600; color: #ffffff
small    margin-top: 48; font-size: 13; line-height: 20px; font-weight: 400; color: #6b7280; letter-spacing: 1
"""


def pricing(font, brand, links, title, lead, plans, action, small):
    cards = [
        ("card", ("icon",), ("name", name), ("price", price), ("about", about), ("button", action))
        for name, price, about in plans
    ]
    bar = "bar", ("brand", brand), ("links", *(("link", link) for link in links))
    tree = bar, ("title", title), ("lead", lead), ("plans", *cards), ("small", small)
    return layout(font, (1440, 1000), PRICING, tree)


ORDERS = """
page     background-color: #0f172a
side     flex-direction: column; width: 240; padding: 24; gap: 20; background-color: #1e293b
item     font-size: 15; line-height: 22px; font-weight: 400; color: #cbd5e1
main     flex-direction: column; flex-grow: 1; padding: 40px 48px
title    font-size: 28; line-height: 36px; font-weight: 600; color: #f8fafc
tiles    margin-top: 28; gap: 24
tile     flex-direction: column; width: 220; padding: 20; border-radius: 12; background-color: #312e81
label    font-size: 14; line-height: 20px; font-weight: 400; color: #c7d2fe
figure   margin-top: 8; font-size: 30; line-height: 38px; font-weight: 700; color: #ffffff
list     flex-direction: column; margin-top: 36; width: 708
row      height: 64; align-items: center; border-bottom: 1px solid #334155
dot      width: 32; height: 32; border-radius: 16; background-color: #f59e0b
who      margin-left: 16; flex-grow: 1; font-size: 16; line-height: 24px; font-weight: 500; color: #e2e8f0
badge    padding: 6px 14px; border-radius: 6; background-color: #065f46; font-size: 13; line-height: 18px;
    font-weight: 600; color: #d1fae5
"""


def orders(font, items, title, tiles, names, state):
    figures = "tiles", *(("tile", ("label", label), ("figure", figure)) for label, figure in tiles)
    rows = "list", *(("row", ("dot",), ("who", name), ("badge", state)) for name in names)
    side = "side", *(("item", item) for item in items)
    return layout(font, (1280, 800), ORDERS, (side, ("main", ("title", title), figures, rows)))


SIGN_IN = """
page     flex-direction: column; padding: 64px 20px; background-color: #fdf2e9
card     flex-direction: column; padding: 24; border-radius: 20; background-color: #ffffff;
    box-shadow: 0 8px 24px rgba(0,0,0,0.12)
logo     width: 56; height: 56; border-radius: 28; background-color: #ea580c
title    margin-top: 20; font-size: 26; line-height: 34px; font-weight: 700; color: #292524
about    margin-top: 12; font-size: 15; line-height: 24px; font-weight: 400; color: #57534e
label    margin-top: 24; font-size: 14; line-height: 20px; font-weight: 600; color: #44403c
field    margin-top: 8; height: 46; padding: 0 14px; align-items: center; border-radius: 8; border-width: 1;
    border-style: solid; border-color: #a8a29e; font-size: 15; line-height: 20px; font-weight: 400; color: #78716c
button   margin-top: 28; padding: 14; justify-content: center; border-radius: 12; background-color: #c2410c;
    font-size: 17; line-height: 22px; font-weight: 500; color: #ffffff
"""


def sign_in(font, title, about, fields, action):
    inputs = [node for label, hint in fields for node in (("label", label), ("field", hint))]
    card = "card", ("logo",), ("title", title), ("about", about), *inputs, ("button", action)
    return layout(font, (390, 844), SIGN_IN, (card,))


CHINESE = "Noto Sans SC"
LAYOUTS = {
    "pricing": pricing(
        "Inter",
        "Fernway",
        ["Plants", "Pricing", "Journal", "Contact"],
        "A greener room, every month",
        "Choose a plan, and change it whenever your windowsill fills up.",
        [
            ("Seedling", "$12", "One small plant in a paper pot, with a card on how to keep it."),
            ("Balcony", "$29", "Three hardy plants that like wind, and the soil to put them in."),
            ("Orchard", "$89", "A young fruit tree each season, and a visit from our gardener."),
        ],
        "Choose plan",
        "PRICES INCLUDE DELIVERY",
    ),
    "pricing-zh": pricing(
        CHINESE,
        "蕨路花园",
        ["植物", "价格", "日志", "联系我们"],
        "每个月，让房间更绿一点",
        "先选一个方案，窗台摆满之后随时可以更换。",
        [
            ("幼苗方案", "¥39", "一株装在纸盆里的小植物，附带一张养护说明卡片。"),
            ("阳台方案", "¥99", "三株不怕风吹的耐寒植物，以及种植所需的土壤。"),
            ("果园方案", "¥268", "每个季节送来一棵果树苗，园丁还会上门指导一次。"),
        ],
        "选择方案",
        "以上价格均已包含运费",
    ),
    "orders": orders(
        "Karla",
        ["Overview", "Orders", "Customers", "Settings"],
        "This week in the shop",
        [("Orders placed", "1,284"), ("Plants sent", "3,907"), ("Returns", "16")],
        ["Harbour Street Cafe", "Northfield School", "The Glass Library", "Mill Lane Dentists"],
        "Delivered",
    ),
    "orders-zh": orders(
        CHINESE,
        ["总览", "订单管理", "客户列表", "系统设置"],
        "本周店铺概况",
        [("新增订单", "1,284"), ("已发植物", "3,907"), ("退货数量", "16")],
        ["港口街咖啡馆", "北田实验学校", "玻璃图书馆", "磨坊巷牙科诊所"],
        "已送达",
    ),
    "sign-in": sign_in(
        "Poppins",
        "Welcome back",
        "Sign in to see when your next plant arrives, or to skip a month.",
        [("Email address", "you@example.com"), ("Password", "At least ten letters")],
        "Continue",
    ),
    "sign-in-zh": sign_in(
        CHINESE,
        "欢迎回来",
        "登录之后可以查看下一株植物何时送达，也可以暂停一个月。",
        [("电子邮箱", "请输入常用的邮箱地址"), ("登录密码", "至少包含十个字符")],
        "继续登录",
    ),
}
