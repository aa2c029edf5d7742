// Decides whether a small box is the same in both pictures.

import { grown, heldInside, isInside, moved } from './boxes.js'
import { brightness, CHANNELS, contrast, inkOf, rgb } from './colours.js'

const WORD_SLACK = 0.28 // shares of the contrast nearby
const SHAPE_SLACK = 0.2
const PHOTO_SLACK = 24 // levels
const INK_SLACK = 0.12

/**
 * Whether every pixel is within `floor` levels of the one at an offset.
 * @param {View} view
 * @param {Box} box
 * @param {Offset} offset
 * @param {number} floor
 */
export function isEqual({ here, there, skips }, box, offset, floor) {
  if (!isInside(moved(box, offset), there)) return false
  for (let y = box[1]; y < box[1] + box[3]; y++) {
    let other = (y + offset[1]) * there.width + box[0] + offset[0]
    for (let at = y * here.width + box[0], end = at + box[2]; at < end; at++, other++) {
      if (here.pixels[at] === there.pixels[other]) continue
      if (contrast(here.pixels[at], there.pixels[other]) > floor && !skips?.(at, other)) return false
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
export function isSimilar({ here, there, skips }, box, offset, floor, match) {
  const otherBox = moved(box, offset)
  if (!isInside(otherBox, there)) return false
  const isWord = match?.isWord
  const near = grown(box, match ? 6 : 2)
  const range = Math.max(rangeOf(here, near), rangeOf(there, moved(near, offset)))
  const isPhoto = !isWord && isTextured(here, box) && isTextured(there, otherBox)
  const least = range > floor ? 2 * floor : floor
  const slack = least + range * (match ? WORD_SLACK : SHAPE_SLACK) + (isPhoto ? PHOTO_SLACK : 0)
  const down = isWord ? 0.75 : 0.5
  const sums = [0, 0, 0]
  for (let y = box[1]; y < box[1] + box[3]; y++) {
    let other = (y + offset[1]) * there.width + otherBox[0]
    for (let at = y * here.width + box[0], end = at + box[2]; at < end; at++, other++) {
      if (skips?.(at, other)) continue
      const step = here.blurred[at] - there.blurred[other]
      const excess = Math.abs(step) - slack
      if (excess > 0 && excess > Math.min(slope(there, other, step, down), slope(here, at, -step, down))) return false
      for (let i = 0; i < 3; i++) {
        sums[i] += ((here.pixels[at] >> CHANNELS[i]) & 255) - ((there.pixels[other] >> CHANNELS[i]) & 255)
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
function isTextured({ pixels, width }, [x, y, w, h]) {
  let varied = 0
  for (let row = y; row < y + h; row++) {
    for (let at = row * width + x, end = at + w; at < end; at++) {
      if (pixels[at] !== pixels[at + 1] && pixels[at] !== pixels[at + width]) varied++
    }
  }
  return varied > (w * h) / 4
}

/**
 * How far the blurred level rises (or falls, if `sign` is negative) from a pixel, half a pixel sideways and `down` up or down.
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
export function hasSlid({ here, there }, { box, offset }) {
  let [net, gross] = [0, 0]
  for (let y = box[1]; y < box[1] + box[3]; y++) {
    let row = 0
    for (let x = box[0]; x < box[0] + box[2]; x++) {
      const other = there.pixels[(y + offset[1]) * there.width + x + offset[0]]
      const step = brightness(here.pixels[y * here.width + x]) - brightness(other)
      row += step
      gross += Math.abs(step)
    }
    net += Math.abs(row)
  }
  return net < 0.2 * gross
}

/**
 * Whether a word has about as much ink of each channel in both pictures. No one pixel of a thin stroke shows
 * its colour or weight once it is rescaled, but their sum does.
 * @param {View} view
 * @param {Match} match
 * @param {Noise} noise
 */
export function hasSameInk({ here, there }, { box, offset }, { isLossy }) {
  const seen = grown(box, 1)
  const one = inkOf(here, seen)
  const other = inkOf(there, moved(seen, offset), one.background)
  const [size, otherSize] = [Math.hypot(...one.amount), Math.hypot(...other.amount)]
  const weight = Math.abs(Math.log(size / otherSize))
  const levels = rgb(one.background)
  const smear = isLossy ? (Math.max(...levels) - Math.min(...levels)) / 500 : 0 // JPEG bleeds a strong background into strokes
  const hue = Math.hypot(...one.amount.map((amount, i) => amount / size - other.amount[i] / otherSize))
  const doubt = ((isLossy ? 2 : 1) * seen[2] * seen[3] + 600) / size // faint and small words are less certain
  if (weight > INK_SLACK + doubt + smear) return false
  if (isLossy) return hue < 0.25 + 2 * doubt + smear
  return contrast(one.colour, other.colour) < 12 || weight + hue < 0.04 + doubt
}
