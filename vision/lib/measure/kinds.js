// Says what kind of difference some tiles hold. A kind is claimed only on proof; the rest is `changed`.

import { boxAround, moved, nudged, overlap, totalArea } from './boxes.js'
import { CHANNELS, coloursIn, contrast, medianColour, sampleOf } from './colours.js'
import { rangeOf } from './tiles.js'

const MOST_TILES = 150 // that are sampled for colours

/** @param {Pair} pair @param {number} shift of a channel */
const stepOf = ({ a, b }, shift) => ((b >> shift) & 255) - ((a >> shift) & 255)

/** @param {View} view @param {Tile[]} tiles @returns {Finding} */
export function kindOf(view, tiles) {
  const sides = new Set(tiles.flatMap(({ match, side, isFlat }) => (match ? [0, 1] : isFlat ? [] : [side])))
  // Across scales, a letter may pass for its twin one way and not the other.
  const isBlank = (/** @type {Tile} */ { box, offset, side }) =>
    (side === 0 ? rangeOf(view.second, moved(box, offset)) : rangeOf(view.first, box)) <= view.way.floor
  const isInOneOnly = sides.size === 1 && (view.way.name === 'exact' || tiles.some(isBlank))
  if (isInOneOnly) return { kind: sides.has(0) ? 'missing' : 'added' }
  const inks = tiles.filter(({ colours }) => colours)
  if (inks.length > 0.8 * tiles.length) return { kind: 'ink', colours: inks[inks.length >> 1].colours }
  const sample = tiles.filter((_, index) => index % Math.ceil(tiles.length / MOST_TILES) === 0)
  return recolouring(view, sample) ?? { kind: 'changed' }
}

/**
 * A change of colour moves all pixels the same way, and leaves every edge where it was.
 * @param {View} view @param {Tile[]} tiles @returns {Finding | undefined}
 */
function recolouring(view, tiles) {
  const { first, second, matches } = view
  const { name, floor } = view.way
  /** @type {(at: number, other: number) => Pair} */
  const pairOf = (at, other) => ({ at, other, a: first.pixels[at], b: second.pixels[other] })
  const pairs = tiles.flatMap(({ box, offset }) => {
    const others = sampleOf(moved(box, offset), second.width)
    const all = sampleOf(box, first.width).map((at, i) => pairOf(at, others[i]))
    return all.filter(({ a, b }) => contrast(a, b) > floor)
  })
  if (pairs.length < 20) return undefined
  /** @param {number[]} colours */
  const countOf = ([from, to]) =>
    pairs.filter(({ a, b }) => contrast(a, from) <= floor && contrast(b, to) <= floor).length
  const usual = [medianColour(pairs.map(({ a }) => a)), medianColour(pairs.map(({ b }) => b))]
  const isFill = countOf(usual) > totalArea(tiles) / 3
  // A stroke's own colour is where it covers a pixel fully, and that pixel changes most.
  const most = pairs.reduce((best, pair) => (contrast(pair.a, pair.b) > contrast(best.a, best.b) ? pair : best))
  const colours = isFill || countOf(usual) > pairs.length / 2 ? usual : [most.a, most.b]
  const inWords = tiles.filter(({ match }) => match?.isWord).length / tiles.length
  const change = contrast(colours[0], colours[1])
  const needed = inWords > 0.5 ? 2 : Math.max(16, pairs.length / 8) // of pixels in just these colours
  const trend = CHANNELS.map((shift) => stepOf(most, shift))
  const against = pairs.filter((it) => CHANNELS.reduce((sum, shift, i) => sum + stepOf(it, shift) * trend[i], 0) < 0)
  const isInk = name === 'exact' && change > 4 && countOf(colours) >= needed && against.length <= pairs.length / 50
  if (!isFill && !isInk) return undefined

  const { shared, only } = countEdges(view, pairs, change)
  if (!isFill) return shared > 0 && only[0] + only[1] <= shared / 30 ? { kind: 'ink', colours } : undefined

  // A word that stands on both colours proves a fill, even one that has the page's colour, and so no outline, in one picture.
  const bounds = boxAround(tiles)
  const words = matches.filter(({ box, offset, isWord }) => {
    if (!isWord || !overlap(box, bounds)) return false
    const corners = [coloursIn(first, box, 1), coloursIn(second, moved(box, offset), 1)]
    return corners.every(([colour], side) => contrast(colour, colours[side]) <= floor)
  })
  const evidence = (change > 2 * floor ? shared : 0) + totalArea(words)
  const strays = words.length > 0 ? Math.min(...only) : only[0] + only[1]
  return (evidence > 0 || matches.length === 0) && strays <= evidence / 8 ? { kind: 'fill', colours } : undefined
}

/**
 * Counts the edges at differing pixels: those that both pictures have, and those that only the first or the second has.
 * @param {View} view @param {Pair[]} pairs @param {number} change the contrast between the two colours
 */
function countEdges({ first, second, way: { name, floor, edgePx: reach } }, pairs, change) {
  const strong = Math.max(change / 2, name === 'exact' ? floor : 2 * floor)
  const count = { shared: 0, only: [0, 0] }
  const steps = nudged([0, 0]).slice(1)
  for (const { at, other, a, b } of pairs) {
    for (const [dx, dy] of steps) {
      const here = contrast(a, first.pixels[at + reach * (dy * first.width + dx)] ?? a)
      const there = contrast(b, second.pixels[other + reach * (dy * second.width + dx)] ?? b)
      if (Math.max(here, there) <= strong) continue
      if (Math.min(here, there) < Math.min(Math.max(here, there), 2 * strong) / 8) count.only[here > there ? 0 : 1]++
      else count.shared++
    }
  }
  return count
}
