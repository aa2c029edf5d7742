// The main colours of one picture.

import { colourAt, counted, hex, pixelsIn, unlike } from './colours.js'
import { sum } from './numbers.js'
import { rasterOf } from './planes.js'

const SIDE = 256 // a sample of this many pixels each way
const MOST_COLOURS = 8
const LEAST_SHARE = 0.002
const OWN_SHARE = 0.02 // a colour as common as this is no shade of another
const REACHES = [4, 8, 16, 32, 64]

/** @param {Bitmap} bitmap @param {MeasureOptions} [options] @returns {MainColour[]} */
export function mainColours(bitmap, { region, background = [255, 255, 255] } = {}) {
  const raster = rasterOf(bitmap, background)
  const pixels = pixelsIn(region ?? [0, 0, raster.width, raster.height], SIDE ** 2).map(([x, y]) =>
    colourAt(raster, x, y),
  )
  const colours = counted(pixels).map(({ colour, count }) => ({ colour, share: count / pixels.length }))
  // A gradient or a photo has no common colour. Its shades are gathered ever more widely, until a few cover it.
  let main = colours
  for (const reach of REACHES) {
    main = gathered(colours, reach)
    if (sum(main, ({ share }) => share) >= 0.8) break
  }
  return main.map(({ colour, share }) => ({ colour: hex(colour), share }))
}

/** Adds each rare colour to a commoner one within reach. @param {{colour: Rgb, share: number}[]} colours @param {number} reach */
function gathered(colours, reach) {
  /** @type {typeof colours} */
  const groups = []
  for (const { colour, share } of colours) {
    const group = groups.find((other) => unlike(other.colour, colour) <= (share > OWN_SHARE ? 1 : reach))
    if (group) group.share += share
    else if (groups.length < 8 * MOST_COLOURS) groups.push({ colour, share })
  }
  const common = groups.filter(({ share }) => share >= LEAST_SHARE)
  return common.sort((a, b) => b.share - a.share).slice(0, MOST_COLOURS)
}
