"""What two renderers differ by. A page that is this close to its design matches it."""

LENGTH = 1.5  # px, in the size of a box or picture
GAP = 1.95  # px, between two things; each line of text can lie up to a pixel off
DRIFT = 2.5  # px, that gaps may add up to
RADIUS = 1.75  # px
BORDER = 0.6  # px, in a border's width
FILL = 3.5  # levels of 255, in a flat colour
LINE_COLOUR = 14  # levels, in a border, a rule or an icon
SHADOW = 6  # levels, at any distance from the box
PICTURE = 12  # levels, on average, between two drawings of one picture
GRADIENT = 12  # levels, at the ends of a gradient
STRAY, STRAY_SHARE = 10, 0.3  # levels in any other pixel, and a share of the contrast near it
STRAY_PIXELS = 12  # the fewest of those that count

FONT_SIZE = 0.45  # px
LINE_HEIGHT = 1.2  # px, over all the lines of a block
LETTER_SPACING = 0.12  # px
TEXT_COLOUR = 16  # levels

OTHER_TYPEFACE_SIZE = 0.08  # share of the font size, which is then judged by the height of the letters alone
OTHER_TYPEFACE_WEIGHT = 250
JPEG_HUE = 0.3  # share of a hue's difference that counts in thin strokes, which a JPEG drains of colour
JPEG_FILL_HUE = 0.5  # the same, in a fill
