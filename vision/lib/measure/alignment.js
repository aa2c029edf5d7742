// Finds the scale at which two pictures show the same page, and how exactly they can then be compared.

import { area, IN_PLACE, moved, totalArea } from './boxes.js'
import { isOtherFont } from './causes.js'
import { brightness, coloursIn, quantile } from './colours.js'
import { findMarks } from './marks.js'
import { matchMarks } from './matches.js'
import { isLossy, isMostlyEqual, planeOf } from './rasters.js'

const WELL_ALIGNED = 0.6 // shares of the marks that were found again
const ALIGNED = 0.25
const LITTLE_DETAIL = 4000 // in area: an icon or a button
const FEWEST_WORDS = 6 // to judge a renderer by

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

/** @param {Alignment} alignment @returns {Noise} */
export function noiseOf({ first, second, matches }) {
  const words = matches.filter(({ isWord }) => isWord)
  // Pictures that share most of their rows were saved alike.
  const lossy = (isMostlyEqual(first) ? [first] : [first, second]).filter(({ own }) => isLossy(own))
  const cost = quantile(words, lossy.length > 0 ? 0.5 : 0.2, ({ cost }) => cost)
  const isOtherRenderer = words.length >= FEWEST_WORDS && cost > (lossy.length > 0 ? 0.007 : 0.001)
  const isRedrawn = first.factor !== second.factor || (isOtherRenderer && !isMostlyEqual(first))
  const strays = words.filter(({ offset }, i) => i > 0 && Math.abs(offset[0] - words[i - 1].offset[0]) === 1)
  // Words that one renderer drew differ by compression alone, so the most alike show how strong that is.
  const rippleOf = (/** @type {Match} */ { box, offset }) => {
    const [one, other] = [coloursIn(first, box, 100), coloursIn(second, moved(box, offset), 100)]
    return Math.max(...one.map((colour, i) => Math.abs(brightness(colour) - brightness(other[i])))) / 3.5
  }
  const ripple = isRedrawn || words.length < FEWEST_WORDS ? 0 : quantile(words, 0.25, rippleOf)
  return {
    isExact: lossy.length === 0 && !isRedrawn,
    isLossy: lossy.length > 0,
    isRedrawn,
    isOneLayout: !isRedrawn || (strays.length <= words.length / 10 && (first.factor * second.factor) % 0.25 === 0),
    showsStrokes: lossy.every(({ factor }) => factor > 1),
    floor: lossy.length > 0 ? Math.max(4, ripple) : 1,
  }
}
