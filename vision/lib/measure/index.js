// Compares two pictures by arithmetic alone. docs/design.md describes the method.

import { matchMarks, SMALLEST_TO_SEARCH } from './align.js'
import { area, distance, grown, heldInside, moved, overlap, scaled } from './boxes.js'
import { findChanges } from './changes.js'
import { findMarks } from './marks.js'
import { planeOf, rasterOf } from './planes.js'
import { learnNoise } from './noise.js'
import { highest, sum } from './numbers.js'
import { hex } from './colours.js'
import { findShifts } from './shifts.js'

/** Callers shrink larger pictures first: two of this size take about 1 GB to compare. */
export const MAX_PIXELS = 54_000_000

export { mainColours } from './palette.js'

const CORNER_MARGIN = 6
const WELL_ALIGNED = 0.7 // shares of the marks that were found again
const ALIGNED = 0.35
const LITTLE_DETAIL = 4000 // in area: an icon or a button, which is compared where it stands

/** @type {Record<Change['kind'], DifferenceKind>} */
const KINDS = {
  fill: 'fill',
  ink: 'ink',
  shape: 'changed',
  corners: 'corners',
  missing: 'missing',
  added: 'added',
  removed: 'missing',
  inserted: 'added',
  cutOff: 'cutOff',
  extra: 'extra',
}

/** @param {Bitmap} first @param {Bitmap} second @param {MeasureOptions} [options] @returns {Comparison} */
export function compare(first, second, { region, background = [255, 255, 255] } = {}) {
  const images = [first, second]
  const sizes = images.map(({ width, height }) => ({ width, height }))
  const nothing = { sizes, scale: 1, approximate: false, differences: [], landmarks: [] }
  if (
    first.width === second.width &&
    first.height === second.height &&
    first.data.every((level, at) => level === second.data[at])
  )
    return { ...nothing, verdict: 'identical' }
  const best = bestAlignment(rasterOf(first, background), rasterOf(second, background))
  if (!best) return { ...nothing, verdict: 'unaligned' }
  const { alignment, factors } = best
  const noise = learnNoise(alignment)
  const changes = findChanges(alignment, noise)
  const placed = (/** @type {Box} */ box, side = 0) => heldInside(scaled(box, factors[side]), images[side])
  /** @type {Difference[]} */
  const all = [...findShifts(alignment, changes, noise), ...changes]
    .sort((a, b) => b.weight - a.weight)
    .map((item) => {
      const place = { box: placed(item.box), otherBox: placed(item.otherBox, 1) }
      if (!('by' in item))
        return { ...place, kind: KINDS[item.kind], ...(item.colours && { colours: item.colours.map(hex) }) }
      const by = /** @type {Offset} */ (item.by.map((length) => Math.round(length * factors[0])))
      return {
        ...place,
        kind: 'shift',
        by,
        extent: placed(item.extent),
        repeats: item.repeats.map((box) => placed(box)),
      }
    })
  const differences = all.filter(({ box, extent }) => !region || overlap(extent ?? box, region))
  const landmarks = alignment.matches.map(({ box, offset }) => ({
    box: placed(box),
    otherBox: placed(moved(box, offset), 1),
  }))
  const verdict = differences.length > 0 ? 'different' : 'same'
  return { verdict, sizes, scale: factors[1] / factors[0], approximate: noise.compressed, differences, landmarks }
}

/**
 * The box of the second picture that shows what a box of the first does.
 * @param {Pick<Comparison, 'sizes' | 'scale' | 'landmarks'>} comparison
 * @param {Box} box
 */
export function correspondingBox({ sizes, scale, landmarks }, box) {
  if (landmarks.length === 0) return heldInside(scaled(box, scale), sizes[1])
  const nearest = highest(landmarks, (landmark) => -distance(landmark.box, box))
  const [from, to] = [scaled(nearest.box, scale), nearest.otherBox]
  return heldInside(moved(scaled(box, scale), [to[0] - from[0], to[1] - from[1]]), sizes[1])
}

/** How many times larger the first may be drawn than the second, likeliest first. @param {Raster} a @param {Raster} b */
function likelyScales(a, b) {
  const ratio = a.width / b.width
  const whole = ratio >= 1 ? Math.round(ratio) : 1 / Math.round(1 / ratio)
  const usual = Number.isInteger(2 * ratio) || Number.isInteger(2 / ratio) ? [ratio, whole] : [whole, ratio]
  return new Set([...usual, 1, ratio > 1 ? 2 : 1 / 2].filter((scale) => Math.max(scale, 1 / scale) <= 8))
}

/** @param {Raster} a @param {Raster} b */
function bestAlignment(a, b) {
  let best
  for (const scale of likelyScales(a, b)) {
    const factors = [Math.max(1, scale), Math.max(1, 1 / scale)]
    const [first, second] = [planeOf(a, factors[0]), planeOf(b, factors[1])]
    const found = [findMarks(first), findMarks(second)]
    const [fewer, more] = found.map(totalArea).sort((x, y) => x - y)
    const [marks, otherMarks] = [searchable(found[0], first), searchable(found[1], second)]
    const matches = matchMarks(first, second, marks, otherMarks)
    const share = more < LITTLE_DETAIL ? 1 : totalArea(matches) / Math.max(fewer, LITTLE_DETAIL / 2)
    if (share >= (best?.share ?? ALIGNED))
      best = { alignment: { first, second, marks, otherMarks, matches }, share, factors }
    if (share >= WELL_ALIGNED) break
  }
  return best
}

/** A page of bare boxes has only square corners to go by, and alone they are too small. @param {Mark[]} marks @param {Plane} plane */
function searchable(marks, plane) {
  if (marks.some(({ box }) => area(box) >= SMALLEST_TO_SEARCH)) return marks
  return marks.map((mark) => ({ ...mark, box: heldInside(grown(mark.box, CORNER_MARGIN), plane) }))
}

/** @param {Mark[]} marks */
const totalArea = (marks) => sum(marks, ({ box }) => area(box))
