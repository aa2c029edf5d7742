// Reads colours off pixels.

import { heldInside, scaled } from './boxes.js'
import { highest, quantile } from './numbers.js'

const SAMPLES = 8000

/** @param {Rgb} colour */
export const hex = (colour) =>
  `#${[...Uint8ClampedArray.from(colour)].map((level) => level.toString(16).padStart(2, '0')).join('')}`

/** The largest difference in a channel. @param {Rgb} a @param {Rgb} b */
export const unlike = (a, b) => Math.max(Math.abs(a[0] - b[0]), Math.abs(a[1] - b[1]), Math.abs(a[2] - b[2]))

/** @param {Rgb} a @param {Rgb} b */
export const between = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2])

/** @param {Raster} raster @param {number} x @param {number} y @returns {Rgb} */
export function colourAt({ rgb, width }, x, y) {
  const at = (y * width + x) * 3
  return [rgb[at], rgb[at + 1], rgb[at + 2]]
}

/** Every pixel of a box, or an even sample of a large one. @param {Box} box @returns {Offset[]} */
export function pixelsIn([x, y, w, h], most = SAMPLES) {
  /** @type {Offset[]} */
  const pixels = []
  const count = Math.min(w * h, most)
  for (let i = 0; i < count; i++) {
    const column = count === w * h ? i % w : Math.floor(((i * 0.618034) % 1) * w) // the golden ratio makes no grid
    pixels.push([x + column, y + Math.floor((i * h) / count)])
  }
  return pixels
}

/** Commonest first. @param {Rgb[]} colours */
export function counted(colours) {
  const alike = Map.groupBy(colours, ([red, green, blue]) => (red << 16) | (green << 8) | blue)
  return [...alike.values()].map((same) => ({ colour: same[0], count: same.length })).sort((a, b) => b.count - a.count)
}

/** @param {Raster} raster */
export function pixelsOf(raster) {
  return pixelsIn([0, 0, raster.width, raster.height], Infinity).map(([x, y]) => colourAt(raster, x, y))
}

/** The colours of a box, from the image at its own scale. @param {Plane} plane @param {Box} box */
export function ownColours({ own, width }, box) {
  return pixelsIn(heldInside(scaled(box, own.width / width), own)).map(([x, y]) => colourAt(own, x, y))
}

/** The median of each channel: the ground, even if that is a gradient. @param {Rgb[]} colours */
export const middle = (colours) => [0, 1, 2].map((channel) => quantile(colours, 0.5, (colour) => colour[channel]))

/** The colour that is furthest from the ground. @param {Plane} plane @param {Box} box */
export function strongest(plane, box) {
  const colours = ownColours(plane, box)
  const ground = middle(colours)
  return highest(colours, (colour) => between(colour, ground))
}
