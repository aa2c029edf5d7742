// Compares two pictures by arithmetic alone. docs/design.md describes the method.
// This folder imports nothing from outside, so that it also runs in a worker thread and in a browser.

import { IN_PLACE, matchMarks } from './align.js'
import { distance, heldInside, moved, scaled, totalArea } from './boxes.js'
import { colourBehind, isOtherFont, scrollbarWidth, transparentPart } from './causes.js'
import { coloursIn, hex, palette } from './colours.js'
import { listDifferences } from './list.js'
import { findMarks } from './marks.js'
import { equalEnds, flattened, isLossy, planeOf, rasterOf } from './rasters.js'

/** Callers shrink larger pictures first, to bound the memory that a comparison takes. */
export const MAX_PIXELS = 54_000_000

const WHITE = [255, 255, 255]
const WELL_ALIGNED = 0.6 // shares of the marks that were found again
const ALIGNED = 0.25
const LITTLE_DETAIL = 4000 // in area: an icon or a button
const FEWEST_WORDS = 6 // to judge a renderer by

/** @param {Bitmap} one @param {Bitmap} other @param {MeasureOptions} [options] @returns {Comparison} */
export function compare(one, other, { region, background = WHITE } = {}) {
  const sizes = [one, other].map(({ width, height }) => ({ width, height }))
  const nothing = { sizes, scale: 1, approximate: false, differences: [], landmarks: [] }
  const given = [rasterOf(one), rasterOf(other)]
  const ends = equalEnds(given[0], given[1])
  if (!ends) return { ...nothing, verdict: 'identical' }

  const clear = given.map((raster) => transparentPart(raster, ends))
  const rasters = given.map((raster, side) => {
    if (!clear[side]) return raster
    return flattened(raster, (clear[1 - side] ? undefined : colourBehind(raster, given[1 - side])) ?? background)
  })
  const bars = rasters.map(scrollbarWidth)
  const alignment = bestAlignment(rasters, ends)
  if (!alignment) return { ...nothing, verdict: 'unaligned' }

  const { factors, matches } = alignment
  const noise = noiseOf(alignment, rasters)
  /** @param {Box} box @param {Offset} offset */
  const placeOf = (box, offset) => ({
    box: heldInside(scaled(box, factors[0]), one),
    otherBox: heldInside(scaled(moved(box, offset), factors[1]), other),
  })
  const wanted = region && scaled(region, 1 / factors[0])
  const regions = listDifferences(alignment, noise, { clear, bars, wanted })
  const differences = regions.map(({ kind, box, offset, colours, by, extent, repeats, side, width }) => ({
    kind,
    ...placeOf(box, offset),
    ...(colours && { colours: colours.map(hex) }),
    ...(by && { by: /** @type {Offset} */ (by.map((length) => Math.round(length * factors[0]))) }),
    ...(extent && { extent: placeOf(extent, offset).box }),
    ...((by || repeats) && { repeats: (repeats ?? []).map((each) => placeOf(each, offset).box) }),
    ...(side !== undefined && { side }),
    ...(width && { width: Math.round(width * factors[0]) }),
  }))
  const landmarks = matches.map(({ box, offset }) => placeOf(box, offset))
  if (ends[0] > 0) landmarks.push(placeOf([0, 0, one.width, ends[0]], IN_PLACE))
  if (ends[1] > 0)
    landmarks.push(placeOf([0, one.height - ends[1], one.width, ends[1]], [0, other.height - one.height]))
  const verdict = differences.length > 0 ? 'different' : 'same'
  return { verdict, sizes, scale: factors[1] / factors[0], approximate: !noise.isExact, differences, landmarks }
}

/**
 * The box of the second picture that shows what a box of the first does.
 * @param {Pick<Comparison, 'sizes' | 'scale' | 'landmarks'>} comparison
 * @param {Box} box
 */
