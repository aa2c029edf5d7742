// Turns the offsets of all matches into the few places where a gap changed.

import { apart, around, boxAround, gapX, gapY, moved, nearest, totalArea, union } from './boxes.js'
import { quantile } from './colours.js'

const SAME_FLOW = 48 // px: content this near to a block, with its offset, is part of it
const LEAST_AREA = 100 // square px
const SURE_HEIGHT = 200 // px: another renderer may set a line of text 2 px higher, but not this much of it
const SMALL_TEXT = 24 // px: another scale does so only to text that is taller than this

/** @param {Match[]} matches sorted by `topFirst` @param {Way} way @param {number} least step @returns {Region[]} */
export function findShifts(matches, { liftPx, strayPx }, least) {
  /** @type {MovedBlock[]} */
  const blocks = []
  /** @type {{box: Box, block: MovedBlock}[]} */
  const placed = []
  for (const match of matches) {
    const fits = (/** @type {MovedBlock} */ { offset }) => apart(offset, match.offset) < least
    let block = blocks.findLast((other) => fits(other) && gapY(other.box, match.box) < SAME_FLOW)
    block ??= nearest(placed, match.box, 8).find((other) => fits(other.block))?.block
    if (!block) blocks.push((block = { offset: match.offset, members: [], box: match.box }))
    block.members.push(match)
    block.box = union([block.box, match.box])
    placed.push({ box: match.box, block })
  }
  const large = new Set(blocks.filter(({ members }) => totalArea(members) >= LEAST_AREA))
  for (const block of large) {
    block.offset = [0, 1].map((axis) => quantile(block.members, 0.5, ({ offset }) => offset[axis]))
  }
  return [...large].flatMap((block) => {
    const { offset, members, box: extent } = block
    const [lead] = members
    const others = around(placed, lead.box).filter((other) => other.block !== block && large.has(other.block))
    const isSmall =
      members.some(({ isWord, box }) => isWord && box[2] > box[3]) && members.every(({ box }) => box[3] <= SMALL_TEXT)
    const step = offset.map((own, axis) => {
      const change = own - (before({ box: lead.box, offset }, others, axis)?.offset[axis] ?? 0)
      const isSure = !liftPx || axis === 0 || extent[3] > SURE_HEIGHT || (!strayPx && isSmall && change === own)
      return Math.min(Math.abs(own), Math.abs(change)) < (isSure ? least : 3) ? 0 : change
    })
    if (step.every((length) => length === 0)) return []
    const by = offset.map((own) => (Math.abs(own) < least ? 0 : own))
    const box = boxAround(members.filter((member) => gapY(member.box, lead.box) < 0))
    return { kind: 'shift', box, offset, by, step, extent, weight: totalArea(members), hasText: Boolean(lead.isWord) }
  })
}

/**
 * The block that a box follows in both pictures: the nearest to its left on its line (axis 0), or above it (axis 1).
 * @param {Placed} placed @param {{box: Box, block: MovedBlock}[]} others @param {number} axis
 */
function before({ box, offset }, others, axis) {
  const [along, across] = axis === 0 ? [gapX, gapY] : [gapY, gapX]
  const away = (/** @type {Box} */ other) => along(other, box) + 4 * Math.max(0, across(other, box))
  const precedes = (/** @type {Box} */ a, /** @type {Box} */ b) => a[axis] + a[axis + 2] / 2 < b[axis]
  const inLine = others.filter((other) => precedes(other.box, box) && (axis === 1 || gapY(other.box, box) < 0))
  const inBoth = inLine.filter((other) => precedes(moved(other.box, other.block.offset), moved(box, offset)))
  return inBoth.sort((a, b) => away(a.box) - away(b.box))[0]?.block
}
