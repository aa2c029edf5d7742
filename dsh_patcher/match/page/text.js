// Reads where the page's text lies, line by line, and draws specimens of its fonts.

/** @typedef {{family: string, size: number, weight: number, slant: string, spacing: number}} Font */

const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (
  new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true })
)

/** @param {Font} font */
const shorthand = ({ slant, weight, size, family }) => `${slant} ${weight} ${size}px ${family}`

/** @param {string} text @param {Font} font */
export function measure(text, font) {
  pen.font = shorthand(font)
  pen.letterSpacing = `${font.spacing}px`
  pen.textRendering = /** @type {CanvasTextRendering} */ (
    getComputedStyle(document.documentElement).textRendering === 'auto' ? 'auto' : 'geometricPrecision'
  )
  return pen.measureText(text)
}

/** Any CSS colour, as sRGB with an alpha from 0 to 1. @param {string} colour */
export function rgba(colour) {
  pen.clearRect(0, 0, 1, 1)
  pen.fillStyle = colour
  pen.fillRect(0, 0, 1, 1)
  const [red, green, blue, alpha] = pen.getImageData(0, 0, 1, 1).data
  return [red, green, blue, alpha / 255]
}

/** @param {string} letter @param {string} before @param {string} transform */
function transformed(letter, before, transform) {
  if (transform === 'lowercase') return letter.toLowerCase()
  const isUpper = transform === 'uppercase' || (transform === 'capitalize' && !/\S/.test(before))
  return isUpper ? letter.toUpperCase() : letter
}

/**
 * A text node's lines, each with the x at which each of its characters starts, and at which the last ends.
 * @param {Text} node
 * @param {CSSStyleDeclaration} style
 */
export function linesOfNode(node, style) {
  /** @type {{text: string, edges: number[], top: number, bottom: number}[]} */
  const lines = []
  const range = new Range()
  for (const { 0: letter, index } of node.data.matchAll(/[^\s\p{Cf}\p{Co}]/gu)) {
    range.setStart(node, index)
    range.setEnd(node, index + letter.length)
    const rect = [...range.getClientRects()].at(-1)
    if (!rect?.width) continue
    const before = node.data[index - 1] ?? ''
    let line = lines.at(-1)
    if (!line || Math.abs(rect.top - line.top) > rect.height / 3) {
      lines.push((line = { text: '', edges: [rect.left], top: rect.top, bottom: rect.bottom }))
    } else if (/\s/.test(before)) {
      line.text += ' '
      line.edges.push(rect.left)
    }
    for (const shown of transformed(letter, before, style.textTransform)) {
      line.text += shown
      line.edges.push(rect.right)
    }
  }
  return lines
}

/**
 * The first line in a form field, which no range reaches.
 * @param {Element} field
 * @param {string} text
 * @param {Font} font
 */
export function lineOfField(field, text, font) {
  const [style, box] = [getComputedStyle(field), field.getBoundingClientRect()]
  const { width, fontBoundingBoxAscent, fontBoundingBoxDescent } = measure(text, font)
  const [left, right, above, below] = ['left', 'right', 'top', 'bottom'].map(
    (side) =>
      parseFloat(style.getPropertyValue(`padding-${side}`)) +
      parseFloat(style.getPropertyValue(`border-${side}-width`)),
  )
  const height = fontBoundingBoxAscent + fontBoundingBoxDescent
  const room = field.localName === 'textarea' ? parseFloat(style.lineHeight) || height : box.height - above - below
  const top = box.top + above + (room - height) / 2
  const along = { center: 0.5, right: 1, end: 1 }[style.textAlign] ?? 0
  const start = box.left + left + along * (box.width - left - right - width)
  const letters = [...text]
  const edges = letters.map((_, count) => start + measure(letters.slice(0, count).join(''), font).width)
  return { text, edges: [...edges, start + width], top, bottom: top + height }
}

/**
 * Draws words in an exact outline, as a design tool does: large, and then reduced to the design's pixels.
 * @param {string} text
 * @param {Font} font
 * @param {number} scale the design's pixels to a CSS pixel
 * @param {number} phase the part of a pixel by which the baseline is lowered
 */
export async function drawSpecimen(text, font, scale, phase) {
  await document.fonts.load(shorthand(font), text).catch(() => {})
  const fine = font.size * scale < 40 ? 4 : 1
  const advance = measure(text, font).width
  const [left, baseline] = [font.size * 0.5, font.size * 1.25].map((length) => Math.ceil(length * scale))
  const [width, height] = [2 * left + Math.ceil(Math.abs(advance) * scale), baseline + left + 2]
  Object.assign(pen.canvas, { width: width * fine, height: height * fine })
  measure(text, font)
  pen.setTransform(scale * fine, 0, 0, scale * fine, left * fine, (baseline + phase) * fine)
  pen.fillStyle = 'grey' // the browser thickens white text and thins black
  pen.fillText(text, 0, 0)
  const { data } = pen.getImageData(0, 0, width * fine, height * fine)
  const cover = new Float32Array(width * height)
  for (let y = 0, alpha = 3; y < height * fine; y++) {
    const row = Math.floor(y / fine) * width
    for (let x = 0; x < width * fine; x++, alpha += 4) cover[row + Math.floor(x / fine)] += data[alpha] / fine ** 2
  }
  Object.assign(pen.canvas, { width: 1, height: 1 })
  const bytes = btoa(Array.from(cover, (level) => String.fromCharCode(Math.round(level))).join(''))
  return { bytes, width, advance, origin: [left / scale, (baseline + phase) / scale] }
}

/** @param {string} name */
const bare = (name) => name.replace(/["']/g, '').trim().toLowerCase()

/** Whether the browser has a family: if not, text takes the width of whichever follows it. @param {string} name */
export function hasFamily(name) {
  if ([...document.fonts].some((face) => face.status === 'loaded' && bare(face.family) === bare(name))) return true
  const [first, second] = ['monospace', 'serif'].map((fallback) => {
    const font = { family: `${name}, ${fallback}`, size: 50, weight: 400, slant: 'normal', spacing: 0 }
    return measure('Handgloves', font).width
  })
  return first === second
}

/** The weights that the page declares for a font, or none for a font of the system. @param {string} families */
export function weightsOf(families) {
  const family = bare(families.split(',').find(hasFamily) ?? '')
  const faces = [...document.fonts].filter((face) => bare(face.family) === family && face.status !== 'error')
  const ranges = faces.map((face) => face.weight.replace('normal', '400').replace('bold', '700').split(' ').map(Number))
  const weights = [100, 200, 300, 400, 500, 600, 700, 800, 900]
  return weights.filter((weight) => ranges.some(([least, most = least]) => least <= weight && weight <= most))
}
