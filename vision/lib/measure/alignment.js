// Finds the scale at which two pictures show the same page, and chooses the way to compare them.

import { area, IN_PLACE, moved, totalArea } from './boxes.js'
import { isOtherFont } from './causes.js'
import { brightness, coloursIn, quantile } from './colours.js'
import { findMarks } from './marks.js'
import { matchMarks } from './matches.js'
import { isMostlyEqual, planeOf } from './rasters.js'
import { COMPRESSED, EXACT, REDRAWN } from './tolerances.js'

const WELL_ALIGNED = 0.6 // shares of the marks that were found again
const ALIGNED = 0.25
const LITTLE_DETAIL = 4000 // in area: an icon or a button
const FEWEST_WORDS = 6 // to judge a renderer by
// From one renderer, this share of the words match at no more than this cost.
const ONE_RENDERER = { lossless: { share: 0.2, cost: 0.001 }, lossy: { share: 0.5, cost: 0.007 } }
const RIPPLE_TO_FLOOR = 3.5 // a word's largest error from compression, in floors

/** @param {Size[]} sizes @returns how many times larger the wider one may be drawn, likeliest first */
function likelyScales(sizes) {
  const [narrow, wide] = sizes.map(({ width }) => width).sort((a, b) => a - b)
  const ratio = wide / narrow
  const usual = Math.round(4 * ratio) / 4 // screens and exports come in quarter steps, and their widths are rounded
  const likely = Math.abs(wide - usual * narrow) <= usual ? [usual, Math.round(ratio)] : [Math.round(ratio), ratio]
  return new Set(ratio === 1 ? [1] : [...likely, 1, 2].filter((scale) => scale <= 8))
}

/** @param {Raster[]} rasters @param {number[]} equalRows at the top and at the bottom */
export function bestAlignment(rasters, equalRows) {
  /** @type {(Alignment & {share: number}) | undefined} */
  let best
  for (const scale of likelyScales(rasters)) {
    const factors = rasters[0].width > rasters[1].width ? [scale, 1] : [1, scale]
    const [first, second] = rasters.map((raster, side) => planeOf(raster, factors[side], equalRows))
    const marks = [findMarks(first), findMarks(second)]
    const alignment = { first, second, marks, matches: matchMarks(first, second, marks), ends: endsOf(first, second) }
    // Words decide between scales, since photos also grow with the window.
    const share = foundShare(alignment, ({ isWord }) => Boolean(isWord))
    if (share > (best?.share ?? -1) && (share >= ALIGNED || isOnePage(alignment))) best = { ...alignment, share }
    if (share >= WELL_ALIGNED) break
  }
  return best
}

/** @param {Plane} first @param {Plane} second @returns the equal rows at the top and at the bottom, as matches */
function endsOf({ width, height, top, bottom }, second) {
  /** @type {Match[]} */
  const ends = [
    { box: [0, 0, width, top], offset: IN_PLACE, cost: 0 },
    { box: [0, bottom, width, height - bottom], offset: [0, second.height - height], cost: 0 },
  ]
  return ends.filter(({ box }) => area(box) > 0)
}

/** @param {Alignment} alignment @param {(mark: Mark) => boolean} counts */
function foundShare({ marks, matches }, counts) {
  const [found, ...all] = [matches, ...marks].map((each) => totalArea(each.filter(counts)))
  return found / Math.max(Math.min(...all), LITTLE_DETAIL)
}

/**
 * Whether two pictures can be compared though few of their words were found.
 * @param {Alignment} alignment
 */
function isOnePage(alignment) {
  const { first, second, marks } = alignment
  const bare = marks.filter((each) => totalArea(each) < LITTLE_DETAIL).length
  const isSameSize = Math.abs(first.width - second.width) + Math.abs(first.height - second.height) <= 2
  if (bare >= (isSameSize ? 1 : 2) || isMostlyEqual(first)) return true
  return foundShare(alignment, () => true) >= ALIGNED || isOtherFont(alignment)
}

/** @param {Alignment} alignment @returns {Way} */
export function chooseWay(alignment) {
  const { first, second, matches } = alignment
  const words = matches.filter(({ isWord }) => isWord)
  const isLossy = first.isLossy || second.isLossy
  if (first.factor !== second.factor || (!isMostlyEqual(first) && isOtherRenderer(alignment, words))) {
    const strays = words.filter(({ offset }, i) => i > 0 && Math.abs(offset[0] - words[i - 1].offset[0]) === 1)
    const isOneLayout = strays.length <= words.length / 10 && (first.factor * second.factor) % 0.25 === 0
    return { ...REDRAWN, floor: (isLossy ? COMPRESSED : REDRAWN).floor, strayPx: isOneLayout ? 0 : 1 }
  }
  if (!isLossy) return EXACT
  // Words that one renderer drew differ by compression alone, so the most alike show how strong that is.
  const ripple = words.length < FEWEST_WORDS ? 0 : quantile(words, 0.25, (word) => largestError(alignment, word, 100))
  return { ...COMPRESSED, floor: Math.max(COMPRESSED.floor, ripple / RIPPLE_TO_FLOOR) }
}

/**
 * One renderer gives words the same shapes. Without compression, it repeats some pixel for pixel, but for a change of
 * their background. Icons prove nothing, since they may be bitmaps, and a lone word may be the very thing that changed.
 * @param {Alignment} alignment @param {Match[]} words
 */
function isOtherRenderer(alignment, words) {
  const isUnlike = (/** @type {{share: number, cost: number}} */ { share, cost }) =>
    words.length >= FEWEST_WORDS && quantile(words, share, (word) => word.cost) > cost
  if (alignment.first.isLossy || alignment.second.isLossy) return isUnlike(ONE_RENDERER.lossy)
  const text = words.filter(({ box }) => box[2] > 2 * box[3])
  const repeats = (/** @type {Match} */ word) =>
    largestError(alignment, word) <= largestError(alignment, word, 1) + EXACT.floor
  return isUnlike(ONE_RENDERER.lossless) || (text.length > 1 && !text.some(repeats))
}

/** @param {Alignment} alignment @param {Match} word @param {number} [samples] one is its corner @returns in levels */
function largestError({ first, second }, { box, offset }, samples) {
  const [one, other] = [coloursIn(first, box, samples), coloursIn(second, moved(box, offset), samples)]
  return Math.max(...one.map((colour, i) => Math.abs(brightness(colour) - brightness(other[i]))))
}
