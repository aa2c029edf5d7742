// Turns the offsets of all marks into the few places where a gap changed.

import { SMALLEST_TO_SEARCH } from './align.js'
import { area, around, gapX, gapY, grown, moved, overlap, topFirst, union } from './boxes.js'
import { sum } from './numbers.js'

const [X, Y] = [0, 1]
const LEAST_SHIFT = 2
const MOST_PADDING = 200
const SURE_AREA = 8000 // another renderer may set a line of text 2 px higher, but not this much of it

/** Marks that moved together. @typedef {{offset: number, members: Match[], size: number, parent?: Block}} Block */

/** @param {Alignment} alignment @param {Change[]} changes @param {Noise} noise @returns {Shift[]} */
export function findShifts(alignment, changes, noise) {
  const reshaped = changes.filter(({ kind }) => kind === 'shape' || kind === 'missing' || kind === 'added')
  // Within a changed word or photo, pieces match by chance.
  const isChanged = (/** @type {Match} */ { box }) => reshaped.some((change) => overlap(grown(box, -3), change.box))
  const matches = alignment.matches.filter(
    (match) => (match.kind === 'word' && match.cost < 0.005) || !isChanged(match),
  )
  if (matches.every(({ offset }) => Math.max(...offset.map(Math.abs)) < LEAST_SHIFT)) return []
  /** @type {Neighbours} */
  const neighbours = new Map()
  for (const match of matches) {
    neighbours.set(match, [before(X, match, matches), before(Y, match, matches)])
  }
  const across = shiftsAlong(X, neighbours, noise)
  const down = shiftsAlong(Y, neighbours, noise)
  const pushedByWords = (/** @type {Shift} */ { extent }) =>
    reshaped.some(
      ({ box, inText }) => inText && gapX(box, extent) < 24 && gapY(box, extent) < 0 && extent[3] < box[3] + 16,
    )
  for (const shift of across.filter((shift) => !pushedByWords(shift))) {
    const twin = down.find(({ extent }) => String(extent) === String(shift.extent))
    if (twin) twin.by[X] = shift.by[X]
    else down.push(shift)
  }
  const isPartOfChange = (/** @type {Shift} */ { extent }) =>
    Math.max(extent[2], extent[3]) < 64 &&
    changes.some(({ kind, box }) => (kind === 'shape' || kind === 'corners') && overlap(extent, box))
  const shifts = down.filter((shift) => !isPartOfChange(shift))
  return withRepeatsFolded(shifts.map((shift) => fromItsTopEdge(shift, alignment)).sort(topFirst))
}

/** The gap that changed may be above the border or the padding of the first words that moved. @param {Shift} shift @param {Alignment} alignment @returns {Shift} */
function fromItsTopEdge(shift, { first, second }) {
  const [x, y, w, h] = shift.box
  const [dx, dy] = [shift.otherBox[0] - x, shift.otherBox[1] - y]
  /** @param {number} row @param {number} down */
  function differs(row, down) {
    const [here, there] = [row * first.width + x, (row + down) * second.width + x + dx]
    let total = 0
    for (let i = 0; i < w; i++) total += Math.abs(first.soft[here + i] - second.soft[there + i])
    return total > 2 * w
  }
  let top = y
  for (let row = y - 1; row >= Math.max(0, y - MOST_PADDING) && !differs(row, dy); row--) {
    if (differs(row, dy - shift.by[Y])) top = row
  }
  /** @type {Box} */
  const box = [x, top, w, y + h - top]
  return { ...shift, box, otherBox: moved(box, [dx, dy]) }
}

/** For each match, the one to its left and the one above it. @typedef {Map<Match, (Match | undefined)[]>} Neighbours */

/** @param {number} axis @param {Match} match @param {Match[]} matches */
function before(axis, { box }, matches) {
  const [gapAlong, gapAcross] = axis === X ? [gapX, gapY] : [gapY, gapX]
  let best
  let least = Infinity
  for (const other of around(matches, box)) {
    if (other.box[axis] + other.box[axis + 2] / 2 >= box[axis]) continue
    const aside = Math.max(0, gapAcross(other.box, box))
    const away = gapAlong(other.box, box) + 4 * aside
    if (away < least && (axis === Y || aside === 0)) [best, least] = [other, away]
  }
  return best
}

