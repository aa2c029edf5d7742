// Pictures in the forms that the comparison reads.

/** @param {Bitmap} bitmap @param {Rgb} background @returns {Raster} */
export function rasterOf({ width, height, data }, background) {
  const rgb = new Uint8Array(width * height * 3)
  for (let at = 0; at < width * height; at++) {
    const alpha = data[4 * at + 3] / 255
    for (let i = 0; i < 3; i++) rgb[3 * at + i] = data[4 * at + i] * alpha + background[i] * (1 - alpha) + 0.5
  }
  return { width, height, rgb }
}

/** @param {Raster} raster @param {number} factor @returns {Raster} */
function shrunk(raster, factor) {
  const [width, height] = [raster.width, raster.height].map((side) => Math.max(1, Math.floor(side / factor)))
  const rgb = new Uint8Array(width * height * 3)
  for (let at = 0; at < rgb.length; at++) {
    const [x, y] = [(Math.floor(at / 3) % width) * factor, Math.floor(at / 3 / width) * factor]
    let total = 0
    for (let row = Math.floor(y); row < Math.min(y + factor, raster.height); row++) {
      for (let column = Math.floor(x); column < Math.min(x + factor, raster.width); column++) {
        const share =
          (Math.min(row + 1, y + factor) - Math.max(row, y)) * (Math.min(column + 1, x + factor) - Math.max(column, x))
        total += share * raster.rgb[(row * raster.width + column) * 3 + (at % 3)]
      }
    }
    rgb[at] = total / factor ** 2 + 0.5
  }
  return { width, height, rgb }
}

/** @param {Raster} own @param {number} factor to shrink by @returns {Plane} */
export function planeOf(own, factor) {
  const raster = factor > 1 ? shrunk(own, factor) : own
  const { width, height, rgb } = raster
  const soft = new Uint8Array(width * height)
  const rows = [0, 1, 2].map(() => new Uint16Array(width)) // the last three, each blurred along itself
  blurRow(raster, 0, rows[0])
  for (let y = 0; y < height; y++) {
    blurRow(raster, Math.min(y + 1, height - 1), rows[(y + 1) % 3])
    blend(rows[Math.max(y - 1, 0) % 3], rows[y % 3], rows[(y + 1) % 3], soft.subarray(y * width))
  }
  return { width, height, rgb, soft, own }
}

/** @param {Uint8Array} rgb @param {number} at */
export const brightness = (rgb, at) => (77 * rgb[at] + 150 * rgb[at + 1] + 29 * rgb[at + 2] + 128) >> 8

/** @param {Raster} raster @param {number} y @param {Uint16Array} row */
function blurRow({ width, rgb }, y, row) {
  let here = brightness(rgb, y * width * 3)
  let left = here
  for (let x = 0; x < width; x++) {
    const right = brightness(rgb, (y * width + Math.min(x + 1, width - 1)) * 3)
    row[x] = left + 2 * here + right
    left = here
    here = right
  }
}

/** @param {Uint16Array} above @param {Uint16Array} here @param {Uint16Array} below @param {Uint8Array} into */
function blend(above, here, below, into) {
  for (let x = 0; x < here.length; x++) into[x] = (above[x] + 2 * here[x] + below[x] + 8) >> 4
}
