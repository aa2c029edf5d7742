// Finds each mark of the first image in the second. Every mark has an offset of its own, so columns may move apart.

import { area, around, distance, moved, nearest, topFirst } from './boxes.js'
import { pixelsIn } from './colours.js'
import { quantile } from './numbers.js'

const SAMPLES = 200
const FITS = 0.2 // the highest cost of a match
const CLOSE = 0.03 // a cost that needs no search for a better one
const RECENT_OFFSETS = 24
const LOOKALIKES = 24
const ARM = 24 // steps of two pixels
const NEIGHBOURS = 16
export const SMALLEST_TO_SEARCH = 200 // in area: a dot or a corner looks like too many others

/** @param {Plane} first @param {Plane} second @param {Mark[]} marks @param {Mark[]} otherMarks */
export function matchMarks(first, second, marks, otherMarks) {
  /** @type {Offset[]} */
  let recent = [[0, 0]]
  /** @type {Match[]} */
  const guesses = []
  for (const mark of marks.filter(({ box }) => area(box) >= SMALLEST_TO_SEARCH)) {
    const costAt = costFunction(first, second, mark.box)
    const best = search(mark, otherMarks, recent, costAt)
    // A corner with another radius fits loosely a little to one side.
    if (best.cost < (mark.kind === 'corner' ? CLOSE / 10 : FITS)) {
      guesses.push({ ...mark, ...best })
      recent = distinct([best.offset, ...recent]).slice(0, RECENT_OFFSETS)
    }
  }

  const [x, y] = [0, 1].map((axis) => quantile(guesses, 0.5, ({ offset }) => offset[axis]))
  const chosen = []
  for (const mark of marks) {
    const choice = byVote(mark, nearest(guesses, mark.box, NEIGHBOURS), costFunction(first, second, mark.box))
    // Of twins that both fit one place, the one that moved as the page did should get it.
    if (choice) chosen.push({ ...choice, support: choice.support / (50 + apart(choice.offset, [x, y])) ** 2 })
  }
  return exclusive(chosen, second)
}

/** Looks where the marks before it were found, and further only if it must. @param {Mark} mark @param {Mark[]} others @param {Offset[]} recent @param {Cost} costAt */
function search(mark, others, recent, costAt) {
  let best = descend(costAt, cheapest(costAt, recent))
  if (best.cost <= CLOSE) return best
  for (const offset of lookalikes(mark, others, recent[0])) {
    const found = descend(costAt, offset)
    if (found.cost < best.cost / 3) best = found
    if (best.cost <= CLOSE) break
  }
  if (best.cost <= FITS / 2) return best
  const found = descend(costAt, cheapest(costAt, cross(recent[0])))
  return found.cost < best.cost / 2 ? found : best
}

/** @param {Offset} a @param {Offset} b */
export const apart = (a, b) => Math.max(Math.abs(a[0] - b[0]), Math.abs(a[1] - b[1]))

/** @param {Offset[]} offsets */
export function distinct(offsets) {
  return [...new Map(offsets.map((offset) => [offset[0] * 1e6 + offset[1], offset])).values()]
}

/** @typedef {(offset: Offset) => number} Cost */

/** One less the correlation of a box with what lies at an offset. @param {Plane} first @param {Plane} second @param {Box} box @returns {Cost} */
function costFunction(first, second, [x, y, w, h]) {
  const pixels = pixelsIn([x, y, w, h], SAMPLES)
  const count = pixels.length
  const values = new Float32Array(pixels.map((pixel) => first.soft[pixel[1] * first.width + pixel[0]]))
  const places = new Int32Array(pixels.map((pixel) => pixel[1] * second.width + pixel[0]))
  const mean = values.reduce((sum, value) => sum + value) / count
  let spread = 1
  for (let i = 0; i < count; i++) {
    values[i] -= mean
    spread += values[i] ** 2
  }
  const { soft, width, height } = second
  return ([dx, dy]) => {
    if (x + dx < 0 || y + dy < 0 || x + dx + w > width || y + dy + h > height) return Infinity
    const step = dy * width + dx
    let sum = 0
    let squares = 0
    let products = 0
    for (let i = 0; i < count; i++) {
      const value = soft[places[i] + step]
      sum += value
      squares += value * value
      products += value * values[i]
    }
    return 1 - (2 * products + 1) / (spread + squares - (sum * sum) / count)
  }
}

