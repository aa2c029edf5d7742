// Finds text and icons whose colour changed. No pixel of a thin stroke is to be trusted, but their sum is.

import { apart } from './align.js'
import { area, grown, heldInside, moved } from './boxes.js'
import { between, colourAt, middle, strongest, unlike } from './colours.js'
import { quantile } from './numbers.js'
import { brightness } from './planes.js'

const LARGEST_PHRASE = 200_000
const LEAST_CHANGE = 0.03
const HEADROOM = 2
const BOLDER = 0.2 // bold text has about half as much ink again

/** @param {Rgb} colour */
const saturation = (colour) => Math.max(...colour) - Math.min(...colour)

/** The colour along the top and bottom of a box. @param {Raster} raster @param {Box} box */
function groundOf(raster, box) {
  const [x, y, w, h] = heldInside(box, raster)
  /** @type {Rgb[]} */
  const rim = []
  for (let i = 0; i < w; i += 2) rim.push(colourAt(raster, x + i, y), colourAt(raster, x + i, y + h - 1))
  const colour = middle(rim)
  return { colour, isPlain: rim.filter((other) => unlike(other, colour) <= 24).length > 0.8 * rim.length }
}

/**
 * By how much all that is in a box departs from its ground. The brightness of faint pixels is left out: JPEG's ripples
 * would cancel, but on white their brighter half is clipped.
 * @param {Raster} raster @param {Box} box @param {Rgb} ground @param {number} faint
 */
function massOf(raster, box, ground, faint) {
  const [x, y, w, h] = heldInside(box, raster)
  const level = brightness(Uint8Array.from(ground), 0)
  const mass = [0, 0, 0]
  for (let row = y; row < y + h; row++) {
    for (let at = (row * raster.width + x) * 3; at < (row * raster.width + x + w) * 3; at += 3) {
      const departure = brightness(raster.rgb, at) - level
      const ripple = Math.abs(departure) < faint ? departure : 0
      for (let channel = 0; channel < 3; channel++) mass[channel] += raster.rgb[at + channel] - ground[channel] - ripple
    }
  }
  return mass
}

/** @param {Plane} first @param {Plane} second @param {Place} place @param {Noise} noise */
export function inkMasses(first, second, { box, otherBox }, { lossy, compressed, floor }) {
  const grounds = [groundOf(first, box), groundOf(second, otherBox)]
  const { colour: ground, isPlain } = grounds[lossy[0] ? 1 : 0]
  const faint = compressed ? 16 : 0
  const each = [massOf(first, box, ground, faint), massOf(second, otherBox, ground, faint)]
  return { ground, each, isPlain: isPlain && unlike(grounds[0].colour, grounds[1].colour) <= 2 * floor }
}

/** @param {Alignment} alignment @param {Noise} noise @returns {Region[]} */
export function recoloured(alignment, noise) {
  const { first, second, matches } = alignment
  const phrases = []
  for (const pieces of Map.groupBy(matches, ({ whole }) => whole).values()) {
    const phrase = weigh(pieces, alignment, noise)
    if (phrase) phrases.push(phrase)
  }
  const headroom = noise.redrawn || noise.compressed ? HEADROOM : 0
  const leastHue = LEAST_CHANGE + headroom * quantile(phrases, 0.6, ({ hue }) => hue)
  const leastStrength = LEAST_CHANGE + headroom * quantile(phrases, 0.6, ({ strength }) => strength)
  const regions = []
  for (const { box, otherBox, hue, strength, size, isRedrawn } of phrases) {
    let isStronger = strength > leastStrength
    if (isRedrawn && !noise.compressed) {
      // Each rendering has its own idea of how heavy text is, so the middles of the strokes must differ too.
      isStronger = strength > 2 * LEAST_CHANGE && unlike(strongest(first, box), strongest(second, otherBox)) > 20
      isStronger ||= strength > leastStrength + BOLDER
    }
    const weight = (size * (strength + hue)) / 4
    if (isStronger || hue > leastHue)
      regions.push({ box, otherBox, weight, isFill: false, inText: true, sides: [true, true] })
  }
  return regions
}

/** How the ink of one phrase changed in hue and in strength, if that can be told. @param {Match[]} pieces @param {Alignment} alignment @param {Noise} noise */
function weigh(pieces, { first, second }, noise) {
  const [{ offset, whole, kind }] = pieces
  if (kind !== 'word' || area(whole) > LARGEST_PHRASE || pieces.some((piece) => apart(piece.offset, offset) > 1)) return
  const box = grown(whole, 2)
  const otherBox = moved(box, offset)
  const { each, ground, isPlain } = inkMasses(first, second, { box, otherBox }, noise)
  const sizes = each.map((mass) => Math.hypot(...mass))
  if (!isPlain || Math.min(...sizes) < 8 * area(box)) return
  const hues = each.map((mass, side) => mass.map((amount) => amount / sizes[side]))
  const strength = Math.abs(Math.log(sizes[1] / sizes[0]))
  // JPEG spills and clips strong colours, and loses faint ones.
  const spill = noise.compressed
    ? Math.min(...hues.map(saturation)) + saturation(ground) / 128 + (8 * area(box)) / sizes[0]
    : 0
  return {
    ...{ box, otherBox, size: sizes[0] },
    hue: Math.max(0, between(hues[0], hues[1]) - spill / 3),
    strength: Math.max(0, strength - spill / 10),
    // A change of colour alone costs a match half the square of its strength.
    isRedrawn: noise.redrawn || pieces.some(({ cost }) => cost > strength ** 2 / 2 + 0.002),
  }
}