/** Rounds each offset to a commoner one a pixel away, if there is one. @param {Match[]} matches @param {number} axis */
function rounding(matches, axis) {
  const sizes = [...Map.groupBy(matches, ({ offset }) => offset[axis])].map(([offset, alike]) => ({
    offset,
    size: sizeOf(alike),
  }))
  const rounded = new Map()
  for (const { offset } of sizes.sort((a, b) => b.size - a.size)) {
    if (rounded.has(offset)) continue
    for (const near of [offset - 1, offset, offset + 1]) if (!rounded.has(near)) rounded.set(near, offset)
  }
  return (/** @type {Match} */ match) => rounded.get(match.offset[axis])
}

/** @param {Match[]} matches */
const sizeOf = (matches) => sum(matches, ({ box }) => area(box))

/** Joins neighbours that have one offset. @param {number} axis @param {Neighbours} neighbours */
function blocksOf(axis, neighbours) {
  const offsetOf = rounding([...neighbours.keys()], axis)
  /** @type {Map<Match | undefined, Block>} */
  const blocks = new Map(
    [...neighbours.keys()].map((match) => [
      match,
      { offset: offsetOf(match), members: [match], size: area(match.box) },
    ]),
  )
  for (const [match, others] of neighbours) {
    for (const other of others) {
      const [one, two] = [blocks.get(match), blocks.get(other)]
      if (!one || !two || one === two || one.offset !== two.offset) continue
      const [small, large] = one.size < two.size ? [one, two] : [two, one]
      large.size += small.size
      for (const member of small.members) {
        large.members.push(member)
        blocks.set(member, large)
      }
    }
  }
  return blocks
}

/** @param {number} axis @param {Neighbours} neighbours @param {Noise} noise */
function shiftsAlong(axis, neighbours, noise) {
  const blocks = blocksOf(axis, neighbours)
  /** The first match in a direction that is in another block of some size. @param {Match} match @param {number} direction */
  function beyond(match, direction) {
    let other = neighbours.get(match)?.[direction]
    while (other && (blocks.get(other) === blocks.get(match) || (blocks.get(other)?.size ?? 0) < SMALLEST_TO_SEARCH))
      other = neighbours.get(other)?.[direction]
    return other
  }
  const large = [...new Set(blocks.values())].filter(({ size }) => size >= SMALLEST_TO_SEARCH)
  for (const block of large) {
    const [lead] = block.members.sort(topFirst)
    const above = blocks.get(beyond(lead, Y))
    block.parent = blocks.get(beyond(lead, axis)) ?? (above && above.size > block.size ? above : undefined)
  }
  /** @type {Shift[]} */
  const shifts = []
  for (const { offset, members, size, parent } of large) {
    const step = offset - (parent?.offset ?? 0)
    const isBackInPlace = Math.abs(offset) < LEAST_SHIFT || offset === parent?.parent?.offset
    const least = noise.redrawn && size < SURE_AREA ? LEAST_SHIFT + 1 : LEAST_SHIFT
    if (isBackInPlace || Math.abs(step) < least) continue
    const [lead] = members
    const box = union(members.filter((member) => gapY(member.box, lead.box) < 0).map((member) => member.box))
    const extent = union(members.map((member) => member.box))
    // What follows a row of cards moves with the tallest, though it may stand under another.
    const space = gapY((neighbours.get(lead)?.[Y] ?? lead).box, lead.box)
    const cause = shifts.find(
      (shift) =>
        shift.by[Y] === step &&
        axis === Y &&
        gapY(shift.extent, lead.box) < space + 8 &&
        shift.otherBox[1] - shift.box[1] === lead.offset[Y],
    )
    if (cause) {
      cause.extent = union([cause.extent, extent])
      continue
    }
    const weight = size * Math.min(Math.abs(step), 8)
    shifts.push({
      box,
      otherBox: moved(box, lead.offset),
      by: axis === X ? [step, 0] : [0, step],
      extent,
      weight,
      repeats: [],
    })
  }
  return shifts
}

/** One wrong gap in a list or a grid adds the same step again and again. @param {Shift[]} shifts */
function withRepeatsFolded(shifts) {
  return [...Map.groupBy(shifts, ({ by }) => String(by)).values()].flatMap((alike) => {
    if (alike.length < 3) return alike
    const [first, ...rest] = alike
    const extent = union(alike.map((shift) => shift.extent))
    return { ...first, extent, weight: sum(alike, ({ weight }) => weight), repeats: rest.map(({ box }) => box) }
  })
}
