// Compares two pictures by arithmetic alone. docs/design.md describes the method.
// This folder imports nothing from outside, so that it also runs in a worker thread and in a browser.

import { bestAlignment, noiseOf } from './alignment.js'
import { distance, heldInside, IN_PLACE, moved, overlap, scaled, whole } from './boxes.js'
import { differInAlpha, onOneBackground, transparentPart } from './causes.js'
import { coloursIn, hex, palette } from './colours.js'
import { listDifferences, regionAt } from './list.js'
import { equalEnds, flattened, isMostlyEqual, rasterOf } from './rasters.js'

/** Callers shrink larger pictures first, to bound the memory that a comparison takes. */
export const MAX_PIXELS = 54_000_000

const WHITE = [255, 255, 255]

/** @param {Bitmap} one @param {Bitmap} other @param {MeasureOptions} [options] @returns {Comparison} */
export function compare(one, other, { region = whole(one), background = WHITE } = {}) {
  const sizes = [one, other].map(({ width, height }) => ({ width, height }))
  const nothing = { sizes, scale: 1, approximate: false, differences: [], landmarks: [], likeness: 0 }
  const given = [rasterOf(one), rasterOf(other)]
  const ends = equalEnds(given[0], given[1])
  if (!ends) return { ...nothing, verdict: 'identical', likeness: 1 }
  const clear = given.map((raster) => transparentPart(raster, ends))
  const alignment = bestAlignment(onOneBackground(given, clear, background), ends)
  if (!alignment) return { ...nothing, verdict: 'unaligned' }

  const view = { ...alignment, ...noiseOf(alignment) }
  const factors = [view.first.factor, view.second.factor]
  const wanted = scaled(region, 1 / factors[0])
  const regions = listDifferences(view, wanted)
  const side = clear.findIndex(Boolean)
  const part = clear[side] && scaled(clear[side], 1 / factors[side])
  if (part && overlap(part, wanted)) {
    // Where both have transparency, the background may have hidden a shape of its own colour.
    const differs = !clear[1 - side] || (view.isExact && regions.length === 0 && differInAlpha(given[0], given[1]))
    if (differs) regions.unshift({ ...regionAt('transparency', part), side })
  }

  /** @param {Box} box @param {number} side */
  const own = (box, side = 0) => heldInside(scaled(box, factors[side]), sizes[side])
  const ownLength = (/** @type {number} */ length) => Math.round(length * factors[0])
  /** @param {{box: Box, offset: Offset}} item */
  const placeOf = ({ box, offset }) => ({ box: own(box), otherBox: own(moved(box, offset), 1) })
  const differences = regions.map(({ kind, colours, by, step, extent, repeats, side, width, ...place }) => ({
    kind,
    ...placeOf(place),
    ...(colours && { colours: colours.map(hex) }),
    ...(by && step && extent && { by: by.map(ownLength), step: step.map(ownLength), extent: own(extent), repeats: [] }),
    ...(repeats?.length && { repeats: repeats.map((box) => own(box)) }),
    ...(side !== undefined && { side }),
    ...(width && { width: ownLength(width) }),
  }))
  const landmarks = [...alignment.matches, ...alignment.ends].map(placeOf)
  const verdict = differences.length > 0 ? 'different' : 'same'
  const likeness = isMostlyEqual(view.first) ? 1 : Math.min(alignment.share, 1)
  const scale = factors[1] / factors[0]
  return { verdict, sizes, scale, approximate: !view.isExact, differences, landmarks, likeness }
}

/**
 * The box of the second picture that shows what `region` of the first does. Nothing if they cannot be aligned.
 * @param {Bitmap} one @param {Bitmap} other @param {MeasureOptions} [options]
 */
export function locate(one, other, { region = whole(one), background = WHITE } = {}) {
  const given = [rasterOf(one), rasterOf(other)]
  const ends = equalEnds(given[0], given[1])
  if (!ends) return region
  const clear = given.map((raster) => transparentPart(raster, ends))
  const alignment = bestAlignment(onOneBackground(given, clear, background), ends)
  if (!alignment) return undefined
  const { first, second, matches } = alignment
  const [x, y, w, h] = region.map((length) => length / first.factor)
  const away = (/** @type {Match} */ { box }) => distance(box, [x + w / 2, y + h / 2, 0, 0])
  const [nearest] = [...matches, ...alignment.ends].sort((a, b) => away(a) - away(b))
  const offset = (nearest?.offset ?? IN_PLACE).map((length) => Math.round(length * second.factor))
  return heldInside(moved(scaled(region, second.factor / first.factor), offset), other)
}

/**
 * The box of the second picture that shows what a box of the first does.
 * @param {Pick<Comparison, 'sizes' | 'scale' | 'landmarks'>} comparison
 * @param {Box} box
 */
export function correspondingBox({ sizes, scale, landmarks }, box) {
  const centre = /** @type {Box} */ ([box[0] + box[2] / 2, box[1] + box[3] / 2, 0, 0])
  const [nearest] = landmarks.toSorted((a, b) => distance(a.box, centre) - distance(b.box, centre))
  const offset = [0, 1].map((axis) => (nearest ? Math.round(nearest.otherBox[axis] - nearest.box[axis] * scale) : 0))
  return heldInside(moved(scaled(box, scale), offset), sizes[1])
}

/** @param {Bitmap} bitmap @param {MeasureOptions} [options] @returns {MainColour[]} */
export function mainColours(bitmap, { region = whole(bitmap), background = WHITE } = {}) {
  const sample = Int32Array.from(coloursIn(rasterOf(bitmap), region, 65_536))
  const { pixels } = flattened({ width: sample.length, height: 1, pixels: sample }, background)
  return palette([...pixels]).map(({ colour, share }) => ({ colour: hex(colour), share }))
}
