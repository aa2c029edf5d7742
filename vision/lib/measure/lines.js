// Compares borders, straight edges and flat colour. They look alike at any scale, so they need little tolerance.

import { clamp, grown, moved } from './boxes.js'
import { blueness, brightness, redness } from './colours.js'
import { meanOf } from './rasters.js'
import { hueRange, rangeOf } from './tiles.js'

const WEIGHTS = [1, 2, 3, 2, 1].map((weight) => weight / 9)
const MARGIN = 2
const LONG = [81, 54] // down and across: longer than the strokes of a heading
const RIPPLE = 8 // levels by which a line that is even in one picture may vary in the other
// Where in a pixel to read the larger picture: at one of these, its edges fall as they do in the smaller.
// Phase 0 reads the shrunk picture.
const PHASES = [0, 0.5, 0.25, 0.75]

/** @typedef {{plane: Plane, box: Box, axis: number}} Strip a box with its margins, as columns (axis 0) or rows */

/**
 * Whether the long rows and columns of one colour that run through a box are the same in both pictures.
 * @param {View} view
 * @param {Box} box
 * @param {Offset} offset
 */
export function hasSameLines(view, box, offset) {
  return [1, 0].every((axis) => {
    const one = { plane: view.first, box, axis }
    const other = { plane: view.second, box: moved(box, offset), axis }
    const isLong = Array.from({ length: box[2 + axis] + 2 * MARGIN }, (_, line) => {
      const isSkipped = (/** @type {number} */ at) => view.skips?.(indexOf(one, line, at), indexOf(other, line, at))
      return (runsOn(one, other, line, LONG[axis]) || runsOn(one, other, line, -LONG[axis])) && ![0, 7].some(isSkipped)
    })
    if (box[3 - axis] < 8 || !isLong.includes(true)) return true
    // The second scan looks only for an edge that is a whole pixel off.
    const slack = Math.max(2, 0.7 * view.floor) + rangeOf(view.first, grown(box, MARGIN)) / (view.isInPlace ? 6 : 100)
    return PHASES.some((phase) => {
      const profiles = [one, other].map((strip) => isLong.map((is, line) => (is ? colourOf(strip, line, phase) : 0)))
      const [level, red, blue] = [brightness, redness, blueness].map((levelOf) => largestStep(profiles, levelOf))
      const excess = Math.max((level - slack) / 0.04, view.isInPlace ? 0 : (Math.max(red, blue) - 2 * slack) / 0.5)
      return excess <= 0 || (view.isLossy && excess <= hueRange(view, box, offset))
    })
  })
}

/** @param {Strip} strip @param {number} line @param {number} along */
function indexOf({ plane, box, axis }, line, along) {
  const x = clamp(box[0] + (axis ? along : line - MARGIN), 0, plane.width - 1)
  return clamp(box[1] + (axis ? line - MARGIN : along), 0, plane.height - 1) * plane.width + x
}

/** @param {Strip} strip @param {number} line @param {number} phase @returns its mean within the box */
function colourOf(strip, line, phase) {
  const { width, own, factor } = phase ? strip.plane : { width: strip.plane.width, own: strip.plane, factor: 1 }
  const at = indexOf(strip, line, 0)
  const [x, y] = [at % width, Math.floor(at / width)].map((place) => Math.floor((place + phase) * factor))
  return meanOf(own.pixels, y * own.width + x, strip.axis ? 1 : own.width, 0, Math.floor((8 - phase) * factor))
}

/** @param {Strip} one @param {Strip} other @param {number} line @param {number} length */
function runsOn(one, other, line, length) {
  const levelAt = (/** @type {Strip} */ strip, along = 0) => brightness(strip.plane.pixels[indexOf(strip, line, along)])
  let [most, otherMost] = [0, 0]
  return [4, 7, length / 3, (2 * length) / 3, length].every((along) => {
    most = Math.max(most, Math.abs(levelAt(one, along) - levelAt(one)))
    otherMost = Math.max(otherMost, Math.abs(levelAt(other, along) - levelAt(other)))
    return Math.min(most, otherMost) === 0 && Math.max(most, otherMost) <= RIPPLE
  })
}

/** @param {number[][]} profiles @param {(colour: number) => number} levelOf @returns their widest gap, once smoothed */
function largestStep([one, other], levelOf) {
  const steps = one.map((colour, line) => levelOf(colour) - levelOf(other[line]))
  const smoothed = (/** @type {number} */ from) => WEIGHTS.reduce((sum, weight, i) => sum + weight * steps[from + i], 0)
  return Math.max(...steps.slice(2 * MARGIN).map((_, from) => Math.abs(smoothed(from))))
}
