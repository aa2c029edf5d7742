// Finds each mark of the first picture in the second. Every mark has its own offset, so columns may move apart.

import { apart, area, around, distance, distinct, grown, heldInside, IN_PLACE, isInside } from './boxes.js'
import { misalignment, moved, nearest, nudged, topFirst } from './boxes.js'
import { sampleOf } from './colours.js'

const SAMPLES = 160
const FITS = 0.2 // the highest cost of a match
const CLOSE = 0.02 // a cost that needs no search for a better one
const MOST_SEARCHES = 3000
const NEIGHBOURS = 8
const LOOKALIKES = 24
const REACH = 64 // of the search along each axis
const CONVINCING_AREA = 250 // a dot or a corner looks like too many others
const MOST_EVIDENCE = 5 // in such areas

/** @typedef {(offset: Offset) => number} Cost */

/** @param {Plane} first @param {Plane} second @param {Mark[][]} marks of each @returns {Match[]} sorted by `topFirst` */
export function matchMarks(first, second, [marks, otherMarks]) {
  const costs = new Map(marks.map((mark) => [mark.box, costFunction(first, second, mark.box)]))
  const costOf = (/** @type {Mark} */ { box }) => /** @type {Cost} */ (costs.get(box))

  // Guess from the top down. Marks that moved alike are gathered into blocks.
  /** @type {(Match & {block: Match[]})[]} */
  const guesses = []
  for (const mark of marks.filter((_, index) => index % Math.ceil(marks.length / MOST_SEARCHES) === 0)) {
    const neighbours = nearest(guesses, mark.box, NEIGHBOURS)
    const { offset, cost } = search(mark, otherMarks, neighbours, costOf(mark))
    if (cost > FITS) continue
    const block = neighbours.find((other) => apart(other.offset, offset) <= 1)?.block ?? []
    const guess = { box: mark.box, isWord: mark.isWord, offset, cost, block }
    block.push(guess)
    guesses.push(guess)
  }

  // Keep the blocks that cannot be chance, largest first.
  const claim = claimer(second)
  /** @type {Match[]} */
  const matches = []
  for (const block of [...new Set(guesses.map(({ block }) => block))].sort((a, b) => b.length - a.length)) {
    if (!isConvincing(block, offsetsOf(nearest(matches, block[0].box, NEIGHBOURS)), otherMarks)) continue
    matches.push(...block.filter(claim))
    matches.sort(topFirst)
  }

  // What is left may only move as its neighbours did, so a looser fit will do.
  const found = new Set(matches.map(({ box }) => box))
  const rest = marks
    .filter(({ box }) => !found.has(box))
    .map((mark) => ({ ...mark, ...cheapest(costOf(mark), offsetsOf(nearest(matches, mark.box, NEIGHBOURS))) }))
  return [...matches, ...rest.filter((match) => match.cost <= 1.5 * FITS && claim(match))].sort(topFirst)
}

/** @param {Match[]} matches */
const offsetsOf = (matches) => distinct([...matches.map(({ offset }) => offset), IN_PLACE])

/**
 * One less the correlation of a box with what lies at an offset, so that a change of colour costs nothing.
 * @param {Plane} first
 * @param {Plane} second
 * @param {Box} box
 * @returns {Cost}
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

/** @param {Cost} costAt @param {Offset[]} offsets of which the earliest wins a tie */
function cheapest(costAt, offsets) {
  const best = { offset: offsets[0], cost: Infinity }
  for (const offset of offsets) {
    const cost = costAt(offset)
    if (cost < 0.9 * best.cost - 0.001) Object.assign(best, { offset, cost })
    if (best.cost < 0.001) break
  }
  return best
}

/** @param {Cost} costAt @param {Offset} offset @returns the best fit within a few pixels */
function descend(costAt, offset) {
  for (let step = 1; ; step++) {
    const best = cheapest(costAt, nudged(offset))
    if (apart(best.offset, offset) === 0 || step === 3) return best
    offset = best.offset
  }
}

/**
 * Tries the neighbours' offsets, then marks of the same size, then straight up, down, left and right.
 * @param {Mark} mark
 * @param {Mark[]} otherMarks
 * @param {Match[]} neighbours
 * @param {Cost} costAt
 */
function search({ box, isWord }, otherMarks, neighbours, costAt) {
  const expected = offsetsOf(neighbours)
  const close = Math.min(CLOSE, 0.002 + 3 * (neighbours[0]?.cost ?? 0)) // less, if its neighbour fits exactly
  const guess = cheapest(costAt, expected)
  let best = descend(costAt, guess.offset)
  // A corner with another radius fits better a little to one side, though it has not moved.
  const isCorner = !isWord && area(box) < 4 * CONVINCING_AREA
  const isLoose = best.cost > 0.001 && best.cost <= FITS / 2
  if (isCorner && isLoose && apart(best.offset, guess.offset) <= 2) return guess
  if (best.cost <= close) return best
  const [x, y] = expected[0]
  const place = moved(box, expected[0])
  const lookalikes = around(otherMarks, place, 1000)
    .filter((other) => Math.abs(other.box[2] - box[2]) <= 4 && Math.abs(other.box[3] - box[3]) <= 4)
    .sort((a, b) => distance(a.box, place) - distance(b.box, place))
  for (const other of lookalikes.slice(0, LOOKALIKES)) {
    const found = descend(costAt, [other.box[0] - box[0], other.box[1] - box[1]])
    if (found.cost < best.cost / 3) best = found
    if (best.cost <= close) break
  }
  if (best.cost <= FITS / 2) return best
  const axes = []
  for (let step = 2; step <= REACH; step += 2) axes.push([x, y + step], [x, y - step], [x + step, y], [x - step, y])
  const found = descend(costAt, cheapest(costAt, axes).offset)
  return found.cost < best.cost / 3 ? found : best
}

/**
 * Whether a block really lies at its offset. The further it moved from its neighbours, the more of it there must be.
 * A mark whose place is filled by another of its shape, like a number in a table, is poor evidence of a move.
 * @param {Match[]} block
 * @param {Offset[]} expected
 * @param {Mark[]} otherMarks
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
  return evidence >= Math.min(1 + jump / REACH, MOST_EVIDENCE)
}

/**
 * Gives each place in the second picture to one mark, so that a missing icon cannot borrow its twin.
 * @param {Plane} second
 */
function claimer({ width }) {
  /** @type {Map<number, Offset>} */
  const claims = new Map()
  return (/** @type {Match} */ { box, offset }) => {
    const centre = ((box[1] + offset[1] + box[3] / 2) >> 2) * width + ((box[0] + offset[0] + box[2] / 2) >> 2)
    if (apart(claims.get(centre) ?? offset, offset) > 4) return false
    for (const row of [centre - width, centre, centre + width]) for (const i of [-1, 0, 1]) claims.set(row + i, offset)
    return true
  }
}
