// Compares two pictures by arithmetic alone. docs/design.md describes the method.

import { setImmediate } from 'node:timers/promises'
import { matchMarks, SMALLEST_TO_SEARCH } from './align.js'
import { area, grown, heldInside } from './boxes.js'
import { findChanges } from './changes.js'
import { findMarks } from './marks.js'
import { MAX_PIXELS, planeOf, rasterOf, shrunk } from './planes.js'
import { learnNoise } from './noise.js'
import { sum } from './numbers.js'
import { identical, report, unaligned } from './sentences.js'
import { findShifts } from './shifts.js'

export { mainColours } from './palette.js'

const SLICE_MS = 4
const CORNER_MARGIN = 6
const WELL_ALIGNED = 0.7 // shares of the marks that were found again
const ALIGNED = 0.35
const LITTLE_DETAIL = 4000 // in area: an icon or a button, which is compared where it stands

/**
 * @param {any} sharp @param {Measurable} first @param {Measurable} second
 * @param {{region?: Box, signal?: AbortSignal}} [options]
 * @returns {Promise<{text: string, differences: Place[]}>}
 */
export async function compare(sharp, first, second, { region, signal } = {}) {
  const pause = pacer(signal)
  signal?.throwIfAborted()
  const images = [first, second]
  const reduction = Math.ceil(Math.sqrt(Math.max(...images.map(({ width, height }) => width * height)) / MAX_PIXELS))
  const [a, b] = await Promise.all(images.map((image) => rasterOf(shrunk(image.open(), image, reduction))))
  if (reduction === 1 && a.width === b.width && Buffer.compare(a.rgb, b.rgb) === 0) return identical(images)

  const best = await bestAlignment(sharp, a, b, pause)
  if (!best) return unaligned(images)
  const { alignment, factors } = best
  const noise = await learnNoise(alignment, pause)
  const changes = await findChanges(alignment, noise, pause)
  const shifts = await findShifts(alignment, changes, noise, pause)
  return report([...shifts, ...changes], noise, {
    images,
    region,
    factors: factors.map((factor) => factor * reduction),
  })
}

/** @param {AbortSignal} [signal] @returns {Pause} */
function pacer(signal) {
  let due = 0
  async function rest() {
    await setImmediate()
    signal?.throwIfAborted()
    due = performance.now() + SLICE_MS
  }
  return () => (performance.now() < due ? undefined : rest())
}

/** How many times larger the first may be drawn than the second, likeliest first. @param {Raster} a @param {Raster} b */
function likelyScales(a, b) {
  const ratio = a.width / b.width
  const whole = ratio >= 1 ? Math.round(ratio) : 1 / Math.round(1 / ratio)
  const usual = Number.isInteger(2 * ratio) || Number.isInteger(2 / ratio) ? [ratio, whole] : [whole, ratio]
  return new Set([...usual, 1, ratio > 1 ? 2 : 1 / 2].filter((scale) => Math.max(scale, 1 / scale) <= 8))
}

/** @param {any} sharp @param {Raster} a @param {Raster} b @param {Pause} pause */
async function bestAlignment(sharp, a, b, pause) {
  let best
  for (const scale of likelyScales(a, b)) {
    const factors = [Math.max(1, scale), Math.max(1, 1 / scale)]
    const [first, second] = [await planeOf(sharp, a, factors[0], pause), await planeOf(sharp, b, factors[1], pause)]
    const found = [await findMarks(first, pause), await findMarks(second, pause)]
    const [fewer, more] = found.map(totalArea).sort((x, y) => x - y)
    const [marks, otherMarks] = [searchable(found[0], first), searchable(found[1], second)]
    const matches = await matchMarks(first, second, marks, otherMarks, pause)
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
