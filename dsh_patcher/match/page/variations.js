// The edits that could be made to the elements near a difference: each number and colour that styles them, varied.

import { rectOf } from './elements.js'
import { blocksOf, declare, setValue } from './rules.js'

const COVERED =
  /^(margin|padding|border|background|font$|font-(size|weight)|line-height|letter-spacing|color|fill|opacity|(m..-)?(width|height)|(row-|column-)?gap|top|right|bottom|left|inset|flex-basis|grid-template-)/
const SIDES = ['top', 'bottom', 'left', 'right']
const ADDABLE = [
  ...['color', 'background-color', 'font-size', 'font-weight', 'line-height', 'letter-spacing', 'border-radius'],
  ...SIDES.flatMap((side) => [`margin-${side}`, `padding-${side}`]),
  ...['padding-block', 'padding-inline', 'padding', 'gap', 'width', 'height', 'border', 'border-top', 'border-bottom'],
]
const TOKEN =
  /^\d+, ?\d+, ?\d+$|(?:url|var|rgba?|hsla?|oklch)\((?:[^()]|\([^()]*\))*\)|#\w+|(-?\d*\.?\d+)([a-z%]*)|[a-z-]+/gi
/** The sizes of step in which people write each unit. */
const STEPS = /** @type {Record<string, number[]>} */ ({
  px: [1],
  pt: [1],
  '%': [1],
  rem: [1 / 16, 0.05],
  em: [1 / 16, 0.05],
  '': [0.05, 0.125],
})
const RANK = { overridden: 0, written: 1, computed: 2, added: 3 }

/**
 * Variations of what is declared for these elements and their ancestors, custom properties included.
 * @param {Element[]} elements
 */
export function ofDeclared(elements) {
  const family = new Set(elements)
  for (const { parentElement } of family) if (parentElement) family.add(parentElement)
  /** @type {Map<Declaration, Element>} */
  const declared = new Map()
  for (const element of family) {
    for (const each of blocksOf(element).flatMap((block) => block.declarations)) {
      if (each.value && !declared.has(each)) declared.set(each, element)
    }
  }
  const used = new Map(
    [...declared.keys()].filter((each) => COVERED.test(each.property)).map((each) => [each, each.property]),
  )
  for (const [{ value }, property] of used) {
    const names = value.match(/--[\w-]+/g) ?? []
    for (const each of declared.keys())
      if (names.some((name) => name === each.property) && !used.has(each)) used.set(each, property)
  }
  return [...used].flatMap(([declaration, property]) => {
    const element = declared.get(declaration) ?? document.body
    const written = vary(declaration, property, declaration.value, element, RANK.written)
    if (declaration.property !== property) return written
    const computed = written.length
      ? []
      : vary(declaration, property, computedValue(element, property), element, RANK.computed)
    return [overridden(declaration, element), ...written, ...computed]
  })
}

/**
 * Variations of what could be added to each element's narrowest class rule, or to its style attribute.
 * @param {Element[]} elements
 */
