// Rules of `measure` on drawn pictures. tests/hosts/test_measure.py has those that need rendered pages.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { queued } from '../../../vision/lib/images/sharp.js'
import { compare, locate, mainColours } from '../../../vision/lib/measure/index.js'
import { comparisonText } from '../../../vision/lib/tool/differences.js'
import { measure } from '../../../vision/lib/tool/measuring.js'

const [WHITE, BLACK, BLUE, GREY, CLEAR] = ['ffffffff', '000000ff', '0d6efdff', 'ced4daff', '00000000']

/** Each shape is [x, y, width, height, colour]. */
function picture(width, height, shapes, background = WHITE) {
  const data = Buffer.alloc(width * height * 4, background, 'hex')
  for (const [x, y, w, h, colour] of shapes) {
    for (let row = y; row < y + h; row++) data.fill(colour, (row * width + x) * 4, (row * width + x + w) * 4, 'hex')
  }
  return { width, height, data }
}

/** Seven-segment digits, 10 px apart and 13 px tall. */
function number(x, y, digits, colour = BLACK) {
  const strokes = {
    a: [0, 0, 7, 1],
    b: [6, 0, 1, 7],
    c: [6, 6, 1, 7],
    d: [0, 12, 7, 1],
    e: [0, 6, 1, 7],
    f: [0, 0, 1, 7],
    g: [0, 6, 7, 1],
  }
  const lit = 'abcdef bc abdeg abcdg bcfg acdfg acdefg abc abcdefg abcdfg'.split(' ')
  return [...digits].flatMap((digit, index) =>
    [...lit[digit]]
      .map((name) => strokes[name])
      .map(([left, top, w, h]) => [x + 10 * index + left, y + top, w, h, colour]),
  )
}

function randomDigits(seed) {
  return (count) => Array.from({ length: count }, () => (seed = (seed * 48271) % 2147483647) % 10).join('')
}

/** Rows of long numbers, of which those from `from` on are lower by `gap`. */
function page({ from = 0, gap = 0, rows = 12 } = {}) {
  const digits = randomDigits(5)
  return Array.from({ length: rows }, (_, row) => number(20, 20 + 30 * row + (row >= from ? gap : 0), digits(9))).flat()
}

const said = (...pictures) =>
  compare(...pictures).differences.map(({ kind, by, colours }) => [kind, ...(by ?? colours ?? [])].join(' '))

test('only equal bytes are identical', () => {
  assert.equal(compare(picture(9, 9, []), picture(9, 9, [])).verdict, 'identical')
  assert.equal(compare(picture(9, 9, []), picture(9, 9, [[4, 4, 1, 1, 'fefefeff']])).verdict, 'same')
  assert.equal(compare(picture(9, 9, []), picture(9, 9, [[4, 4, 1, 1, GREY]])).verdict, 'different')
})

test('pictures of any small size are compared', () => {
  const sizes = [
    [1, 1],
    [1, 40],
    [40, 1],
    [2, 2],
    [7, 300],
  ]
  for (const one of sizes) {
    for (const other of sizes)
      assert.notEqual(compare(picture(...one, []), picture(...other, [], BLUE)).verdict, 'same')
  }
})

test('a clear background is not a solid one, whatever is put behind it', () => {
  const shape = [[20, 20, 30, 30, BLUE]]
  for (const solid of [WHITE, BLACK]) {
    const { differences } = compare(picture(80, 80, shape, solid), picture(80, 80, shape, CLEAR))
    assert.deepEqual(
      differences.map(({ kind, side }) => [kind, side]),
      [['transparency', 1]],
    )
  }
  const card = [[10, 10, 60, 60, WHITE], ...shape]
  assert.deepEqual(said(picture(80, 80, card, CLEAR), picture(80, 80, shape, CLEAR)), ['transparency'])
})

test('a background that is barely off white is one line, first, and hides nothing', () => {
  const other = picture(300, 400, [...page(), ...number(200, 200, '42')], 'fdfdfdff')
  assert.deepEqual(said(picture(300, 400, page()), other), ['background #ffffff #fdfdfd', 'added'])
})

test('a colour is claimed only where the shape stayed', () => {
  const box = (...shape) => picture(300, 400, [...page(), [150, 40, ...shape]])
  assert.deepEqual(said(box(100, 40, BLUE), box(100, 40, GREY)), ['fill #0d6efd #ced4da'])
  assert.deepEqual(said(box(100, 1, BLUE), box(100, 1, GREY)), ['ink #0d6efd #ced4da'])
  for (const [one, other] of [
    [box(100, 1, GREY), box(100, 2, GREY)],
    [box(100, 40, BLUE), box(124, 40, BLUE)],
  ]) {
    const { differences } = compare(one, other)
    assert.ok(differences.length > 0 && differences.every(({ colours }) => !colours))
  }
})

