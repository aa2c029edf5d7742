// Finds the scale at which two pictures show the same page, and how exactly they can then be compared.

import { area, IN_PLACE, totalArea } from './boxes.js'
import { isOtherFont } from './causes.js'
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
  /** @type {{alignment?: Alignment, share: number}} */
  let best = { share: -1 }
  for (const scale of likelyScales(rasters)) {
    const factors = rasters[0].width > rasters[1].width ? [scale, 1] : [1, scale]
    const [first, second] = rasters.map((raster, side) => planeOf(raster, factors[side], equalRows))
    const marks = [findMarks(first), findMarks(second)]
    const alignment = {
      first,
      second,
      factors,
      marks,
      matches: matchMarks(first, second, marks),
      ends: endsOf(first, second),
    }
    // Words decide between scales, since photos also grow with the window.
    const share = foundShare(alignment, ({ isWord }) => isWord)
    if (share > best.share && (share >= ALIGNED || isOnePage(alignment))) best = { alignment, share }
    if (share >= WELL_ALIGNED) break
  }
  return best.alignment
}

/**
 * The equal rows at the top and at the bottom, as matches.
 * @param {Plane} first
 * @param {Plane} second
 */
function endsOf({ width, height, top, bottom }, second) {
  /** @type {Match[]} */
  const ends = [
    { box: [0, 0, width, top], offset: IN_PLACE, cost: 0, isWord: false },
    { box: [0, bottom, width, height - bottom], offset: [0, second.height - height], cost: 0, isWord: false },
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
export function noiseOf({ first, second, factors, matches }) {
  const words = matches.filter(({ isWord }) => isWord)
  const exact = words.filter(({ cost }) => cost < 0.001)
  const isRedrawn = !isMostlyEqual(first) && words.length >= FEWEST_WORDS && exact.length < words.length / 5
  const lossy = isLossy(first.own) || isLossy(second.own)
  return { isExact: !lossy && !isRedrawn && factors[0] === factors[1], isLossy: lossy, floor: lossy ? 4 : 1 }
}
