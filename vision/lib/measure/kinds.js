// Says what kind of difference some tiles hold. A kind is claimed only on proof; the rest is `changed`.

import { grown, moved } from './boxes.js'
import { contrast, inkOf, medianColour, rgb } from './colours.js'

const MOST_TILES = 400

/** @typedef {{kind: DifferenceKind, colours?: number[]}} Finding */

/** @param {Alignment} alignment @param {Tile[]} tiles @param {Noise} noise @returns {Finding} */
export function kindOf(alignment, tiles, noise) {
  const sides = new Set(tiles.flatMap(({ match, side, isFlat }) => (match ? [0, 1] : isFlat ? [] : [side])))
  if (sides.size === 1) return { kind: sides.has(0) ? 'missing' : 'added' }
  const sample = tiles.filter((_, index) => index % Math.ceil(tiles.length / MOST_TILES) === 0)
  return recolouring(alignment, sample, noise) ?? rescaledInk(alignment, tiles, noise) ?? { kind: 'changed' }
}

/**
 * A change of colour leaves every edge where it was, and moves all pixels the same way.
 * @param {Alignment} alignment
 * @param {Tile[]} tiles
 * @param {Noise} noise
 * @returns {Finding | undefined}
 */
function recolouring({ first, second }, tiles, { isExact, floor }) {
  /** @type {{at: number, other: number, a: number, b: number}[]} */
  const pixels = []
  let count = 0
  for (const { box, offset } of tiles) {
    for (let y = box[1]; y < box[1] + box[3]; y++) {
      for (let x = box[0]; x < box[0] + box[2]; x++, count++) {
        const [at, other] = [y * first.width + x, (y + offset[1]) * second.width + x + offset[0]]
        const [a, b] = [first.pixels[at], second.pixels[other]]
        if (contrast(a, b) > floor) pixels.push({ at, other, a, b })
      }
    }
  }
  if (pixels.length === 0) return undefined
  /** @param {number[]} colours */
  const countOf = ([from, to]) =>
    pixels.filter(({ a, b }) => Math.max(contrast(a, from), contrast(b, to)) <= floor).length
  const usual = [medianColour(pixels.map(({ a }) => a)), medianColour(pixels.map(({ b }) => b))]
  const isFill = countOf(usual) > count / 3
  // A stroke's own colour is where it covers a pixel fully, and that pixel changes most.
  const most = pixels.reduce((best, pixel) => (contrast(pixel.a, pixel.b) > contrast(best.a, best.b) ? pixel : best))
  const colours = isFill ? usual : [most.a, most.b]
  if (!isFill && (!isExact || pixels.length < 20 || countOf(colours) < 2 || !areAlongOneLine(pixels, colours)))
    return undefined

  const strong = Math.max(contrast(colours[0], colours[1]) / 2, isExact ? 1 : 2 * floor)
  let [shared, onlyFirst, onlySecond] = [0, 0, 0]
  for (const { at, other } of pixels) {
    for (const [dx, dy] of [
      [1, 0],
      [-1, 0],
      [0, 1],
      [0, -1],
    ]) {
      const reach = isExact ? 1 : 3
      const here = contrast(first.pixels[at], first.pixels[at + reach * (dy * first.width + dx)])
      const there = contrast(second.pixels[other], second.pixels[other + reach * (dy * second.width + dx)])
      if (Math.max(here, there) <= strong) continue
      if (there < Math.min(here, 2 * strong) / 8) onlyFirst++
      else if (here < Math.min(there, 2 * strong) / 8) onlySecond++
      else shared++
    }
  }
  // A box that has the page's colour in one picture has an outline only in the other. What is on it shows that it is there.
  const holdsWord = isFill && tiles.some(({ match }) => match?.isWord)
  const movedEdges = holdsWord ? Math.min(onlyFirst, onlySecond) : onlyFirst + onlySecond
  return movedEdges <= shared / (isFill ? 8 : 30) ? { kind: isFill ? 'fill' : 'ink', colours } : undefined
}

/**
 * Whether nearly every pixel changed by a part of the step between two colours.
 * @param {{a: number, b: number}[]} pixels
 * @param {number[]} colours
 */
function areAlongOneLine(pixels, [from, to]) {
  /** @param {number} a @param {number} b */
  const stepOf = (a, b) => rgb(b).map((level, i) => level - rgb(a)[i])
  const whole = stepOf(from, to)
  const length = Math.hypot(...whole)
  const strays = pixels.filter(({ a, b }) => {
    const step = stepOf(a, b)
    const part = Math.max(0, step.reduce((total, level, i) => total + level * whole[i], 0) / length ** 2)
    return Math.hypot(...step.map((level, i) => level - part * whole[i])) > 4 + length / 4
  })
  return strays.length <= pixels.length / 50
}

/**
 * Across scales, a word has another colour if its strokes and its amount of ink both say so, by the same ratio.
 * Bolder text has more ink in strokes of the same colour. JPEG keeps no colour of a thin stroke.
 * @param {Alignment} alignment
 * @param {Tile[]} tiles
 * @param {Noise} noise
 * @returns {Finding | undefined}
 */
function rescaledInk({ first, second }, tiles, { isExact, isLossy }) {
  const words = tiles.flatMap(({ match }) => (match?.isWord ? [match] : []))
  if (isExact || isLossy || words.length < 0.8 * tiles.length) return undefined
  const { box, offset, cost } = words.reduce((a, b) => (b.box[2] > a.box[2] ? b : a))
  const inks = [inkOf(first, grown(box, 1)), inkOf(second, grown(moved(box, offset), 1))]
  const [one, other] = inks.map(
    ({ amount, colour, background }) =>
      Math.hypot(...amount) / Math.hypot(...rgb(colour).map((level, i) => level - rgb(background)[i])),
  )
  const colours = inks.map(({ colour }) => colour)
  const isProven = cost < 0.05 && Math.abs(Math.log(one / other)) < 0.12 && contrast(colours[0], colours[1]) >= 16
  return isProven && contrast(inks[0].background, inks[1].background) <= 2 ? { kind: 'ink', colours } : undefined
}
