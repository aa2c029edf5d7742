// Recognises the causes that cover a whole page: transparency, a scrollbar and another font.

import { around, misalignment, moved, whole } from './boxes.js'
import { coloursIn, contrast, medianColour, rgb, saturation } from './colours.js'
import { flattened, isMostlyEqual } from './rasters.js'

const WIDEST_SCROLLBAR = 52 // 17 px at 3x
const FEWEST_WORDS = 8 // to judge a font by

/** @param {Raster} raster @param {number[]} ends the rows to skip @returns {Box | undefined} the box round all that is not opaque */
export function transparentPart({ width, height, pixels }, [skipped, skippedBelow]) {
  let [left, right, top, bottom] = [width, 0, height, 0]
  for (let at = skipped * width, end = (height - skippedBelow) * width; at < end; at++) {
    if (pixels[at] >> 24 === -1) continue
    left = Math.min(left, at % width)
    right = Math.max(right, (at % width) + 1)
    bottom = Math.floor(at / width) + 1
    top = Math.min(top, bottom - 1)
  }
  return right > 0 ? [left, top, right - left, bottom - top] : undefined
}

/** @param {Raster} a @param {Raster} b */
export const differInAlpha = (a, b) =>
  a.pixels.some((pixel, at) => Math.abs((pixel >>> 24) - (b.pixels[at] >>> 24)) > 16)

/**
 * Lays a transparent picture on the colour that the solid one has there, so that they differ in nothing else.
 * @param {Raster[]} rasters @param {unknown[]} clear whether each has a transparent part @param {Rgb} background
 */
export const onOneBackground = (rasters, clear, background) =>
  rasters.map((raster, side) => {
    if (!clear[side]) return raster
    const [own, solid] = [coloursIn(raster, whole(raster), 1000), rasters[1 - side]]
    const behind = coloursIn(solid, whole(solid), own.length).filter((_, index) => own[index] >>> 24 < 128)
    return flattened(raster, behind.length > 0 && !clear[1 - side] ? rgb(medianColour(behind)) : background)
  })

/** @param {Alignment} alignment @returns the scrollbar that only one picture has */
export function scrollbarOf({ first, second }) {
  for (const [side, plane] of [first, second].entries()) {
    for (let width = 8; width <= Math.min(WIDEST_SCROLLBAR, plane.width / 4); width++) {
      if (!hasScrollbar(plane, side === 0 ? second : first, width)) continue
      return { side, width, box: /** @type {Box} */ ([plane.width - width, 0, width, plane.height]) }
    }
  }
}

/**
 * Whether a grey track runs down the right edge, set off from the page, with a thumb that the other picture lacks.
 * @param {Raster} raster @param {Raster} other @param {number} width
 */
function hasScrollbar(raster, other, width) {
  const column = (/** @type {number} */ fromRight, from = raster) =>
    coloursIn(from, [from.width - fromRight, 0, 1, Math.min(raster.height, other.height)], 100)
  const edge = column(width)
  const track = edge[edge.length >> 1]
  /** @param {number[]} colours @param {number} levels */
  const offTrack = (colours, levels) => colours.filter((each) => contrast(each, track) > levels).length / colours.length
  if (offTrack(edge, 4) > 0.05 || offTrack(column(width + 1), 1) < offTrack(edge, 1) + 0.03) return false
  const [middle, otherMiddle] = [column(width >> 1), column(width >> 1, other)]
  const standsOut = middle.map((colour, i) => contrast(colour, track) > 24 && contrast(colour, otherMiddle[i]) > 24)
  const thumb = middle.filter((colour, i) => standsOut[i] && contrast(colour, middle[i + 1]) <= 4)
  return thumb.length >= 2 && offTrack(middle, 24) < 1 && middle.every((colour) => saturation(colour) <= 12)
}

/**
 * Whether most words were not found, though a word of about their size stands where each should be.
 * Other numbers in the same font leave the labels, and are wider as often as narrower.
 * @param {Alignment} alignment
 */
export function isOtherFont({ first, marks, matches }) {
  if (isMostlyEqual(first)) return false
  const [words, otherWords] = marks.map((each) => each.filter(({ isWord, box }) => isWord && box[2] > 2 * box[3]))
  const found = new Set(matches.filter(({ cost }) => cost < 0.05).map(({ box }) => box))
  const lost = words.filter(({ box }) => !found.has(box))
  if (lost.length < Math.max(FEWEST_WORDS, words.length / 2)) return false
  let [drift, paired, wider, narrower] = [0, 0, 0, 0]
  for (const { box } of lost) {
    const place = moved(box, [0, drift])
    const away = (/** @type {Mark} */ other) => Math.abs(other.box[1] - place[1]) + misalignment(other.box, box) / 2
    const [twin] = around(otherWords, place)
      .filter((other) => [2, 3].every((side) => Math.abs(Math.log(other.box[side] / box[side])) < 0.4))
      .sort((a, b) => away(a) - away(b))
    if (!twin || away(twin) > 48) continue
    drift = twin.box[1] - box[1]
    paired++
    const growth = (twin.box[2] - box[2]) / Math.max(2, box[2] / 100)
    if (growth > 1) wider++
    if (growth < -1) narrower++
  }
  const resized = lost.length > 0.85 * words.length ? wider + narrower : Math.abs(wider - narrower)
  return paired > lost.length / 2 && resized > 0.35 * paired
}