export function ofAdded(elements) {
  return elements.flatMap((element) => {
    const [attribute, ...rules] = blocksOf(element)
    const isClassRule = (/** @type {StyleBlock} */ rule) =>
      /^[^:]*[.#][^:]*$/.test(rule.selector) && rule.declarations[1]?.written
    const narrowest = rules
      .filter(isClassRule)
      .reverse()
      .sort((a, b) => a.elements.length - b.elements.length)
    return [...narrowest.slice(0, 1), attribute].flatMap((block) =>
      ADDABLE.flatMap((property) => {
        const mustInsist = rules.some(({ style }) => style.getPropertyPriority(property))
        const declaration =
          block.declarations.find((each) => each.property === property) ?? declare(block, property, '', mustInsist)
        const value = computedValue(element, property).replace(/^0px none .*/, '1px solid #808080')
        return declaration.value
          ? []
          : vary(declaration, property, value, element, RANK.added + (block.isAttribute ? 1 : 0))
      }),
    )
  })
}

/** @param {Element} element @param {string} property */
function computedValue(element, property) {
  const value = getComputedStyle(element).getPropertyValue(property)
  return value === 'normal' ? (property === 'line-height' ? '1.2' : '0px') : value
}

/**
 * The value that an element would have without this declaration, which is right if the declaration is a stray one.
 * @param {Declaration} declaration
 * @param {Element} element
 * @returns {Variation}
 */
function overridden(declaration, element) {
  const { property, block } = declaration
  const before = setValue(declaration, '')
  const value = CSS.supports(property, 'initial') ? String(element.computedStyleMap().get(property) ?? '') : ''
  setValue(declaration, before)
  const tidy = value.replace(/rgb\((\d+), (\d+), (\d+)\)/g, (_, ...rgb) => `#${rgb.slice(0, 3).map(hex).join('')}`)
  const rank = RANK.overridden + (block.isAttribute ? 0 : block.declarations.length > 1 ? 1.5 : 0.5)
  return { declaration, property, rank, values: [tidy || before], numbers: [0], start: 0 }
}

/** @param {string} level */
const hex = (level) => Number(level).toString(16).padStart(2, '0')

/**
 * One variation for each number and each colour in a value.
 * @param {Declaration} declaration
 * @param {string} property
 * @param {string} value
 * @param {Element} element
 * @param {number} rank
 * @returns {Variation[]}
 */
function vary(declaration, property, value, element, rank) {
  return [...value.matchAll(TOKEN)].flatMap(({ 0: token, 1: digits, 2: unit, index }) => {
    const put = (/** @type {string} */ text) => value.slice(0, index) + text + value.slice(index + token.length)
    const common = { declaration, property, rank }
    if (!digits) {
      const colour = colourOf(token)
      return colour
        ? { ...common, values: [], numbers: [], start: 0, colour: { ...colour, template: put(colour.template) } }
        : []
    }
    const length = lengthsNear(Number(digits), unit, property, element)
    return length ? { ...common, ...length, values: length.numbers.map((number) => put(number + length.unit)) } : []
  })
}

/** @param {string} token */
function colourOf(token) {
  if (/^\d/.test(token)) return { rgb: token.split(',').map(Number), template: '<rgb>' }
  if (!CSS.supports('color', token) || /var\(|^(currentcolor|inherit|initial|unset)$/i.test(token)) return null
  const canvas = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext('2d'))
  canvas.fillStyle = token
  canvas.fillRect(0, 0, 1, 1)
  const [red, green, blue, alpha] = canvas.getImageData(0, 0, 1, 1).data
  return { rgb: [red, green, blue], template: alpha % 255 ? `rgba(<rgb>, ${+(alpha / 255).toFixed(3)})` : '<hex>' }
}

/**
 * The numbers worth trying in place of one: whole steps from it, and round numbers.
 * @param {number} number
 * @param {string} unit
 * @param {string} property
 * @param {Element} element
 */
function lengthsNear(number, unit, property, element) {
  const halfSide = Math.ceil(Math.min(...rectOf(element).slice(2)) / 2)
  if (!number && property !== 'opacity') unit ||= 'px'
  if (property.endsWith('radius') && (unit === '%' || number > halfSide)) [number, unit] = [halfSide, 'px']
  let steps = STEPS[unit]
  if (!unit && number >= 100) steps = [100]
  if (unit === 'px' && /^(font|line)/.test(property)) steps = [1, 0.8]
  if (property === 'letter-spacing') steps = unit === 'px' ? [0.25, 0.1] : [0.01, 0.025]
  if (!steps) return null
  const reach = /radius|letter|line/.test(property) ? 32 : /^(font|border)/.test(property) ? 12 : 200
  const all = steps.flatMap((step) =>
    [number, Math.round(number / step) * step].flatMap((from) =>
      Array.from({ length: 2 * reach + 1 }, (_, index) => +(from + (index - reach) * step).toFixed(4)),
    ),
  )
  const mayBeNegative = /^(margin|letter|top|right|bottom|left|inset)/.test(property)
  const numbers = [...new Set(all)].filter((each) => each >= 0 || mayBeNegative).sort((a, b) => a - b)
  return { numbers, unit, start: Math.max(0, numbers.indexOf(+number.toFixed(4))) }
}