test('a table with other numbers has no shift', () => {
  for (const length of [1, 2, 3]) {
    const table = (seed) => {
      const digits = randomDigits(seed)
      const cells = Array.from({ length: 48 }, (_, cell) =>
        number(150 + 50 * (cell % 4), 20 + 30 * (cell >> 2), digits(length)),
      )
      return picture(400, 400, [...page(), ...cells.flat()])
    }
    const lines = said(table(1), table(2))
    assert.ok(lines.length > 0 && lines.every((line) => !line.startsWith('shift')), String(lines))
  }
})

test('a region finds its change among hundreds of others', () => {
  const table = (digit) => {
    const cells = Array.from({ length: 600 }, (_, cell) =>
      number(150 + 90 * (cell % 10), 20 + 50 * Math.floor(cell / 10), `5${digit}5`),
    )
    return picture(1100, 3050, [...page({ rows: 100 }), ...cells.flat()])
  }
  const [one, other] = [table(6), table(8)]
  const { differences } = compare(one, other, { region: [950, 2960, 50, 30] })
  assert.deepEqual(
    differences.map(({ box }) => [box[0] > 940, box[1] > 2950]),
    [[true, true]],
  )
  assert.equal(compare(one, other, { region: [1050, 0, 50, 3050] }).verdict, 'same')
})

test('a small section against a blank one is missing, at the same scale', () => {
  const { scale, differences } = compare(picture(200, 100, number(20, 20, '2468')), picture(200, 100, []))
  assert.deepEqual([scale, differences.map(({ kind }) => kind)], [1, ['missing']])
})

test('a gap is one shift, and a box below it corresponds to one further down', () => {
  const [one, other] = [
    picture(300, 1000, page({ rows: 30 })),
    picture(300, 1012, page({ rows: 30, from: 10, gap: 12 })),
  ]
  assert.deepEqual(said(one, other), ['shift 0 12'])
  assert.deepEqual(locate(one, other, { region: [20, 900, 90, 20] }), [20, 912, 90, 20])
  assert.deepEqual(locate(one, other, { region: [20, 20, 90, 20] }), [20, 20, 90, 20])
})

const linesOf = (...pictures) => comparisonText(compare(...pictures)).match(/^\d+\. .*/gm)
const movedBy = (shapes, dx, dy) => shapes.map(([x, y, ...rest]) => [x + dx, y + dy, ...rest])

test('a second shift gives its whole move, and its own gap beside that', () => {
  const lower = page({ from: 4, gap: 12 }).map(([x, y, ...rest]) => [x, y > 290 ? y + 20 : y, ...rest])
  const [first, second] = linesOf(picture(300, 500, page()), picture(300, 500, lower))
  assert.match(first, /shift=\[0, 12\] .* is 12 px lower$/)
  assert.match(second, /shift=\[0, 32\] .* is 32 px lower \(20 px lower relative to the content before it\)$/)
})

test('two cards that changed places each moved by the distance between them', () => {
  const digits = randomDigits(9)
  const [left, right] = [0, 1].map(() => [20, 50, 80, 110].flatMap((y) => number(20, y, digits(20))))
  const cards = (first, second) => picture(1000, 160, [...first, ...movedBy(second, 700, 0)])
  const moves = linesOf(cards(left, right), cards(right, left)).map((line) => line.split(' is ')[1])
  assert.deepEqual(moves.sort(), ['700 px further left', '700 px further right'])
})

test('a step that repeats down a list claims its length for the first row alone', () => {
  const taller = page().map(([x, y, ...rest]) => [x, y + 4 * Math.floor((y - 20) / 30), ...rest])
  const [line, ...others] = linesOf(picture(300, 500, page()), picture(300, 500, taller))
  assert.match(line, /from here to x=\d+, y=6\d is 4 px lower, and the same step \(4 px lower\) occurs again at /)
  assert.deepEqual(others, [])
})

test('a measurement ends at its time limit, even while it waits for another', async (t) => {
  const deadline = new AbortController()
  const timeout = t.mock.method(AbortSignal, 'timeout', () => deadline.signal)
  const earlier = Promise.withResolvers()
  void queued('small measure', undefined, () => earlier.promise)
  const job = { exec: { signal: new AbortController().signal }, call: {}, evidence: { images: [{}] } }
  const measuring = measure(job, [{ width: 9, height: 9 }])
  deadline.abort()
  await assert.rejects(measuring, { code: 'TOO_SLOW', values: { seconds: 120 } })
  assert.deepEqual(timeout.mock.calls[0].arguments, [120_000])
  earlier.resolve()
})

test('a move of one pixel is reported when it is all there is', () => {
  assert.deepEqual(said(picture(300, 400, page()), picture(300, 400, page({ from: 6, gap: 1 }))), ['shift 0 1'])
})

test('a gap is measured on a page of bare boxes', () => {
  const boxes = (gap) =>
    picture(600, 400, [
      [0, 0, 600, 50, BLACK],
      [30, 80, 250, 120, BLUE],
      [30, 240 + gap, 540, 60, BLUE],
    ])
  assert.deepEqual(said(boxes(0), boxes(12)), ['shift 0 12'])
})

/** A page with more shapes, drawn at some scale. */
const drawn = (scale, shapes) =>
  picture(
    300 * scale,
    400 * scale,
    [...page(), ...shapes].map((shape) => shape.map((each, i) => (i < 4 ? each * scale : each))),
  )

