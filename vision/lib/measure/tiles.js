// Decides whether a small box is the same in both pictures.

import { grown, heldInside, isInside, moved, scaled } from './boxes.js'
import { brightness, CHANNELS, coloursIn, contrast, medianColour, quantile, saturation } from './colours.js'

const WORD_SLACK = 0.28 // shares of the contrast nearby
const SHAPE_SLACK = 0.14
const STRONG = 80 // a contrast above which even a stray tile is likely to be text
const PHOTO_SLACK = 24 // levels
const INK_SLACK = 0.12

/**
 * Whether every pixel is within `floor` levels of the one at an offset.
 * @param {View} view
 * @param {Box} box
 * @param {Offset} offset
 * @param {number} floor
 */
export function isEqual({ first, second, skips }, box, offset, floor) {
  if (!isInside(moved(box, offset), second)) return false
  for (let y = box[1]; y < box[1] + box[3]; y++) {
    let other = (y + offset[1]) * second.width + box[0] + offset[0]
    for (let at = y * first.width + box[0], end = at + box[2]; at < end; at++, other++) {
      if (first.pixels[at] === second.pixels[other]) continue
      if (contrast(first.pixels[at], second.pixels[other]) > floor && !skips?.(at, other)) return false
    }
  }
  return true
}

/**
 * Whether a box is the same but for anti-aliasing and compression. Each blurred pixel must lie among the levels
 * that the other picture has within half a pixel. Hinting moves a letter's strokes a whole pixel up or down.
 * @param {View} view
 * @param {Box} box
 * @param {Offset} offset
 * @param {number} floor
 * @param {Match} [match] that the box is part of
 */
export function isSimilar({ first, second, skips }, box, offset, floor, match) {
  const otherBox = moved(box, offset)
  if (!isInside(otherBox, second)) return false
  const isWord = match?.isWord
  const near = grown(box, match ? 6 : 2)
  const range = Math.max(rangeOf(first, near), rangeOf(second, moved(near, offset)))
  const isPhoto = !isWord && isTextured(first, box) && isTextured(second, otherBox)
  const least = range > floor ? 2 * floor : floor
  const slack = least + range * (match || range > STRONG ? WORD_SLACK : SHAPE_SLACK) + (isPhoto ? PHOTO_SLACK : 0)
  const down = isWord ? 1 : 0.5
  const sums = [0, 0, 0]
  for (let y = box[1]; y < box[1] + box[3]; y++) {
    let other = (y + offset[1]) * second.width + otherBox[0]
    for (let at = y * first.width + box[0], end = at + box[2]; at < end; at++, other++) {
      if (skips?.(at, other)) continue
      const step = first.blurred[at] - second.blurred[other]
      const excess = Math.abs(step) - slack
      if (excess > 0 && excess > Math.min(slope(second, other, step, down), slope(first, at, -step, down))) return false
      for (let i = 0; i < 3; i++) {
        sums[i] += ((first.pixels[at] >> CHANNELS[i]) & 255) - ((second.pixels[other] >> CHANNELS[i]) & 255)
      }
    }
  }
  // JPEG smears hue, so only the mean colour is compared.
  return sums.every((sum) => Math.abs(sum) <= (least + range / 2 + (isPhoto ? 4 : 0)) * Math.max(32, box[2] * box[3]))
}

/**
 * Whether few pixels of a box repeat their neighbour, as in a photo. Each scale samples such detail differently.
 * @param {Plane} plane
 * @param {Box} box
 */
export function isTextured({ pixels, width }, [x, y, w, h]) {
  let varied = 0
  for (let row = y; row < y + h; row++) {
    for (let at = row * width + x, end = at + w; at < end; at++) {
      if (pixels[at] !== pixels[at + 1] && pixels[at] !== pixels[at + width]) varied++
    }
  }
  return varied > 0.35 * w * h
}

/**
 * How far the blurred level rises, or falls if `sign` is negative, within half a pixel sideways and `down` vertically.
 * @param {Plane} plane
 * @param {number} at
 * @param {number} sign
 * @param {number} down
 */
function slope({ blurred, width }, at, sign, down) {
  const rise = (/** @type {number} */ step) => Math.sign(sign) * (blurred[at + step] - blurred[at]) || 0
  return Math.max(0, rise(-1), rise(1)) * 0.5 + Math.max(0, rise(-width), rise(width)) * down
}

