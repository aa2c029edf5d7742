// Chooses what to put behind transparent pixels. Providers drop the alpha channel, which can leave white on white.

const SHADES = [255, 0, 128, 192] // in order of preference
const SAMPLE_SIDE = 512
const STROKE_PX = 3 // in the sample
const LEAST_CONTRAST = 48
/** Little is lost if a card's edge merges with the background. A word that merges with it is gone. */
const EDGE_WEIGHT = 0.01

/** @param {Part} part */
export function openPart({ source, box: [left, top, width, height] }) {
  return source.open().extract({ left, top, width, height })
}

/** @param {Part[]} parts @returns {Promise<Background>} the grey that hides least of these parts */
export async function backgroundFor(parts) {
  const ink = new Float64Array(256)
  const labels = []
  for (const part of parts.filter(({ source }) => source.hasAlpha)) {
    const [width, height] = part.box.slice(2).map((length) => Math.min(length, SAMPLE_SIDE))
    const sample = openPart(part).resize(width, height, { fit: 'fill', kernel: 'nearest' })
    const pixels = await sample.ensureAlpha().raw({ depth: 'uchar' }).toBuffer()
    if (!pixels.some((value, index) => index % 4 === 3 && value < 254)) continue
    labels.push(part.source.label)
    addOutlines(ink, pixels, width)
  }
  const hidden = SHADES.map((shade) =>
    ink.reduce((sum, amount, other) => (Math.abs(other - shade) < LEAST_CONTRAST ? sum + amount : sum), 0),
  )
  const shade = SHADES[hidden.indexOf(Math.min(...hidden))]
  const colour = `#${shade.toString(16).padStart(2, '0').repeat(3)}`
  return { shade, colour, notes: labels.map((label) => ({ code: 'FLATTENED', label, colour })) }
}

/** @param {Float64Array} ink how much of each shade borders on transparency @param {Buffer} pixels @param {number} width */
function addOutlines(ink, pixels, width) {
  for (const step of [4 * STROKE_PX, 4 * STROKE_PX * width]) {
    for (let at = 0; at < pixels.length; at += 4) {
      const alpha = pixels[at + 3]
      const [before, after] = [pixels[at + 3 - step] ?? alpha, pixels[at + 3 + step] ?? alpha]
      const stroke = Math.max(0, alpha - Math.max(before, after))
      const edge = Math.max(0, alpha - Math.min(before, after))
      ink[Math.round(0.3 * pixels[at] + 0.59 * pixels[at + 1] + 0.11 * pixels[at + 2])] += stroke + EDGE_WEIGHT * edge
    }
  }
}