/** Of equals, the earliest. @param {Cost} costAt @param {Offset[]} offsets */
function cheapest(costAt, offsets) {
  let [best, least] = [offsets[0], Infinity]
  for (const offset of offsets) {
    const cost = costAt(offset)
    if (cost < least - 0.001) [best, least] = [offset, cost]
    if (least < 0.001) break
  }
  return best
}

/** Walks downhill for a few pixels. @param {Cost} costAt @param {Offset} offset */
function descend(costAt, offset, steps = 3) {
  for (let step = 0; step < steps; step++) {
    const [x, y] = offset
    const next = cheapest(costAt, [offset, [x - 1, y], [x + 1, y], [x, y - 1], [x, y + 1]])
    if (next === offset) break
    offset = next
  }
  return { offset, cost: costAt(offset) }
}

/** The offsets to the nearest marks of about this size. @param {Mark} mark @param {Mark[]} others @param {Offset} expected @returns {Offset[]} */
function lookalikes({ box }, others, expected) {
  const place = moved(box, expected)
  return around(others, place, 1000)
    .filter((other) => Math.abs(other.box[2] - box[2]) <= 4 && Math.abs(other.box[3] - box[3]) <= 4)
    .sort((a, b) => distance(a.box, place) - distance(b.box, place))
    .slice(0, LOOKALIKES)
    .map(({ box: [x, y, w, h] }) => [x - box[0] + (w - box[2]) / 2, y - box[1] + (h - box[3]) / 2])
    .map(([dx, dy]) => [Math.round(dx), Math.round(dy)])
}

/** Straight up, down, left and right: for a mark that has run into its neighbour, and so has no lookalike. @param {Offset} centre @returns {Offset[]} */
function cross([x, y]) {
  return Array.from({ length: 2 * ARM + 1 }, (_, index) => 2 * (index - ARM)).flatMap((step) => [
    [x + step, y],
    [x, y + step],
  ])
}

/** A word that a page repeats fits in many places. Its neighbours say which one it is. @param {Mark} mark @param {Match[]} voters @param {Cost} costAt */
function byVote(mark, voters, costAt) {
  let best
  for (const offset of distinct(voters.map((voter) => voter.offset))) {
    const found = descend(costAt, offset, 1)
    if (found.cost >= FITS) continue
    let votes = 0
    for (const voter of voters) {
      if (apart(voter.offset, offset) <= 1) votes += area(voter.box) / (40 + distance(voter.box, mark.box))
    }
    const support = votes / (CLOSE / 3 + found.cost)
    if (!best || support > best.support) best = { ...mark, ...found, support }
  }
  return best
}

/** Gives each place in the second image to one mark, so that a missing icon cannot borrow its twin. @param {(Match & {support: number})[]} matches @param {Plane} second @returns {Match[]} */
function exclusive(matches, second) {
  const cell = 4
  const columns = Math.ceil(second.width / cell)
  const claims = new Int32Array(columns * (Math.ceil(second.height / cell) + 1)).fill(-1)
  /** @type {Match[]} */
  const kept = []
  for (const match of matches.sort((a, b) => b.support - a.support)) {
    const [x, y, w, h] = moved(match.box, match.offset).map((length) => Math.floor(length / cell))
    const rivals = [x + 1, x + (w >> 1), x + w - 1].map((column) => kept[claims[(y + (h >> 1)) * columns + column]])
    const isTaken = (/** @type {Match | undefined} */ rival) => rival && apart(rival.offset, match.offset) > 2 * cell
    if (isTaken(rivals[1]) || (match.kind === 'picture' && rivals.some(isTaken))) continue
    for (let row = y; row <= y + h; row++) claims.fill(kept.length, row * columns + x, row * columns + x + w + 1)
    kept.push(match)
  }
  return kept.sort(topFirst)
}
