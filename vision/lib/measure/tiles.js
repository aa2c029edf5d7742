// Decides whether a small box is the same in both pictures: pixel by pixel, and by the long lines that run through it.

import { area, clamp, grown, heldInside, isInside, moved } from './boxes.js'
import { blueness, brightness, coloursIn, contrast, redness, sampleOf } from './colours.js'
import { meanOf } from './rasters.js'
import { LINES, TILES } from './tolerances.js'

const WEIGHTS = [1, 2, 3, 2, 1].map((weight) => weight / 9) // to smooth across lines
const MARGIN = 2 // px
const LONG = [81, 54] // px, down and across: longer than the strokes of a heading
const RIPPLE = 8 // levels by which a line that is even in one picture may vary in the other
// Where in a pixel to read the larger picture: at one of these, its edges fall as they do in the smaller.
// Phase 0 reads the shrunk picture.
const PHASES = [0, 0.5, 0.25, 0.75]

/**
 * Whether every pixel is within some levels of the one at the offset.
 * @param {View} view @param {Placed} placed
 */
export function isEqual({ first, second, skips, way }, { box, offset }, levels = way.floor) {
  if (!isInside(moved(box, offset), second)) return false
  const [one, two] = [first.pixels, second.pixels]
  for (let y = box[1]; y < box[1] + box[3]; y++) {
    if (y > box[1] && first.isRepeat[y] && second.isRepeat[y + offset[1]]) continue
    let other = (y + offset[1]) * second.width + box[0] + offset[0]
    for (let at = y * first.width + box[0], end = at + box[2]; at < end; at++, other++) {
      if (one[at] !== two[other] && contrast(one[at], two[other]) > levels && !skips?.(at, other)) return false
    }
  }
  return true
}

/**
 * Whether a box is the same but for anti-aliasing and compression. If it was drawn anew, each blurred pixel must lie
 * among the levels that the other picture has within half a pixel.
 * @param {View} view @param {Placed} placed
 */
export function isSimilar(view, placed, way = view.way) {
  const { first, second, skips } = view
  const { box, offset } = placed
  const isRedrawn = way.name === 'redrawn'
  if (!isInside(moved(box, offset), second)) return false
  let [level, red, blue, slack] = [0, 0, 0, 0]
  for (let y = box[1]; y < box[1] + box[3]; y++) {
    let other = (y + offset[1]) * second.width + box[0] + offset[0]
    for (let at = y * first.width + box[0], end = at + box[2]; at < end; at++, other++) {
      if (skips?.(at, other)) continue
      red += redness(first.pixels[at]) - redness(second.pixels[other])
      blue += blueness(first.pixels[at]) - blueness(second.pixels[other])
      const step = first.blurred[at] - second.blurred[other]
      level += isRedrawn ? 0 : step
      if (Math.abs(step) <= way.floor) continue
      // At a scale such as 1.5, a browser lets the white behind two boxes show in a seam between them.
      const seam = (step > 0 ? first : second).factor % 1 ? (255 - first.blurred[at]) / 8 : 0
      const excess = Math.abs(step) - seam - (slack ||= slackOf(view, placed, way))
      if (excess <= 0) continue
      if (!isRedrawn || excess > Math.min(slope(second, other, step), slope(first, at, -step))) return false
    }
  }
  // JPEG smears hue, and keeps only its mean. It also keeps the mean level better than any one.
  const hue = Math.max(Math.abs(red), Math.abs(blue))
  const over = (/** @type {number} */ sum) => Math.abs(sum) / Math.max(32, area(box)) - way.floor - TILES.meanLevels
  return isSmear(view, placed, Math.max(over(level) / TILES.levelSmear, over(hue) / TILES.hueSmear))
}

