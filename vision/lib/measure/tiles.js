// Decides whether a small box is the same in both pictures.

import { area, grown, heldInside, isInside, moved } from './boxes.js'
import { blueness, coloursIn, contrast, redness, sampleOf } from './colours.js'

export const FAINT = 40 // a contrast below that of text
const TEXT_SLACK = 0.32 // a share of the contrast nearby
const DETAIL_SLACK = 24 // levels, for thin strokes and for photos

/**
 * Whether every pixel is within the view's `floor` of the one at an offset.
 * @param {View} view
 * @param {Box} box
 * @param {Offset} offset
 */
export function isEqual({ first, second, skips, floor }, box, offset) {
  if (!isInside(moved(box, offset), second)) return false
  const [one, two] = [first.pixels, second.pixels]
  for (let y = box[1]; y < box[1] + box[3]; y++) {
    if (y > box[1] && first.isRepeat[y] && second.isRepeat[y + offset[1]]) continue
    let other = (y + offset[1]) * second.width + box[0] + offset[0]
    for (let at = y * first.width + box[0], end = at + box[2]; at < end; at++, other++) {
      if (one[at] !== two[other] && contrast(one[at], two[other]) > floor && !skips?.(at, other)) return false
    }
  }
  return true
}

/**
 * Whether a box is the same but for anti-aliasing and compression. If it was drawn anew, each blurred pixel must lie
 * among the levels that the other picture has within half a pixel.
 * @param {View} view
 * @param {Box} box
 * @param {Offset} offset
 * @param {Match} [match] that the box is part of
 */
export function isSimilar(view, box, offset, match) {
  const { first, second, skips } = view
  if (!isInside(moved(box, offset), second)) return false
  let [level, red, blue, slack] = [0, 0, 0, 0]
  for (let y = box[1]; y < box[1] + box[3]; y++) {
    let other = (y + offset[1]) * second.width + box[0] + offset[0]
    for (let at = y * first.width + box[0], end = at + box[2]; at < end; at++, other++) {
      if (skips?.(at, other)) continue
      red += redness(first.pixels[at]) - redness(second.pixels[other])
      blue += blueness(first.pixels[at]) - blueness(second.pixels[other])
      const step = first.blurred[at] - second.blurred[other]
      level += view.isRedrawn ? 0 : step
      if (Math.abs(step) <= view.floor) continue
      // At a scale such as 1.5, a browser lets the white behind two boxes show in a seam between them.
      const seam = (step > 0 ? first : second).factor % 1 ? (255 - first.blurred[at]) / 8 : 0
      const excess = Math.abs(step) - seam - (slack ||= slackOf(view, box, offset, match))
      if (excess <= 0) continue
      if (!view.isRedrawn || excess > Math.min(slope(second, other, step), slope(first, at, -step))) return false
    }
  }
  // JPEG smears hue, and keeps only its mean. It also keeps the mean level better than any one.
  const count = Math.max(32, area(box))
  const hue = Math.max(Math.abs(red), Math.abs(blue)) / count
  const excess = Math.max((Math.abs(level) / count - view.floor - 2) / 0.05, (hue - view.floor - 2) / 0.3)
  return excess <= 0 || excess <= hueRange(view, box, offset)
}

/**
 * The levels by which a blurred pixel may be off.
 * @param {View} view
 * @param {Box} box
 * @param {Offset} offset
 * @param {Match} [match]
 */
function slackOf(view, box, offset, match) {
  const { floor, isRedrawn, isLossy } = view
  const near = grown(box, match ? 6 : 2)
  const range = Math.max(rangeOf(view.first, near), rangeOf(view.second, moved(near, offset)))
  const isPhoto = !match?.isWord && isTextured(view.first, box) && isTextured(view.second, moved(box, offset))
  // What has moved is sampled or compressed anew.
  const isAnew = isRedrawn || ((isPhoto || isLossy) && offset.some(Boolean))
  if (!isAnew) return 2 * floor + (range + 2 * hueRange(view, box, offset)) / 32
  const isFaint = !match && range <= FAINT
  const smoothing = isFaint ? range / 4 : Math.max(TEXT_SLACK * range, Math.min(0.6 * range, DETAIL_SLACK))
  return floor + 1 + smoothing + (isPhoto ? DETAIL_SLACK : 0)
}

/**
 * How much the hue varies round a box, in the picture where it varies less. JPEG smears hue that far.
 * @param {View} view
 * @param {Box} box
 * @param {Offset} offset
 */
export function hueRange({ first, second }, box, offset) {
  const spread = (/** @type {number[]} */ levels) => Math.max(...levels) - Math.min(...levels)
  const samples = [coloursIn(first, grown(box, 12), 100), coloursIn(second, grown(moved(box, offset), 12), 100)]
  return Math.min(...samples.map((colours) => Math.max(spread(colours.map(redness)), spread(colours.map(blueness)))))
}

/**
 * Whether few pixels of a box repeat their neighbour, as in a photo. Each scale samples such detail differently.
 * @param {Plane} plane
 * @param {Box} box
 */
export function isTextured({ pixels, width }, box) {
  const varied = sampleOf(box, width).filter((at) => pixels[at] !== pixels[at + 1] && pixels[at] !== pixels[at + width])
  return varied.length > 0.35 * area(box)
}

/**
 * How far the blurred level rises, or falls if `sign` is negative, within half a pixel each way.
 * @param {Plane} plane
 * @param {number} at
 * @param {number} sign
 */
function slope({ blurred, width }, at, sign) {
  const rise = (/** @type {number} */ step) => Math.sign(sign) * (blurred[at + step] - blurred[at]) || 0
  return (Math.max(0, rise(-1), rise(1)) + Math.max(0, rise(-width), rise(width))) / 2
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
