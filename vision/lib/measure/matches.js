// Finds each mark of the first picture in the second. Every mark has its own offset, so columns may move apart.

import { apart, area, around, distance, distinct, grown, heldInside, IN_PLACE, isInside } from './boxes.js'
import { misalignment, moved, nearest, nudged, topFirst } from './boxes.js'
import { sampleOf } from './colours.js'

const SAMPLES = 160 // pixels of a mark that are compared
const FITS = 0.2 // the highest cost of a match
const CLOSE = 0.02 // a cost that needs no search for a better one
const MOST_SEARCHES = 3000 // marks; the rest may only move as their neighbours did
const NEIGHBOURS = 8 // marks whose offsets are tried first
const LOOKALIKES = 24 // marks of the same size that are tried next
const CONVINCING_AREA = 250 // square px: a dot or a corner looks like too many others
const FAR = 64 // px: a move needs one more such area for each stretch of this length
const MOST_EVIDENCE = 5 // in such areas

/** @param {Plane} first @param {Plane} second @param {Mark[][]} marks of each @returns {Match[]} sorted by `topFirst` */
export function matchMarks(first, second, [marks, otherMarks]) {
  // Guess from the top down. Marks that moved alike are gathered into blocks.
  /** @type {(Match & {block: Match[]})[]} */
  const guesses = []
  for (const mark of marks.filter((_, index) => index % Math.ceil(marks.length / MOST_SEARCHES) === 0)) {
    const neighbours = nearest(guesses, mark.box, NEIGHBOURS)
    const { offset, cost } = search(mark, otherMarks, neighbours, costFunction(first, second, mark.box))
    if (cost > FITS) continue
    const block = neighbours.find((other) => apart(other.offset, offset) <= 1)?.block ?? []
    const guess = { ...mark, offset, cost, block }
    block.push(guess)
    guesses.push(guess)
  }

  // Keep the blocks that cannot be chance, largest first.
  /** @type {Match[]} */
  const matches = []
  // Each place goes to one mark, so that a missing icon cannot borrow its twin.
  const placeOf = (/** @type {Match} */ { box, offset }) => moved(box, offset)
  const isFree = (/** @type {Match} */ own) =>
    around(matches, own.box).every((it) => apart(it.offset, own.offset) <= 4 || apart(placeOf(it), placeOf(own)) > 4)
  for (const block of [...new Set(guesses.map(({ block }) => block))].sort((a, b) => b.length - a.length)) {
    if (!isConvincing(block, offsetsOf(nearest(matches, block[0].box, NEIGHBOURS)), otherMarks)) continue
    matches.push(...block.filter(isFree))
    matches.sort(topFirst)
  }

  // What is left may only move as its neighbours did, so a looser fit will do.
  const found = new Set(matches.map(({ box }) => box))
  const fitOf = (/** @type {Box} */ box) =>
    cheapest(costFunction(first, second, box), offsetsOf(nearest(matches, box, NEIGHBOURS)))
  const rest = marks.filter(({ box }) => !found.has(box)).map((mark) => ({ ...mark, ...fitOf(mark.box) }))
  return [...matches, ...rest.filter((match) => match.cost <= 1.5 * FITS && isFree(match))].sort(topFirst)
}

/** @param {Match[]} matches */
const offsetsOf = (matches) => distinct([...matches.map(({ offset }) => offset), IN_PLACE])

/**
 * One less the correlation of a box with what lies at an offset, so that a change of colour costs nothing.
 * @param {Plane} first @param {Plane} second @param {Box} box @returns {Cost}
 */
function costFunction(first, second, box) {
  const seen = heldInside(grown(box, area(box) < CONVINCING_AREA ? 3 : 0), first)
  const levels = sampleOf(seen, first.width, SAMPLES).map((at) => first.blurred[at])
  const places = sampleOf(seen, second.width, SAMPLES)
  const mean = levels.reduce((total, level) => total + level) / levels.length
  const variance = levels.reduce((total, level) => total + (level - mean) ** 2, 1)
  const { blurred, width } = second
  return (offset) => {
    if (!isInside(moved(seen, offset), second)) return Infinity
    const step = offset[1] * width + offset[0]
    let sum = 0
    let squares = 0
    let products = 0
    for (let i = 0; i < places.length; i++) {
      const level = blurred[places[i] + step]
      sum += level
      squares += level * level
      products += level * levels[i]
    }
    const otherVariance = Math.max(variance / 16, squares - (sum * sum) / places.length + 1)
    return 1 - (products - mean * sum + 1) / Math.sqrt(variance * otherVariance)
  }
}

/** @param {Cost} costAt @param {Offset[]} offsets of which a later one must be clearly better */
function cheapest(costAt, offsets) {
  const best = { offset: offsets[0], cost: Infinity }
  for (const offset of offsets) {
    const cost = costAt(offset)
    if (cost < 0.6 * best.cost - 0.001) Object.assign(best, { offset, cost })
    if (best.cost < 0.001) break
  }
  return best
}

/** @param {Cost} costAt @param {Offset} offset @returns {{offset: Offset, cost: number}} the best fit nearby */
function descend(costAt, offset, steps = 3) {
  const best = cheapest(costAt, nudged(offset))
  return apart(best.offset, offset) === 0 || steps === 1 ? best : descend(costAt, best.offset, steps - 1)
}

/**
 * Tries the neighbours' offsets, then those of marks of the same size.
 * @param {Mark} mark @param {Mark[]} otherMarks @param {Match[]} neighbours @param {Cost} costAt
 */
function search({ box }, otherMarks, neighbours, costAt) {
  const expected = offsetsOf(neighbours)
  const close = Math.min(CLOSE, 0.002 + 3 * (neighbours[0]?.cost ?? 0)) // less, if its neighbour fits exactly
  let best = descend(costAt, cheapest(costAt, expected).offset)
  if (best.cost <= close) return best
  const place = moved(box, expected[0])
  const lookalikes = around(otherMarks, place, 1000)
    .filter((other) => Math.abs(other.box[2] - box[2]) <= 4 && Math.abs(other.box[3] - box[3]) <= 4)
    .sort((a, b) => distance(a.box, place) - distance(b.box, place))
  for (const other of lookalikes.slice(0, LOOKALIKES)) {
    const found = descend(costAt, [other.box[0] - box[0], other.box[1] - box[1]])
    if (found.cost < best.cost / 3) best = found
    if (best.cost <= close) break
  }
  return best
}

/**
 * Whether a block really lies at its offset. The further it moved from its neighbours, the more of it there must be.
 * A mark whose place is filled by another of its shape, like a number in a table, is poor evidence of a move.
 * @param {Match[]} block @param {Offset[]} expected @param {Mark[]} otherMarks
 */
function isConvincing(block, expected, otherMarks) {
  const jump = Math.min(...expected.map((offset) => apart(offset, block[0].offset)))
  if (jump <= 1) return true
  let evidence = 0
  for (const { box, cost } of block) {
    if (evidence >= MOST_EVIDENCE) break
    const place = moved(box, expected[0])
    const isThere = (/** @type {Mark} */ other) =>
      Math.max(Math.abs(other.box[1] - place[1]), misalignment(other.box, place)) < Math.min(3, jump - 1)
    const isReplaced = around(otherMarks, place).some(isThere)
    const size = Math.max(0.4, area(box) / CONVINCING_AREA)
    evidence += (isReplaced ? Math.min(size, 1) / 4 : Math.min(size, 4)) * (1 - cost / FITS)
  }
  return evidence >= Math.min(1 + jump / FAR, MOST_EVIDENCE)
}