/** @param {View} view @param {Placed} placed @param {Way} way @returns the levels that a blurred pixel may be off */
function slackOf(view, placed, { name, floor }) {
  const { box, offset, match } = placed
  const near = grown(box, match ? 6 : 2)
  const range = Math.max(rangeOf(view.first, near), rangeOf(view.second, moved(near, offset)))
  // What has moved is sampled or compressed anew.
  const isAnew = name === 'redrawn' || offset.some(Boolean)
  if (!isAnew) return 2 * floor + (range + 2 * hueRange(view, placed)) * TILES.ringingShare
  const isPhoto = !match?.isWord && isTextured(view.first, box) && isTextured(view.second, moved(box, offset))
  const onText = Math.max(TILES.textShare * range, Math.min(TILES.thinShare * range, TILES.detailLevels))
  const smoothing = !match && range <= TILES.faintLevels ? TILES.faintShare * range : onText
  return floor + 1 + smoothing + (isPhoto ? TILES.detailLevels : 0)
}

/** @param {View} view @param {Placed} placed @param {number} needed the range of hue that would explain its error */
const isSmear = (view, placed, needed) => needed <= 0 || needed <= hueRange(view, placed)

/** @param {View} view @param {Placed} placed @returns how much the hue varies round it, where it varies less */
function hueRange({ first, second }, { box, offset }) {
  const spread = (/** @type {number[]} */ levels) => Math.max(...levels) - Math.min(...levels)
  const samples = [coloursIn(first, grown(box, 12), 100), coloursIn(second, grown(moved(box, offset), 12), 100)]
  return Math.min(...samples.map((colours) => Math.max(spread(colours.map(redness)), spread(colours.map(blueness)))))
}

/**
 * Whether few pixels of a box repeat their neighbour, as in a photo. Each scale samples such detail differently.
 * @param {Plane} plane @param {Box} box
 */
export function isTextured({ pixels, width }, box) {
  const varied = sampleOf(box, width).filter((at) => pixels[at] !== pixels[at + 1] && pixels[at] !== pixels[at + width])
  return varied.length > 0.35 * area(box)
}

/**
 * How far the blurred level rises, or falls if `sign` is negative, within half a pixel each way.
 * @param {Plane} plane @param {number} at @param {number} sign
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

/**
 * Whether the long rows and columns of one colour that run through a box are the same. They look alike at any scale.
 * @param {View} view @param {Placed} placed @param {boolean} isInPlace whether this is the second scan
 */
export function hasSameLines(view, { box, offset }, isInPlace) {
  return [1, 0].every((axis) => {
    const one = { plane: view.first, box, axis }
    const other = { plane: view.second, box: moved(box, offset), axis }
    const isLong = Array.from({ length: box[2 + axis] + 2 * MARGIN }, (_, line) => {
      const isSkipped = (/** @type {number} */ at) => view.skips?.(indexOf(one, line, at), indexOf(other, line, at))
      return (runsOn(one, other, line, LONG[axis]) || runsOn(one, other, line, -LONG[axis])) && ![0, 7].some(isSkipped)
    })
    if (box[3 - axis] < 8 || !isLong.includes(true)) return true
    const edge = rangeOf(view.first, grown(box, MARGIN)) * (isInPlace ? LINES.inPlaceShare : LINES.edgeShare)
    const slack = Math.max(LINES.leastLevels, LINES.floorShare * view.way.floor) + edge
    return (view.first.factor === view.second.factor ? [0] : PHASES).some((phase) => {
      const profiles = [one, other].map((strip) => isLong.map((is, line) => (is ? colourOf(strip, line, phase) : 0)))
      const [level, red, blue] = [brightness, redness, blueness].map((levelOf) => largestStep(profiles, levelOf))
      const [levelOver, hueOver] = [level - slack, isInPlace ? 0 : Math.max(red, blue) - 2 * slack]
      if (!view.first.isLossy && !view.second.isLossy) return Math.max(levelOver, hueOver) <= 0
      return isSmear(view, { box, offset }, Math.max(levelOver / LINES.levelSmear, hueOver / LINES.hueSmear))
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
