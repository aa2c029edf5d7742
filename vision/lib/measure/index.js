// Compares two pictures by arithmetic alone. docs/design.md describes the method.
// This folder imports nothing from outside, so that a worker thread can load it from memory.

import { bestAlignment, chooseWay } from './alignment.js'
import { distance, heldInside, IN_PLACE, moved, overlap, scaled, whole } from './boxes.js'
import { differInAlpha, onOneBackground, transparentPart } from './causes.js'
import { coloursIn, hex, palette } from './colours.js'
import { listDifferences, regionAt } from './list.js'
import { equalEnds, flattened, rasterOf } from './rasters.js'

const WHITE = [255, 255, 255]

/** @param {Bitmap} one @param {Bitmap} other @param {MeasureOptions} [options] @returns {Comparison} */
export function compare(one, other, { region = whole(one), background = WHITE } = {}) {
  const sizes = [one, other].map(({ width, height }) => ({ width, height }))
  const { given, ends, clear = [], alignment } = align(one, other, background)
  const nothing = { sizes, scale: 1, approximate: false, differences: [] }
  if (!alignment) return { ...nothing, verdict: ends ? 'unaligned' : 'identical' }

  const view = { ...alignment, way: chooseWay(alignment) }
  const approximate = view.way.name !== 'exact'
  const factors = [view.first.factor, view.second.factor]
  const wanted = scaled(region, 1 / factors[0])
  const regions = listDifferences(view, wanted)
  const side = clear.findIndex(Boolean)
  const part = clear[side] && scaled(clear[side], 1 / factors[side])
  if (part && overlap(part, wanted)) {
    // Where both have transparency, the background may have hidden a shape of its own colour.
    const differs = !clear[1 - side] || (!approximate && regions.length === 0 && differInAlpha(given[0], given[1]))
    if (differs) regions.unshift({ ...regionAt('transparency', part), side })
  }

  /** @param {Box} box @param {number} side */
  const own = (box, side = 0) => heldInside(scaled(box, factors[side]), sizes[side])
  const ownLength = (/** @type {number} */ length) => Math.round(length * factors[0])
  const differences = regions.map(({ kind, box, offset, colours, by, step, extent, repeats, side, width }) => ({
    kind,
    box: own(box),
    otherBox: own(moved(box, offset), 1),
    ...(colours && { colours: colours.map(hex) }),
    ...(by && step && extent && { by: by.map(ownLength), step: step.map(ownLength), extent: own(extent), repeats: [] }),
    ...(repeats?.length && { repeats: repeats.map((box) => own(box)) }),
    ...(side !== undefined && { side }),
    ...(width && { width: ownLength(width) }),
  }))
  const verdict = differences.length > 0 ? 'different' : 'same'
  return { verdict, sizes, scale: factors[1] / factors[0], approximate, differences }
}

/**
 * The box of the second picture that shows what `region` of the first does. Nothing if they cannot be aligned.
 * @param {Bitmap} one @param {Bitmap} other @param {MeasureOptions} [options]
 */
export function locate(one, other, { region = whole(one), background = WHITE } = {}) {
  const { ends, alignment } = align(one, other, background)
  if (!alignment) return ends ? undefined : region
  const { first, second, matches } = alignment
  const [x, y, w, h] = region.map((length) => length / first.factor)
  const away = (/** @type {Match} */ { box }) => distance(box, [x + w / 2, y + h / 2, 0, 0])
  const [nearest] = [...matches, ...alignment.ends].sort((a, b) => away(a) - away(b))
  const offset = (nearest?.offset ?? IN_PLACE).map((length) => Math.round(length * second.factor))
  return heldInside(moved(scaled(region, second.factor / first.factor), offset), other)
}

/** @param {Bitmap} one @param {Bitmap} other @param {Rgb} background @returns no `ends` for identical pictures */
function align(one, other, background) {
  const given = [rasterOf(one), rasterOf(other)]
  const ends = equalEnds(given[0], given[1])
  if (!ends) return { given }
  const clear = given.map((raster) => transparentPart(raster, ends))
  return { given, ends, clear, alignment: bestAlignment(onOneBackground(given, clear, background), ends) }
}

/** @param {Bitmap} bitmap @param {MeasureOptions} [options] @returns {MainColour[]} */
export function mainColours(bitmap, { region = whole(bitmap), background = WHITE } = {}) {
  const sample = Int32Array.from(coloursIn(rasterOf(bitmap), region, 65_536))
  const { pixels } = flattened({ width: sample.length, height: 1, pixels: sample }, background)
  return palette([...pixels]).map(({ colour, share }) => ({ colour: hex(colour), share }))
}
