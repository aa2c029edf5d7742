// What to put behind transparent pixels. Providers drop the alpha channel, which leaves white on transparent blank.

const WHITE = { name: 'white', colour: '#ffffff', shade: 255 }
const GROUNDS = [WHITE, { name: 'black', colour: '#000000', shade: 0 }, { name: 'grey', colour: '#808080', shade: 128 }]
const SAMPLE_SIDE = 256
const LEAST_CONTRAST = 48
const NEGLIGIBLE_SHARE = 0.02

/** A pipeline of one part of an image, upright and at full resolution. @param {Part} part */
export function openPart({ source, box: [left, top, width, height] }) {
  return source.open().extract({ left, top, width, height })
}

/**
 * The first ground that hides next to nothing of these parts, or else the one that hides least.
 * @param {Part[]} parts
 * @returns {Promise<Ground>}
 */
export async function groundFor(parts) {
  const ink = new Float64Array(256) // how much of each shade borders on what is transparent
  const transparent = []
  for (const part of parts.filter(({ source }) => source.hasAlpha)) {
    const sample = openPart(part).resize(SAMPLE_SIDE, SAMPLE_SIDE, { fit: 'fill' })
    /** @type {Buffer} */
    const pixels = await sample.ensureAlpha().raw({ depth: 'uchar' }).toBuffer()
    if (!pixels.some((value, index) => index % 4 === 3 && value < 254)) continue
    transparent.push(part.source.label)
    for (let at = 0; at < pixels.length; at += 4) {
      // Only an outline can merge with the ground. By area, a chart's bars would outvote its labels.
      if ([0, -4, 4, -4 * SAMPLE_SIDE, 4 * SAMPLE_SIDE].every((step) => (pixels[at + step + 3] ?? 255) >= 254)) continue
      const [red, green, blue, alpha] = pixels.subarray(at, at + 4)
      ink[Math.round(0.3 * red + 0.59 * green + 0.11 * blue)] += alpha
    }
  }
  if (transparent.length === 0) return { colour: WHITE.colour, notes: [] }

  const negligible = NEGLIGIBLE_SHARE * ink.reduce((sum, amount) => sum + amount)
  /** @param {{shade: number}} ground */
  const hidden = ({ shade }) =>
    ink.reduce((sum, amount, other) => (Math.abs(other - shade) < LEAST_CONTRAST ? sum + amount : sum), 0)
  const { name, colour } =
    GROUNDS.find((ground) => hidden(ground) <= negligible) ??
    GROUNDS.toSorted((one, other) => hidden(one) - hidden(other))[0]
  return { colour, notes: transparent.map((label) => `What is transparent in ${label} was made ${name} (${colour}).`) }
}