/** @param {Plane} plane @param {Box} box @returns the span of its blurred brightness */
export function rangeOf(plane, box) {
  const [x, y, w, h] = heldInside(box, plane)
  let [least, most] = [255, 0]
  for (let row = Math.max(y, plane.top); row < Math.min(y + h, plane.bottom); row++) {
    for (let at = row * plane.width + x, end = at + w; at < end; at++) {
      least = Math.min(least, plane.blurred[at])
      most = Math.max(most, plane.blurred[at])
    }
  }
  return Math.max(0, most - least)
}

/**
 * Whether a mark may only have slid sideways by part of a pixel: then each row loses as much ink as it gains.
 * @param {View} view
 * @param {Match} match
 */
export function hasSlid({ first, second }, { box, offset }) {
  let [net, gross] = [0, 0]
  for (let y = box[1]; y < box[1] + box[3]; y++) {
    let row = 0
    for (let x = box[0]; x < box[0] + box[2]; x++) {
      const other = second.pixels[(y + offset[1]) * second.width + x + offset[0]]
      const step = brightness(first.pixels[y * first.width + x]) - brightness(other)
      row += step
      gross += Math.abs(step)
    }
    net += Math.abs(row)
  }
  return net < gross / 3
}

/**
 * Compares a word's colour and weight. No one pixel of a thin stroke shows them once it is rescaled, but their sum does.
 * Colours are given only if the middles of the strokes changed by the same ratio as the sum, which bolder text does not.
 * @param {View} view
 * @param {Match} match
 * @param {Noise} noise
 */
export function compareInk({ first, second }, { box, offset, cost }, { isLossy }) {
  const seen = grown(box, 1)
  const background = medianColour(
    [0, seen[3] - 1].flatMap((row) => coloursIn(first, [seen[0], seen[1] + row, seen[2], 1], 24)),
  )
  const [one, other] = [inkOf(first, seen, background), inkOf(second, moved(seen, offset), background)]
  // If next to every pixel changed, the background did.
  const tint = quantile(
    one.all.map((colour, i) => contrast(colour, other.all[i] ?? colour)),
    0.2,
  )
  if (tint > (isLossy ? 8 + saturation(background) / 12 : 4)) return { differs: true }
  const weight = Math.abs(Math.log(one.amount / other.amount))
  const hue = Math.hypot(...one.hue.map((share, i) => share - other.hue[i]))
  const doubt = ((isLossy ? 2 : 1) * seen[2] * seen[3] + 600) / one.amount // faint and small words are less certain
  if (isLossy) {
    const smear = saturation(background) / 500 // of a strong colour into strokes
    return { differs: weight > INK_SLACK + doubt + smear || hue > 0.25 + 2 * doubt + smear }
  }
  const isRecoloured = contrast(one.colour, other.colour) >= 12 && weight + hue > 0.04 + doubt
  const isProven =
    isRecoloured && cost < 0.05 && other.bare > 0.2 && Math.abs(Math.log(one.pixels / other.pixels)) < INK_SLACK
  return {
    differs: isRecoloured || weight > 2 * INK_SLACK + doubt,
    colours: isProven ? [one.colour, other.colour] : undefined,
  }
}

/**
 * A word's `amount` of ink with its `hue`, and the `colour` of its strokes, read at the picture's own scale.
 * `pixels` is how many it would cover in that colour, and `bare` is the share of its box that is background.
 * @param {Plane} plane
 * @param {Box} box
 * @param {number} background
 */
function inkOf(plane, box, background) {
  const all = coloursIn(plane, box, Infinity)
  /** @param {number[]} colours */
  const departure = (colours) =>
    CHANNELS.map((shift) =>
      colours.reduce((sum, colour) => sum + ((colour >> shift) & 255) - ((background >> shift) & 255), 0),
    )
  const own = coloursIn(plane.own, scaled(box, plane.own.width / plane.width))
  const colour = own.reduce((a, b) => (contrast(b, background) > contrast(a, background) ? b : a))
  const sums = departure(all)
  const amount = Math.hypot(...sums)
  const bare = all.filter((each) => contrast(each, background) <= 1).length / all.length
  return {
    all,
    amount,
    hue: sums.map((sum) => sum / amount),
    colour,
    pixels: amount / Math.hypot(...departure([colour])),
    bare,
  }
}
