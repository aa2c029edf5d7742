// Turns the offsets of all matches into the few places where a gap changed.

import { around, boxAround, gapX, gapY, nearest, topFirst, totalArea, union } from './boxes.js'

const [X, Y] = [0, 1]
const NEIGHBOURS = 8
const SAME_FLOW = 48 // content this near to a block, with its offset, is part of it
const LEAST_AREA = 150
const SURE_HEIGHT = 200 // another renderer may set a line of text 2 px higher, but not this much of it

/** Matches that moved together along one axis. @typedef {{offset: number, step: number, members: Match[], box: Box}} Block */

/** @param {Match[]} matches sorted by `topFirst` @param {Noise} noise @param {number} least step @returns {Region[]} */
export function findShifts(matches, { isExact }, least) {
  /** @type {Region[]} */
  const shifts = []
  for (const axis of [Y, X]) {
    if (matches.every(({ offset }) => Math.abs(offset[axis]) < least)) continue
    for (const { offset, step, members, box: extent } of blocksAlong(axis, matches, least)) {
      const size = totalArea(members)
      const needed = isExact || extent[3] > SURE_HEIGHT ? least : least + 1
      if (size < LEAST_AREA || Math.min(Math.abs(offset), Math.abs(step)) < needed) continue
      const twin = shifts.find((shift) => String(shift.extent) === String(extent))
      if (twin?.by) {
        twin.by[axis] = step
        continue
      }
      const [lead] = members
      const box = boxAround(members.filter((member) => gapY(member.box, lead.box) < 0))
      const hasText = members.some(({ isWord }) => isWord)
      const weight = size * Math.min(Math.abs(step), 8)
      shifts.push({
        kind: 'shift',
        box,
        offset: lead.offset,
        by: axis === X ? [step, 0] : [0, step],
        extent,
        weight,
        hasText,
      })
    }
  }
  return shifts.sort(topFirst)
}

/**
 * Rounds each offset to a commoner one nearby, since a move by a fraction of a pixel shows as two offsets.
 * @param {Match[]} matches
 * @param {number} axis
 * @param {number} least step to keep
 */
function roundedOffsets(matches, axis, least) {
  const groups = [...Map.groupBy(matches, ({ offset }) => offset[axis])]
  const rounded = new Map()
  for (const [offset] of groups.sort((a, b) => totalArea(b[1]) - totalArea(a[1]))) {
    if (rounded.has(offset)) continue
    for (let near = offset - least + 1; near < offset + least; near++) if (!rounded.has(near)) rounded.set(near, offset)
  }
  return rounded
}

/** @param {number} axis @param {Match[]} matches @param {number} least */
function blocksAlong(axis, matches, least) {
  const rounded = roundedOffsets(matches, axis, least)
  /** @type {Block[]} */
  const blocks = []
  /** @type {{box: Box, block: Block}[]} */
  const placed = []
  for (const match of matches) {
    const offset = rounded.get(match.offset[axis])
    let block = blocks.findLast((other) => other.offset === offset)
    if (block && gapY(block.box, match.box) > SAME_FLOW) {
      block = nearest(placed, match.box, NEIGHBOURS).find((other) => other.block.offset === offset)?.block
    }
    if (!block) blocks.push((block = { offset, step: offset, members: [], box: match.box }))
    block.members.push(match)
    block.box = union([block.box, match.box])
    placed.push({ box: match.box, block })
  }
  const solid = new Set(blocks.filter(({ members }) => totalArea(members) >= LEAST_AREA))
  for (const block of solid) {
    const { box } = block.members[0]
    const others = around(placed, box).filter((other) => other.block !== block && solid.has(other.block))
    block.step -= before(axis, box, others)?.block.offset ?? 0
  }
  return blocks
}

/**
 * What a box follows: the nearest item above it, or to its left on the same line.
 * @template {{box: Box}} T
 * @param {number} axis
 * @param {Box} box
 * @param {T[]} items
 */
function before(axis, box, items) {
  const [gapAlong, gapAcross] = axis === X ? [gapX, gapY] : [gapY, gapX]
  const away = (/** @type {T} */ item) => gapAlong(item.box, box) + 4 * Math.max(0, gapAcross(item.box, box))
  return items
    .filter((item) => item.box[axis] + item.box[axis + 2] / 2 < box[axis] && (axis === Y || gapY(item.box, box) < 0))
    .sort((a, b) => away(a) - away(b))[0]
}