test('across scales, a border that is a pixel thicker or a little paler is found', () => {
  const button = (height, border) => [
    [150, 40, 100, height, border],
    [150, 40, 100, 39, BLUE],
  ]
  const design = drawn(2, button(40, BLUE))
  assert.deepEqual(said(drawn(1, button(40, BLUE)), design), [])
  assert.deepEqual(said(drawn(1, button(41, BLUE)), design), ['changed'])
  assert.deepEqual(said(drawn(1, button(40, '2b8cdfff')), design), ['changed'])
})

test('an edge that the larger picture has half a pixel lower is no difference', () => {
  const box = (top) => [
    [150, top, 100, 40, BLUE],
    [150, top + 100, 100, 1, GREY],
  ]
  assert.deepEqual(said(drawn(1, box(40)), drawn(2, box(40.5))), [])
})

test('a missing word does not borrow its twin', () => {
  const words = (rows) => rows.flatMap((row) => number(200, 20 + 30 * row, '246802'))
  assert.deepEqual(said(drawn(1, words([3, 4])), drawn(1, words([3]))), ['missing'])
})

test('a page that ends early is never the same', () => {
  const [short, long] = [picture(300, 400, page()), picture(300, 460, [...page(), [0, 400, 300, 60, GREY]])]
  assert.deepEqual([said(short, long), said(long, short)], [['extra'], ['cutOff']])
})

test('main colours are exact, and transparent pixels take the background', () => {
  const swatches = picture(40, 10, [[0, 0, 10, 10, BLUE]], CLEAR)
  assert.deepEqual(mainColours(swatches, { background: [0, 0, 0] }), [
    { colour: '#000000', share: 0.75 },
    { colour: '#0d6efd', share: 0.25 },
  ])
})

test('the text keeps its line forms, and says when the list is cut', () => {
  const box = [1, 2, 3, 4]
  const differences = [
    { kind: 'shift', box, by: [0, -12], extent: box },
    ...Array(30).fill({ kind: 'fill', box, colours: ['#000000', '#111111'] }),
  ]
  const text = comparisonText({
    verdict: 'different',
    sizes: [picture(9, 9, []), picture(9, 9, [])],
    scale: 1,
    differences,
  })
  assert.match(text, /^31 differences.*\n1\. shift=\[0, -12\] at x=1, y=2: .* 12 px higher\n/)
  assert.match(
    text,
    /\n20\. region=\[1, 2, 3, 4\] fill colour differs: #000000 in image 1, #111111 in image 2\nThe rest/,
  )
})

test('finding nothing across scales comes with what could have been missed', () => {
  const small = picture(200, 100, [[20, 20, 100, 40, BLUE]])
  const text = comparisonText(compare(small, picture(400, 200, [[40, 40, 200, 80, BLUE]])))
  assert.match(text, /^No differences.*can be missed\.$/s)
  assert.doesNotMatch(comparisonText(compare(small, picture(200, 100, [[20, 20, 100, 40, GREY]]))), /can be missed/)
})

test('across scales, one faint tile is too little to give colours', () => {
  const swatches = (side) => [
    drawn(1, [[152, 40, side, side, 'f4f4f4ff']]),
    drawn(2, [[152, 40, side, side, 'ecececff']]),
  ]
  assert.doesNotMatch(String(said(...swatches(8))), /#/)
  assert.deepEqual(said(...swatches(24)), ['fill #f4f4f4 #ececec'])
})

test('a recoloured box keeps its colours when the content just below it has moved', () => {
  for (let top = 130; top < 162; top += 4) {
    const drawnWith = (colour, gap) =>
      picture(300, 400, [
        ...number(20, 20, '8642086420'),
        [20, top, 200, 40, colour],
        ...number(20, top + 66 + gap, '13579246801357924680'),
        ...number(20, top + 96 + gap, '97531864209753186420'),
      ])
    const lines = said(drawnWith(BLUE, 0), drawnWith('dc3545ff', 12)).sort()
    assert.deepEqual(lines, ['fill #0d6efd #dc3545', 'shift 0 12'], `at y=${top}`)
  }
})

/** The page with soft strokes, whose edges have this grey. */
const smoothed = (edge, background) =>
  picture(300, 400, [...page().map(([x, y, w, h]) => [x, y, w + 1, h + 1, edge]), ...page()], background)

test('two renderers that smooth text almost alike are not held to one level a pixel', () => {
  const { verdict, approximate } = compare(smoothed('808080ff'), smoothed('868686ff'))
  assert.deepEqual([verdict, approximate], ['same', true])
})

test('one renderer is known by a word that repeats, on whatever background', () => {
  assert.equal(compare(smoothed('808080ff'), smoothed('7e7e7eff', 'fbfbfbff')).approximate, false)
})

test('a slight change to the only word is not put down to another renderer', () => {
  const label = (colour) => picture(200, 100, number(20, 20, '246802', colour))
  assert.deepEqual(said(label('333333ff'), label('3b3b3bff')), ['ink #333333 #3b3b3b'])
})
