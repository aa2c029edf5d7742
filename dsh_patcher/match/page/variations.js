// The edits that could be made to the elements near a difference: each number and colour that styles them, varied.

import { rectOf } from './elements.js'
import { blocksOf, declare, withValue } from './rules.js'

// The properties that are edited, by how their names start or end, and those that may be added.
const COVERED = /^(margin|padding|border|background|grid-template|inset|top|right|bottom|left|color$|fill|opacity)/
const COVERED_ENDING = /(^font|font-size|weight|spacing|width|height|gap|basis)$/
const ADDABLE = `color background-color font-size font-weight line-height letter-spacing width height gap
  margin-top margin-bottom margin-left margin-right padding-top padding-bottom padding-left padding-right
  padding-block padding-inline padding border-radius border border-top border-bottom`.split(/\s+/)
const NEW_BORDER = '1px solid #808080'
/** The levels of an --rgb property, a function, a hex colour, a number with its unit, or a keyword. */
const TOKEN =
  /^\d+, ?\d+, ?\d+$|(?:url|var|rgba?|hsla?|oklch)\((?:[^()]|\(.*?\))*\)|#\w+|(-?\d*\.?\d+)([a-z%]*)|[a-z-]+/gi
/**
 * The steps in which people write each unit.
 * @type {Record<string, number[]>}
 */
const STEPS = { px: [1], pt: [1], '%': [1], rem: [1 / 16, 0.05], em: [1 / 16, 0.05], '': [0.05, 0.125] }

/** Lower is likelier. A stray is a declaration that should not be there: in an attribute, alone in a rule, or neither. */
export const RANK = {
  strayAttribute: 0,
  strayRule: 0.5,
  written: 1,
  stray: 1.5,
  computed: 2,
  added: 3,
  addedAttribute: 4,
}

/** @param {StyleBlock} block */
export const isPageWide = ({ elements }) => elements.slice(0, 1).some((element) => element.matches('html, body'))

/**
 * Varies what is declared for these elements and their ancestors.
 * @param {Element[]} elements
 * @param {Set<StyleDeclaration>} seen declarations to leave out, which these are added to
 */
export function ofDeclared(elements, seen) {
  const family = new Set(elements)
  for (const { parentElement } of family) if (parentElement) family.add(parentElement)
  /**
   * Each declaration, with the nearest element that it matches.
   * @type {Map<StyleDeclaration, Element>}
   */
  const declared = new Map()
  for (const element of [...family].reverse()) {
    for (const block of blocksOf(element))
      for (const each of block.declarations) if (each.value) declared.set(each, element)
  }
  const covered = [...declared.keys()].filter(({ property }) => COVERED.test(property) || COVERED_ENDING.test(property))
  const used = new Map(covered.flatMap((each) => (each.property.startsWith('--') ? [] : [[each, each.property]])))
  // A custom property counts as the property that uses it. The loop also visits the entries that it adds.
  const byName = Map.groupBy(declared.keys(), ({ property }) => property)
  for (const [{ value }, property] of used) {
    for (const name of value.match(/--[\w-]+/g) ?? []) byName.get(name)?.forEach((each) => used.set(each, property))
  }
  return [...used].flatMap(([declaration, property]) => {
    // A height in vh that does not fit says more about the window that we assumed than about the page.
    if (seen.has(declaration) || /\d[dsl]?vh/.test(declaration.value)) return []
    seen.add(declaration)
    const element = declared.get(declaration) ?? document.body
    const written = vary({ declaration, property, rank: RANK.written }, declaration.value, element)
    if (declaration.property !== property) return written
    const computed = written.length
      ? []
      : vary({ declaration, property, rank: RANK.computed }, computedValue(element, property), element)
    const { block } = declaration
    const stray = isPageWide(block) && !block.isAttribute ? [] : [overridden(declaration, element)]
    return [...stray, ...written, ...computed]
  })
}

/**
 * Varies what could be added to each element's narrowest class rule, or to its style attribute.
 * @param {Element[]} elements
 */
