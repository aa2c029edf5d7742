// Chooses the grey to put behind transparent pixels. Providers drop the alpha channel, which can leave white on white.

const SHADES = [255, 0, 128, 192] // in order of preference
const SAMPLE_SIDE = 512
/** In the sample, a pixel with transparency this near on both sides is part of a letter or a line. */
const STROKE_PX = 3
/** What differs this much in brightness from the background is easy to read. The closer, the more it is hidden. */
const GOOD_CONTRAST = 100
/** Little is lost if a card's edge merges with the background. A word that merges with it is gone. */
const EDGE_WEIGHT = 0.001

/** @param {Part} part */
export function openPart({ source, box: [left, top, width, height] }) {
  return source.open().extract({ left, top, width, height })
}

/** @param {Part[]} parts @returns {Promise<Background>} */
export async function backgroundFor(parts) {
  const outlines = new Float64Array(256)
  const labels = []
  for (const part of parts.filter(({ source }) => source.hasAlpha)) {
    const [width, height] = part.box.slice(2).map((length) => Math.min(length, SAMPLE_SIDE))
    const sample = openPart(part).resize(width, height, { fit: 'fill', kernel: 'nearest' })
    const rgba = await sample.ensureAlpha().raw({ depth: 'uchar' }).toBuffer()
    if (isOpaque(rgba)) continue
    labels.push(part.source.label)
    addOutlines(outlines, rgba, width)
  }
  const hidden = SHADES.map((shade) => hiddenBy(shade, outlines))
  const shade = SHADES[hidden.indexOf(Math.min(...hidden))]
  const colour = `#${shade.toString(16).padStart(2, '0').repeat(3)}`
  return { shade, colour, notes: labels.map((label) => ({ code: 'FLATTENED', label, colour })) }
}

/** @param {Buffer} rgba */
function isOpaque(rgba) {
  for (let at = 3; at < rgba.length; at += 4) if (rgba[at] < 254) return false
  return true
}

/**
 * Adds the pixels that border on transparency to a histogram of brightness. Only those can merge with a background.
 * @param {Float64Array} outlines
 * @param {Buffer} rgba
 * @param {number} width
 */
function addOutlines(outlines, rgba, width) {
  const across = 4 * STROKE_PX
  const down = across * width
  for (const step of [across, down]) {
    for (let at = 0; at < rgba.length; at += 4) {
      const alpha = rgba[at + 3]
      const before = rgba[at + 3 - step] ?? alpha
      const after = rgba[at + 3 + step] ?? alpha
      const stroke = Math.max(0, alpha - Math.max(before, after)) // clear on both sides
      const edge = Math.max(0, alpha - Math.min(before, after)) // clear on one side at least
      const brightness = Math.round(0.3 * rgba[at] + 0.59 * rgba[at + 1] + 0.11 * rgba[at + 2])
      outlines[brightness] += stroke + EDGE_WEIGHT * edge
    }
  }
}

/** @param {number} shade @param {Float64Array} outlines */
function hiddenBy(shade, outlines) {
  const shareHidden = (/** @type {number} */ brightness) =>
    Math.max(0, 1 - Math.abs(brightness - shade) / GOOD_CONTRAST)
  return outlines.reduce((sum, amount, brightness) => sum + amount * shareHidden(brightness), 0)
}
