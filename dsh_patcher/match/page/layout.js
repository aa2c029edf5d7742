// Lists what the page shows: its elements with their styles, and their lines of text. See layout.py for the fields.

import { pageHeight, sidesOf } from './settle.js'
import { lineOfField, linesOfNode, measure, rgba } from './text.js'

const SIDE_NAMES = ['left', 'top', 'right', 'bottom']
const CORNERS = ['top-left', 'top-right', 'bottom-right', 'bottom-left']
const PICTURES = 'img, svg, canvas, video, iframe, object, embed, progress, meter'
const CONTROLS = ['checkbox', 'radio', 'range', 'color', 'file', 'image']
/** @type {Element[]} */
let listed = []

/** @param {number} index */
export const elementAt = (index) => listed[index]

/** @param {number} lowest nothing that starts further down is read, since some pages never end */
export function readLayout(lowest) {
  /** @type {object[]} */
  const elements = []
  /** @type {(ReturnType<typeof lineOfField> & {element: number, block: number, order: number})[]} */
  const pieces = []
  listed = []

  /**
   * @param {Element} element
   * @param {{parent: number | null, block: number, opacity: number, clip: number[]}} outer
   */
  function visit(element, outer) {
    const style = getComputedStyle(element)
    const rect = sidesOf(element.getBoundingClientRect())
    const opacity = outer.opacity * Number(style.opacity)
    const isDrawn = element.checkVisibility() || style.display === 'contents'
    if (!isDrawn || opacity === 0 || rect[1] > lowest) return
    const index = listed.push(element) - 1
    const block = /^(inline|contents)$/.test(style.display) ? outer.block : index
    const within = style.position === 'fixed' ? [0, 0, Infinity, Infinity] : outer.clip
    const clips = style.overflow !== 'visible' && !element.matches('html, body') && block === index
    const clip = clips ? cutTo(rect, within) : within
    const isVisible = style.visibility === 'visible'
    const field = textOfField(element)
    const type = typeOf(element, field?.style ?? style, opacity)
    const box = boxOf(element, style)
    elements.push({ parent: outer.parent, selector: selectorOf(element), rect: cutTo(rect, within), ...box, ...type })
    if (element.matches(PICTURES)) return

    /** @param {ReturnType<typeof lineOfField>} line */
    const add = (line) => {
      const [left, top, right, bottom] = cutTo([line.edges[0], line.top, Math.max(...line.edges), line.bottom], clip)
      const isShown = right - left > 1 && bottom - top > (line.bottom - line.top) / 2
      if (!isVisible || !isShown) return
      const last = pieces.at(-1)
      if (last?.element === index && last.top === line.top) {
        // A framework splits "$89" into two nodes.
        const isSpaced = line.edges[0] - Math.max(...last.edges) > 1
        last.text += (isSpaced ? ' ' : '') + line.text
        last.edges.push(...line.edges.slice(isSpaced ? 0 : 1))
      } else pieces.push({ element: index, block, order: listed.length - 0.5, ...line })
    }
    if (field) return field.text && add(lineOfField(element, field.text, type.font))
    const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : []
    const isFolded = element instanceof HTMLDetailsElement && !element.open
    for (const child of assigned.length ? assigned : (element.shadowRoot ?? element).childNodes) {
      if (child instanceof Text && !isFolded) linesOfNode(child, style).forEach(add)
      if (child instanceof Element) visit(child, { parent: index, block, opacity, clip })
    }
  }

  const root = document.documentElement
  visit(root, { parent: null, block: 0, opacity: 1, clip: [0, 0, Infinity, Infinity] })
  const scrolls = [root, document.body ?? root].every((each) => !/hidden|clip/.test(getComputedStyle(each).overflowX))
  return { elements, pieces, width: scrolls ? root.scrollWidth : innerWidth, height: pageHeight() }
}

/** @param {number[]} rect @param {number[]} clip */
const cutTo = (rect, clip) => rect.map((place, side) => (side < 2 ? Math.max : Math.min)(place, clip[side]))

/** @param {Element} element */
function textOfField(element) {
  if (element instanceof HTMLSelectElement) return { text: element.selectedOptions[0]?.label }
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return undefined
  if (CONTROLS.includes(element.type) || (element.type === 'password' && element.value)) return {}
  const style = getComputedStyle(element, element.value ? null : '::placeholder')
  const text = (element.value || element.placeholder).split('\n')[0].trim().slice(0, 200)
  return { text: style.textTransform === 'uppercase' ? text.toUpperCase() : text, style }
}

/** @param {Element} element @param {CSSStyleDeclaration} style @param {number} opacity */
function typeOf(element, style, opacity) {
  const font = {
    family: style.fontFamily,
    size: parseFloat(style.fontSize),
    weight: Number(style.fontWeight),
    slant: style.fontStyle === 'normal' ? 'normal' : 'italic',
    spacing: parseFloat(style.letterSpacing) || 0,
  }
  const { fontBoundingBoxAscent: ascent, fontBoundingBoxDescent: descent } = measure('x', font)
  const [red, green, blue, alpha] = rgba(style.webkitTextFillColor)
  return {
    font,
    ascent,
    descent,
    colour: [red, green, blue, alpha * opacity],
    line_height: parseFloat(style.lineHeight) || ascent + descent,
    line_height_scales: !String(element.computedStyleMap().get('line-height')).endsWith('px'),
    align: style.textAlign.replace('-webkit-', '').replace('start', 'left').replace('end', 'right'),
  }
}

/** @param {Element} element @param {CSSStyleDeclaration} style */
function boxOf(element, style) {
  const value = (/** @type {string} */ name) => style.getPropertyValue(name)
  const { width, height } = element.getBoundingClientRect()
  const shorter = Math.min(width, height)
  const radius = (/** @type {string} */ text) => parseFloat(text) * (text.includes('%') ? shorter / 100 : 1) || 0
  const borders = SIDE_NAMES.map((side) => parseFloat(value(`border-${side}-width`)))
  const isVisible = style.visibility === 'visible'
  const fill = rgba(style.backgroundColor)
  const isFilled = fill[3] > 0 || style.backgroundImage !== 'none' || style.boxShadow !== 'none'
  const isControl = element instanceof HTMLInputElement && CONTROLS.includes(element.type)
  return {
    is_picture: isVisible && (element.matches(PICTURES) || isControl),
    is_filled: isVisible && isFilled,
    fill,
    is_broken: element instanceof HTMLImageElement && !element.naturalWidth,
    padding: SIDE_NAMES.map((side) => parseFloat(value(`padding-${side}`))),
    borders,
    border_colours: SIDE_NAMES.map((side) => rgba(isVisible ? value(`border-${side}-color`) : 'transparent')),
    radii: CORNERS.map((corner) => Math.min(radius(value(`border-${corner}-radius`)), shorter / 2)),
  }
}

/**
 * The tag and classes, which can be found in the source of any stack. An element with none is named by its parent too.
 * @param {Element} element
 * @returns {string}
 */
function selectorOf(element) {
  const classes = [...element.classList].map((name) => `.${CSS.escape(name)}`).join('')
  const name = CSS.escape(element.localName) + (classes || (element.id && `#${CSS.escape(element.id)}`))
  const named = element.parentElement?.closest('[class]:not([class=""], html, body), [id]:not(html, body)')
  return classes || element.id || !named ? name : `${selectorOf(named)} ${name}`
}

/** The top of each element that was last read. */
export const topsOfElements = () => listed.map((element) => element.getBoundingClientRect().top)
