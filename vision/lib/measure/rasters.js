// Work on whole pictures: flattening, shrinking, blurring, and finding the rows that differ.

import { clamp } from './boxes.js'
import { brightness, contrast, packed, rgb } from './colours.js'

const CONTEXT_ROWS = 60 // of equal content, kept to align by
const RED_AND_BLUE = 0xff00ff

/** @param {Bitmap} bitmap @returns {Raster} */
export function rasterOf({ width, height, data }) {
  return { width, height, pixels: new Int32Array(data.buffer, data.byteOffset, width * height) }
}

/** @param {Raster} raster @param {Rgb} background @returns {Raster} */
export function flattened(raster, background) {
  const solid = packed(background)
  const pixels = raster.pixels.map((pixel) => {
    const alpha = (pixel >>> 24) / 255
    if (alpha === 1 || alpha === 0) return alpha === 1 ? pixel : solid
    return packed(rgb(pixel).map((level, i) => Math.round(level * alpha + background[i] * (1 - alpha))))
  })
  return { ...raster, pixels }
}

/** @param {Raster} a @param {number} row @param {Raster} b @param {number} otherRow */
function areRowsEqual({ width, pixels }, row, { pixels: others }, otherRow) {
  const step = (otherRow - row) * width
  for (let at = row * width, end = at + width; at < end; at++) if (pixels[at] !== others[at + step]) return false
  return true
}

/**
 * How many rows at the top and at the bottom are equal in both pictures, and so need no work.
 * Some rows with content are left beside those that differ, to align by.
 * @param {Raster} a @param {Raster} b
 * @returns {number[] | undefined} nothing if the pictures are identical
 */
export function equalEnds(a, b) {
  if (a.width !== b.width) return [0, 0]
  const height = Math.min(a.height, b.height)
  let [top, bottom] = [0, 0]
  while (top < height && areRowsEqual(a, top, b, top)) top++
  if (top === a.height && top === b.height) return undefined
  while (top + bottom < height && areRowsEqual(a, a.height - 1 - bottom, b, b.height - 1 - bottom)) bottom++
  const contentOf = (/** @type {number} */ row) => (areRowsEqual(a, row, a, row - 1) ? 0 : 1) // a repeat holds no mark
  for (let rows = 0; top > 0 && rows < CONTEXT_ROWS; top--) rows += contentOf(top)
  for (let rows = 0; bottom > 0 && rows < CONTEXT_ROWS; bottom--) rows += contentOf(a.height - bottom)
  return [top, bottom]
}

/**
 * The mean of `length` pixels that lie `step` apart. It starts `from` 0 to 1 into the pixel `at`, and may end in one.
 * @param {Int32Array} pixels @param {number} at @param {number} step @param {number} from @param {number} length
 */
export function meanOf(pixels, at, step, from, length) {
  let redAndBlue = 0x800080
  let green = 0x8000
  for (let i = 1, used = 0, whole = 256 / length; used < 256; i++, at += step) {
    const weight = Math.min(256, (whole * (i - from) + 0.5) | 0) - used
    redAndBlue = (redAndBlue + Math.imul(pixels[at] & RED_AND_BLUE, weight)) | 0
    green += (pixels[at] & 0xff00) * weight
    used += weight
  }
  return ((redAndBlue >> 8) & RED_AND_BLUE) | ((green >> 8) & 0xff00) | (255 << 24)
}

/** @param {Raster} own @param {number} factor @returns {Raster} */
function shrunk({ width: ownWidth, height: ownHeight, pixels: own }, factor) {
  const [width, height] = [ownWidth, ownHeight].map((length) => Math.max(1, Math.floor(length / factor + 0.01)))
  const [pixels, row] = [new Int32Array(width * height), new Int32Array(ownWidth)]
  const isPair = factor === 1.5 || factor === 2 // the mean of two equal pixels needs no arithmetic
  for (let y = 0; y < height; y++) {
    const [from, length] = [(y * factor) % 1, Math.min(factor, ownHeight - y * factor)]
    for (let x = 0, at = Math.floor(y * factor) * ownWidth; x < ownWidth; x++, at++) {
      row[x] = isPair && own[at] === own[at + ownWidth] ? own[at] : meanOf(own, at, ownWidth, from, length)
    }
    for (let x = 0; x < width; x++) {
      const at = (x * factor) | 0
      pixels[y * width + x] = isPair && row[at] === row[at + 1] ? row[at] : meanOf(row, at, 1, x * factor - at, factor)
    }
  }
  return { width, height, pixels }
}

/** @param {Raster} own @param {number} factor to shrink by @param {number[]} ends from `equalEnds` @returns {Plane} */
export function planeOf(own, factor, [top, skipped]) {
  const raster = factor > 1 ? shrunk(own, factor) : own
  const { width, height, pixels } = raster
  const bottom = height - skipped
  const [blurred, isRepeat] = [new Uint8Array(width * height), new Uint8Array(height)]
  const [above, here] = [new Uint16Array(width), new Uint16Array(width)]
  // A [1, 2, 1] blur each way. Each turn blurs one row along itself, and completes the row before it.
  for (let y = top - 1, repeats = 0; y <= bottom; y++) {
    const start = clamp(y, 0, height - 1) * width
    const into = Math.max(top, y - 1) * width
    repeats = y > top && y < height && areRowsEqual(raster, y, raster, y - 1) ? repeats + 1 : 0
    isRepeat[y - 2] = Number(repeats > 3)
    if (repeats > 2) blurred.copyWithin(into, into - width, into)
    for (let x = 0, middle = brightness(pixels[start]), left = middle; x < width && repeats <= 2; x++) {
      const right = x + 1 < width ? brightness(pixels[start + x + 1]) : middle
      const below = left + 2 * middle + right
      blurred[into + x] = (above[x] + 2 * here[x] + below + 8) >> 4
      above[x] = here[x]
      here[x] = below
      left = middle
      middle = right
    }
  }
  return { width, height, pixels, blurred, isRepeat, own, factor, top, bottom, isLossy: isLossy(own) }
}

/** @param {Plane} plane @returns whether most of its rows are equal to the other's */
export const isMostlyEqual = ({ top, bottom, height }) => bottom - top < height / 2

/**
 * Whether a picture went through JPEG or the like. In a lossless one, a run of one colour goes right up to
 * the next strong edge. Compression puts ripples between them.
 * @param {Raster} raster
 */
function isLossy({ width, height, pixels }) {
  const [clean, rippled] = [new Set(), new Set()] // of columns, so that a long border counts once
  for (let turn = 0; turn < Math.min(height, 2000) && clean.size + rippled.size < 120; turn++) {
    const y = (turn * 7919) % height // a prime step, to take rows from all over
    for (let at = y * width + 1, end = at + width - 9, run = 0; at < end; at++) {
      const before = pixels[at - 1]
      const endsRun = run >= 8 && pixels[at] !== before
      run = pixels[at] === before ? run + 1 : 0
      const edge = endsRun ? pixels.subarray(at, at + 8).findIndex((pixel) => contrast(pixel, before) > 40) : -1
      if (edge < 0) continue
      const levels = pixels.slice(at - 1, at + edge + 1).map(brightness)
      const steps = levels.slice(1).map((level, i) => level - levels[i])
      const found = edge > 2 && Math.min(...steps) < 0 && Math.max(...steps) > 0 ? rippled : clean
      found.add((at + edge) % width)
    }
  }
  return rippled.size > 2 + clean.size / 5
}
