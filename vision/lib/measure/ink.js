// Compares the ink of a whole word. No one pixel of a thin stroke shows its colour once it is rescaled.

import { area, grown, heldInside, moved, scaled } from './boxes.js'
import { brightness, coloursIn, contrast, medianColour, rgb, sampleOf, saturation } from './colours.js'
import { INK } from './tolerances.js'

/**
 * Whether a mark may only have slid sideways by part of a pixel: then each row loses as much ink as it gains.
 * @param {View} view @param {Match} match
 */
export function hasSlid({ first, second, way: { floor } }, { box, offset }) {
  const others = sampleOf(moved(box, offset), second.width)
  const steps = sampleOf(box, first.width).map((at, i) => first.blurred[at] - second.blurred[others[i]])
  const [rows, all] = [new Int32Array(box[3]), steps.map((step) => (Math.abs(step) < floor ? 0 : step))]
  all.forEach((step, i) => (rows[Math.floor(i / box[2])] += step))
  return rows.reduce((net, row) => net + Math.abs(row), 0) < all.reduce((gross, step) => gross + Math.abs(step), 0) / 4
}

/**
 * Compares a word's colour and weight by the sum of its ink, and by the middles of its strokes.
 * Colours are given only if both changed by the same ratio, which in bolder text they do not.
 * @param {View} view @param {Match} match
 */
export function compareInk({ first, second }, { box, offset, cost }) {
  const isLossy = first.isLossy || second.isLossy
  const showsStrokes = [first, second].every((plane) => !plane.isLossy || plane.factor > 1)
  const seen = grown(box, 1)
  const rim = [0, seen[3] - 1].flatMap((row) => coloursIn(first, [seen[0], seen[1] + row, seen[2], 1], 12))
  const background = medianColour(rim)
  const one = inkOf(first, seen, background, isLossy)
  const other = inkOf(second, moved(seen, offset), background, isLossy)
  if (!isLossy && other.bare < one.bare / 8) return { differs: true } // the background changed
  const smear = isLossy ? saturation(background) / 500 : 0 // of a strong colour into strokes
  const weight = Math.log(one.amount / other.amount)
  const hue = Math.hypot(...one.hue.map((share, i) => share - other.hue[i]))
  const doubt = (area(seen) + 600) / one.amount // faint and small words are less certain
  const isOtherHue = hue > (showsStrokes ? INK.hueShare : INK.smearedHueShare) + 4 * doubt + smear
  const isOther = isOtherHue || Math.abs(weight) > INK.weightShare + 2 * doubt + smear
  if (isLossy) {
    const step = showsStrokes ? one.depth - other.depth : 0
    const { levels, share } = INK.lossyStroke
    return { differs: isOther || (Math.abs(step) >= levels && Math.sign(step) * weight > share + 2 * doubt) }
  }
  const { levels, share } = INK.stroke
  const isRecoloured = contrast(one.colour, other.colour) >= levels && Math.abs(weight) + hue > share + doubt
  const isProven = cost < 0.05 && other.bare > 0.2 && Math.abs(Math.log(one.cover / other.cover)) < INK.weightShare
  if (isRecoloured && isProven) return { differs: true, colours: [one.colour, other.colour] }
  return { differs: isOther || isRecoloured }
}

/**
 * A word's `amount` of ink with its `hue`, and the `colour` of its strokes, whose brightness is `depth` from the
 * background's. `cover` is the area that it would fill in that colour, and `bare` is the share that is background.
 * @param {Plane} plane @param {Box} box @param {number} background @param {boolean} isLossy
 */
function inkOf(plane, box, background, isLossy) {
  const { pixels, width } = plane.own
  const [x, y, w, h] = heldInside(scaled(box, plane.factor), plane.own)
  const [counts, colours, sums] = [new Int32Array(256), new Int32Array(256), [0, 0, 0]]
  for (let row = y; row < y + h; row++) {
    for (let at = row * width + x, end = at + w; at < end; at++) {
      const depth = Math.abs(brightness(pixels[at]) - brightness(background))
      counts[depth]++
      colours[depth] = pixels[at]
      for (let i = 0; i < 3; i++) sums[i] += ((pixels[at] >> (8 * i)) & 255) - ((background >> (8 * i)) & 255)
    }
  }
  let depth = counts.findLastIndex(Boolean)
  // JPEG overshoots in the deepest quarter of a stroke's pixels.
  let overshot = isLossy && plane.factor > 1 ? counts.subarray(depth >> 1).reduce((a, b) => a + b) / 4 : 0
  while (overshot > counts[depth]) overshot -= counts[depth--]
  const colour = colours[depth]
  const amount = Math.hypot(...sums) / plane.factor ** 2
  const hue = sums.map((sum) => sum / Math.hypot(...sums))
  const cover = amount / Math.hypot(...rgb(colour).map((level, i) => level - rgb(background)[i]))
  return { amount, hue, colour, depth, cover, bare: (counts[0] + counts[1]) / (w * h) }
}