export function ofAdded(elements) {
  const varied = new Set()
  return elements.flatMap((element) => {
    const [attribute, ...rules] = blocksOf(element)
    const classRules = rules.filter(
      ({ selector, declarations }) => /^[^:]*[.#][^:]*$/.test(selector) && declarations[0],
    )
    classRules.reverse().sort((a, b) => a.elements.length - b.elements.length)
    const blocks = [...classRules.slice(0, 1), attribute].filter((block) => !varied.has(block) && varied.add(block))
    return (element.parentElement ? ADDABLE : []).flatMap((property) => {
      const important = rules.some(({ style }) => style?.getPropertyPriority(property))
      const value = computedValue(element, property)
      return blocks.flatMap((block) => {
        const declaration =
          block.declarations.find((each) => each.property === property) ?? declare(block, property, '', important)
        if (declaration.value) return []
        const rank = block.isAttribute ? RANK.addedAttribute : RANK.added
        // A new border needs its colour first: in grey, no width fits.
        return vary({ declaration, property, rank }, value, element).filter(({ rgb }) => rgb || value !== NEW_BORDER)
      })
    })
  })
}

/**
 * An element's value for a property, with numbers in place of the keywords that have none to vary.
 * @param {Element} element
 * @param {string} property
 */
function computedValue(element, property) {
  const value = getComputedStyle(element).getPropertyValue(property)
  if (value === 'normal') return property === 'line-height' ? '1.2' : '0px'
  return value.startsWith('0px none ') ? NEW_BORDER : value
}

/**
 * The value that an element would have without a declaration, which is the right one if the declaration is a stray.
 * @param {StyleDeclaration} declaration
 * @param {Element} element
 * @returns {Variation}
 */
function overridden(declaration, element) {
  const { property, block, value } = declaration
  const read = () => CSS.supports(property, 'initial') && element.computedStyleMap().get(property)?.toString()
  const rank = block.isAttribute ? RANK.strayAttribute : block.declarations[1]?.written ? RANK.stray : RANK.strayRule
  return { declaration, property, rank, template: withValue(declaration, '', read) || value, numbers: [0], start: 0 }
}

/**
 * One variation for each number and each colour in a value.
 * @param {Pick<Variation, 'declaration' | 'property' | 'rank'>} common
 * @param {string} value
 * @param {Element} element
 * @returns {Variation[]}
 */
function vary(common, value, element) {
  return [...value.matchAll(TOKEN)].flatMap(({ 0: token, 1: digits, 2: unit, index }) => {
    const found = digits ? numbersNear(Number(digits), unit, common.property, element) : colourOf(token)
    const template = value.slice(0, index) + found?.template + value.slice(index + token.length)
    return found ? { numbers: [0], start: 0, ...common, ...found, template } : []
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
 * Whole steps from a number, and round numbers near it.
 * @param {number} number
 * @param {string} unit
 * @param {string} property
 * @param {Element} element
 */
function numbersNear(number, unit, property, element) {
  const halfSide = Math.ceil(Math.min(...rectOf(element).slice(2)) / 2) // a larger radius draws the same
  const pixels = unit.endsWith('em') ? 16 * number : number
  if (property.endsWith('radius') && (unit === '%' || pixels > halfSide)) [number, unit] = [halfSide, 'px']
  if (!number && property !== 'opacity') unit ||= 'px'
  let steps = !unit && number >= 100 ? [100] : STEPS[unit]
  if (unit === 'px' && /^(font|line)/.test(property)) steps = [1, 0.8]
  if (property === 'letter-spacing') steps = unit === 'px' ? [0.25, 0.1] : [0.01, 0.025]
  if (!steps || /color|fill|background/.test(property)) return null
  const reach = /radius|letter|line/.test(property) ? 32 : /^(font|border)/.test(property) ? 12 : 160
  const all = new Set()
  for (const step of steps) {
    const most = step === steps[0] ? reach : Math.min(reach, 32)
    for (let count = -most; count <= most; count++) {
      for (const from of [number, Math.round(number / step) * step])
        all.add(Math.round((from + count * step) * 1e4) / 1e4)
    }
  }
  const mayBeNegative = /^(margin|letter|top|right|bottom|left|inset)/.test(property)
  const numbers = [...all]
    .filter((each) => (each >= 0 || mayBeNegative) && (unit || (each > 0 && each <= 900)))
    .sort((a, b) => a - b)
  const start = numbers.findIndex((each) => each > number - 1e-4)
  return { numbers, template: `<number>${unit}`, start: Math.max(0, start) }
}

/** @param {Variation} variation */
export const valueAt = ({ template, numbers, start }, index = start) =>
  template.replace('<number>', `${numbers[index]}`)

/** @template {{cost: number}} T @param {T[]} options @param {number} count */
export const cheapest = (options, count) => options.sort((a, b) => a.cost - b.cost).slice(0, count)
