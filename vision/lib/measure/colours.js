// Reads colours off pixels. A colour is one number, with red in its lowest byte.

import { heldInside } from './boxes.js'

export const CHANNELS = [0, 8, 16]
const MOST_COLOURS = 8
const LEAST_SHARE = 0.002 // of the pixels, for a main colour
const OWN_SHARE = 0.02 // a colour as common as this is no shade of another

/** @param {number} colour @returns {Rgb} */
export const rgb = (colour) => CHANNELS.map((shift) => (colour >> shift) & 255)

/** @param {Rgb} levels */
export const packed = ([red, green, blue]) => red | (green << 8) | (blue << 16) | (255 << 24)

/** @param {number} colour */
export const hex = (colour) => `#${rgb(colour).reduce((text, level) => text + level.toString(16).padStart(2, '0'), '')}`

/** @param {number} colour */
export const brightness = (colour) =>
  (77 * (colour & 255) + 150 * ((colour >> 8) & 255) + 29 * ((colour >> 16) & 255) + 128) >> 8

/** @param {number} colour */
export const redness = (colour) => (colour & 255) - ((colour >> 8) & 255)

/** @param {number} colour */
export const blueness = (colour) => ((colour >> 16) & 255) - ((colour >> 8) & 255)

/** @param {number} colour */
export const saturation = (colour) => Math.max(...rgb(colour)) - Math.min(...rgb(colour))

/** @param {number} a @param {number} b @returns the largest difference in a channel */
export function contrast(a, b) {
  const red = Math.abs((a & 255) - (b & 255))
  const green = Math.abs(((a >> 8) & 255) - ((b >> 8) & 255))
  return Math.max(red, green, Math.abs(((a >> 16) & 255) - ((b >> 16) & 255)))
}

/** @template T @param {T[]} items @param {number} share @param {(item: T) => number} [valueOf] */
export const quantile = (items, share, valueOf = Number) =>
  new Float64Array(items.map(valueOf)).sort()[Math.floor(items.length * share)]

/** @param {number[]} colours */
export const medianColour = (colours) =>
  packed(CHANNELS.map((shift) => quantile(colours, 0.5, (colour) => (colour >> shift) & 255)))

/**
 * The indexes of a box's pixels in a picture of some width, or of an even sample if they are too many.
 * @param {Box} box @param {number} width
 */
export function sampleOf([x, y, w, h], width, most = Infinity) {
  const count = Math.min(w * h, most)
  const indexes = []
  for (let i = 0; i < count; i++) {
    const column = count === w * h ? i % w : Math.floor(((i * 0.618034) % 1) * w) // the golden ratio makes no grid
    indexes.push((y + Math.floor((i * h) / count)) * width + x + column)
  }
  return indexes
}

/** @param {Raster} raster @param {Box} box */
export const coloursIn = (raster, box, most = 4000) =>
  sampleOf(heldInside(box, raster), raster.width, most).map((at) => raster.pixels[at])

/**
 * The commonest colours, each with its near shades. In a gradient or a photo no colour is common,
 * so shades are gathered ever more widely, until a few cover it.
 * @param {number[]} pixels
 */
export function palette(pixels) {
  const colours = [...Map.groupBy(pixels, (pixel) => pixel)]
    .map(([colour, same]) => ({ colour, share: same.length / pixels.length }))
    .sort((a, b) => b.share - a.share)
  for (let reach = 4; ; reach *= 2) {
    /** @type {typeof colours} */
    const groups = []
    for (const { colour, share } of colours) {
      const group = groups.find((other) => contrast(other.colour, colour) <= (share > OWN_SHARE ? 1 : reach))
      if (group) group.share += share
      else if (groups.length < 8 * MOST_COLOURS) groups.push({ colour, share })
    }
    const common = groups.filter(({ share }) => share >= LEAST_SHARE).sort((a, b) => b.share - a.share)
    const main = common.slice(0, MOST_COLOURS)
    if (reach === 64 || main.reduce((total, { share }) => total + share, 0) >= 0.8) return main
  }
}
