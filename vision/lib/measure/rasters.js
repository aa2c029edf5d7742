// Work on whole pictures: flattening, shrinking, blurring, and finding the rows that differ.

import { brightness, contrast, packed, rgb } from './colours.js'

const CONTEXT_ROWS = 60
const RED_AND_BLUE = 0xff00ff

/** @param {Bitmap} bitmap @returns {Raster} */
export function rasterOf({ width, height, data }) {
  const bytes = data.byteOffset % 4 === 0 ? data : Uint8Array.from(data)
  return { width, height, pixels: new Int32Array(bytes.buffer, bytes.byteOffset, width * height) }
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
 * @param {Raster} a
 * @param {Raster} b
 * @returns {number[] | undefined} nothing if the pictures are identical
 */
export function equalEnds(a, b) {
  if (a.width !== b.width) return [0, 0]
  const height = Math.min(a.height, b.height)
  let [top, bottom] = [0, 0]
  while (top < height && areRowsEqual(a, top, b, top)) top++
  if (top === a.height && top === b.height) return undefined
  while (top + bottom < height && areRowsEqual(a, a.height - 1 - bottom, b, b.height - 1 - bottom)) bottom++
  for (let rows = 0; top > 0 && rows < CONTEXT_ROWS; top--) {
    if (top > 1 && !areRowsEqual(a, top - 1, a, top - 2)) rows++
  }
  for (let rows = 0; bottom > 0 && rows < CONTEXT_ROWS; bottom--) {
    if (bottom > 1 && !areRowsEqual(a, a.height - bottom, a, a.height - bottom + 1)) rows++
  }
  return [top, bottom]
}

/**
 * Shrinks each row by averaging, and writes it as a column. Doing so twice shrinks the picture.
 * @param {Raster} raster
 * @param {number} factor
 * @returns {Raster}
 */
function narrowedAndTransposed({ width, height, pixels }, factor) {
  const count = Math.max(1, Math.floor(width / factor + 0.01))
  const result = new Int32Array(count * height)
  for (let top = 0; top < height; top += 32) {
    for (let x = 0; x < count; x++) {
      const start = x * factor
      const end = Math.min(start + factor, width)
      const ends = [] // how much of the 256 parts of a pixel is used up after each source pixel
      for (let next = Math.floor(start) + 1; next < end + 1; next++) {
        ends.push(Math.round((256 * (Math.min(next, end) - start)) / (end - start)))
      }
      for (let y = top; y < Math.min(top + 32, height); y++) {
        let redAndBlue = 0x800080
        let green = 0x8000
        for (let i = 0, at = y * width + Math.floor(start), used = 0; i < ends.length; used = ends[i++]) {
          redAndBlue = (redAndBlue + Math.imul(pixels[at + i] & RED_AND_BLUE, ends[i] - used)) | 0
          green += (pixels[at + i] & 0xff00) * (ends[i] - used)
        }
        result[x * height + y] = ((redAndBlue >> 8) & RED_AND_BLUE) | ((green >> 8) & 0xff00) | (255 << 24)
      }
    }
  }
  return { width: height, height: count, pixels: result }
}

/** @param {Raster} own @param {number} factor to shrink by @param {number[]} ends from `equalEnds` @returns {Plane} */
export function planeOf(own, factor, [top, skipped]) {
  const { width, height, pixels } = factor > 1 ? narrowedAndTransposed(narrowedAndTransposed(own, factor), factor) : own
  const bottom = height - skipped
  const blurred = new Uint8Array(width * height)
  const [above, here] = [new Uint16Array(width), new Uint16Array(width)]
  // A [1, 2, 1] blur each way. Each turn blurs one row along itself, and completes the row before it.
  for (let y = top - 1; y <= bottom; y++) {
    const start = Math.max(0, Math.min(y, height - 1)) * width
    const into = Math.max(top, y - 1) * width
    let middle = brightness(pixels[start])
    for (let x = 0, left = middle; x < width; x++) {
      const right = x + 1 < width ? brightness(pixels[start + x + 1]) : middle
      const below = left + 2 * middle + right
      blurred[into + x] = (above[x] + 2 * here[x] + below + 8) >> 4
      above[x] = here[x]
      here[x] = below
      left = middle
      middle = right
    }
  }
  return { width, height, pixels, blurred, own, top, bottom }
}

/**
 * Whether most of a plane's rows are equal to the other's.
 * @param {Plane} plane
 */
export const isMostlyEqual = ({ top, bottom, height }) => bottom - top < height / 2

/**
 * Whether a picture went through JPEG or the like. In a lossless one, a run of one colour goes right up to
 * the next strong edge. Compression puts ripples between them.
 * @param {Raster} raster
 */
export function isLossy({ width, height, pixels }) {
  const [clean, rippled] = [new Set(), new Set()] // of columns, so that a long border counts once
  for (let turn = 0; turn < Math.min(height, 2000) && clean.size + rippled.size < 120; turn++) {
    const y = (turn * 7919) % height // a prime step, to take rows from all over
    for (let at = y * width + 1, end = at + width - 9, run = 0; at < end; at++) {
      const before = pixels[at - 1]
      if (pixels[at] === before) {
        run++
        continue
      }
      const edge = run < 8 ? -1 : pixels.subarray(at, at + 8).findIndex((pixel) => contrast(pixel, before) > 40)
      run = 0
      if (edge < 0) continue
      const steps = [...pixels.subarray(at, at + edge + 1)].map(
        (pixel, i) => brightness(pixel) - brightness(pixels[at + i - 1]),
      )
      const found = edge > 2 && Math.min(...steps) < 0 && Math.max(...steps) > 0 ? rippled : clean
      found.add((at + edge) % width)
    }
  }
  return rippled.size > 2 + clean.size / 5
}