export function correspondingBox({ sizes, scale, landmarks }, box) {
  const centre = /** @type {Box} */ ([box[0] + box[2] / 2, box[1] + box[3] / 2, 0, 0])
  const [nearest] = landmarks.toSorted((a, b) => distance(a.box, centre) - distance(b.box, centre))
  const [dx, dy] = [0, 1].map((axis) => (nearest ? Math.round(nearest.otherBox[axis] - nearest.box[axis] * scale) : 0))
  return heldInside(moved(scaled(box, scale), [dx, dy]), sizes[1])
}

/** @param {Bitmap} bitmap @param {MeasureOptions} [options] @returns {MainColour[]} */
export function mainColours(bitmap, { region, background = WHITE } = {}) {
  const sample = coloursIn(rasterOf(bitmap), region ?? [0, 0, bitmap.width, bitmap.height], 65_536)
  const { pixels } = flattened({ width: sample.length, height: 1, pixels: Int32Array.from(sample) }, background)
  return palette([...pixels]).map(({ colour, share }) => ({ colour: hex(colour), share }))
}

/** @param {Size} a @param {Size} b @returns how many times larger the first may be drawn, likeliest first */
function likelyScales(a, b) {
  const ratio = Math.max(a.width, b.width) / Math.min(a.width, b.width)
  const usual = Math.round(4 * ratio) / 4 // screens and exports come in quarter steps, and their widths are rounded
  const isUsual = Math.abs(ratio - usual) * Math.min(a.width, b.width) <= usual
  const likely = isUsual ? [usual, Math.round(ratio)] : [Math.round(ratio), ratio]
  const scales = ratio === 1 ? [1] : [...likely, 1, 2].filter((scale) => scale <= 8)
  return new Set(scales.map((scale) => (a.width > b.width ? scale : 1 / scale)))
}

/** @param {Raster[]} rasters @param {number[]} ends @returns {Alignment | undefined} */
function bestAlignment(rasters, ends) {
  let [best, bestShare] = [/** @type {Alignment | undefined} */ (undefined), -1]
  for (const scale of likelyScales(rasters[0], rasters[1])) {
    const factors = [Math.max(1, scale), Math.max(1, 1 / scale)]
    const [first, second] = rasters.map((raster, side) => planeOf(raster, factors[side], ends))
    const marks = [findMarks(first), findMarks(second)]
    const alignment = { first, second, factors, marks, matches: matchMarks(first, second, marks) }
    const [less, more] = marks.map(totalArea).sort((a, b) => a - b)
    // With nothing to align by, pictures of one size are compared where they stand.
    const isSameSize = Math.abs(first.width - second.width) + Math.abs(first.height - second.height) <= 2
    const isBare = (isSameSize ? less : more) < LITTLE_DETAIL
    // Words decide between scales, since photos also grow with the window.
    const share = foundShare(alignment, ({ isWord }) => isWord)
    const isAligned =
      isBare ||
      ends[0] + ends[1] > first.height / 2 ||
      Math.max(
        share,
        foundShare(alignment, () => true),
      ) >= ALIGNED
    if (share > bestShare && (isAligned || isOtherFont(alignment))) [best, bestShare] = [alignment, share]
    if (share >= WELL_ALIGNED) break
  }
  return best
}

/** @param {Alignment} alignment @param {(mark: Mark) => boolean} counts */
function foundShare({ marks, matches }, counts) {
  const [found, ...all] = [matches, ...marks].map((each) => totalArea(each.filter(counts)))
  return found / Math.max(Math.min(...all), LITTLE_DETAIL)
}

/** @param {Alignment} alignment @param {Raster[]} rasters @returns {Noise} */
function noiseOf({ first, factors, matches }, rasters) {
  const words = matches.filter(({ isWord }) => isWord)
  const isRedrawn =
    first.bottom - first.top > first.height / 2 &&
    words.length >= FEWEST_WORDS &&
    words.filter(({ cost }) => cost < 0.001).length < words.length / 5
  const lossy = rasters.some(isLossy)
  const isExact = !lossy && !isRedrawn && factors[0] === factors[1]
  return { isExact, isLossy: lossy, floor: lossy ? 4 : 1 }
}
