// Picks the few edits that are worth drawing for a difference.

import { elementsNear, nearness, rectOf } from './elements.js'
import { landmarks, misfit } from './landmarks.js'
import { declarations, setValue } from './rules.js'
import { ofAdded, ofDeclared } from './variations.js'

const PAINT = ['background', 'border-top', 'border-right', 'border-bottom', 'border-left', 'border-radius', 'opacity']
/** @type {Partial<Record<DifferenceKind, RegExp>>} */
const SUITED = { corners: /radius/, background: /background/, fill: /background/, ink: /color|fill|^border[a-z-]*(?<!radius)$/ }
const INK = ['color', 'fill', 'font-weight']

/**
 * The edits to draw, likeliest first. `stride` is the first step to take along `values`.
 * @param {Rect} rect
 * @param {DifferenceKind} kind
 * @param {boolean} add whether to add declarations, or to change those that are there
 */
export function propose(rect, kind, add) {
  const variations = add ? ofAdded(elementsNear(rect, 12)) : ofDeclared(elementsNear(rect, 30))
  const lengths = variations.filter(({ colour }) => !colour)
  const moves = bestMoves(lengths, landmarksNear(rect))
  const paints = kind === 'shift' ? [] : bestPaints(variations, rect, kind)
  const isPaint = ['background', 'fill', 'ink', 'corners'].includes(kind)
  return (isPaint ? [...paints, ...moves] : [...moves, ...paints]).map((each) => {
    const { declaration, values, start, colour, stride } = each
    if (!declarations.includes(declaration)) declarations.push(declaration)
    return { id: declarations.indexOf(declaration), values, start, colour, stride }
  })
}

/** @param {Rect} rect */
function landmarksNear(rect) {
  const distances = new Map(landmarks.map((each) => [each, -nearness(each.locate(), rect)]))
  const limit = [...distances.values()].sort((a, b) => a - b)[50] ?? Infinity
  return landmarks.filter((each) => (distances.get(each) ?? 0) <= limit)
}

/**
 * Reads something from the page while a declaration has another value.
 * @template T
 * @param {Declaration} declaration
 * @param {string} value
 * @param {() => T} read
 */
function withValue(declaration, value, read) {
  const before = setValue(declaration, value)
  const result = read()
  setValue(declaration, before)
  return result
}

/** @param {Variation[]} variations @param {Landmark[]} near */
function bestMoves(variations, near) {
  const now = misfit(near)
  const options = variations.flatMap((variation) => {
    const { declaration, values } = variation
    const tried = likelyIndexes(variation, near).map((start) => {
      return { ...variation, start, stride: 1, cost: withValue(declaration, values[start], () => misfit(near)) }
    })
    return byCost(tried.filter(({ cost }) => cost < now - 0.3)).slice(0, 3)
  })
  // Many edits fit near the difference. The rest of the page tells them apart.
  const finalists = byCost(options).slice(0, 30)
  for (const each of finalists) each.cost += withValue(each.declaration, each.values[each.start], misfit) / 2
  const ranked = byCost(finalists)
  return ranked.filter((each) => ranked.find(({ values }) => values === each.values) === each).slice(0, 5)
}

/**
 * Best first. Between equals, the likelier kind of edit and then the rounder number.
 * @template {Variation & {cost: number}} T
 * @param {T[]} options
 */
function byCost(options) {
  const key = (/** @type {T} */ each) => each.cost + each.rank / 20 + each.values[each.start].length / 1000
  return options.sort((a, b) => key(a) - key(b))
}

/**
 * Which of a variation's values to lay out. Most layout is linear, so one step each way predicts all the others.
 * @param {Variation} variation
 * @param {Landmark[]} near
 */
function likelyIndexes({ declaration, property, values, numbers, start }, near) {
  if (values.length === 1) return [0]
  const locate = () => near.map((each) => each.locate())
  const from = withValue(declaration, values[start], locate)
  const stride = Math.ceil(values.length / 16)
  return [Math.max(0, start - stride), Math.min(values.length - 1, start + stride)].flatMap((index) => {
    const to = withValue(declaration, values[index], locate)
    if (String(to) === String(from)) return []
    const shares = numbers.map((number) => (number - numbers[start]) / (numbers[index] - numbers[start]))
    const predicted = shares.flatMap((share, at) => {
      const rects = share > 0 && from.map((rect, i) => rect.map((side, j) => side + share * (to[i][j] - side)))
      return rects ? { at, cost: misfit(near, rects) } : []
    })
    predicted.sort((a, b) => a.cost - b.cost)
    return predicted.slice(0, /^(font|letter)/.test(property) ? 12 : 3).map(({ at }) => at) // text grows in jumps
  })
}

/**
 * The variations that repaint an element at the difference, by how well they suit its kind and the element covers it.
 * @param {Variation[]} variations
 * @param {Rect} rect
 * @param {DifferenceKind} kind
 */
function bestPaints(variations, rect, kind) {
  const elements = elementsNear(rect, 10).filter((element) => nearness(rectOf(element), rect) > -4)
  const now = elements.map(paintOf)
  const paints = variations.flatMap((variation) => {
    const { declaration, property, values, colour, rank } = variation
    if (!/color|background|fill|border|opacity|weight/.test(property)) return []
    if (kind === 'missing' && /^(color|fill|opacity)/.test(property)) return [] // hiding content is no cure
    const other = colour?.template.replace('<hex>', '#123456').replace('<rgb>', '18, 52, 86') ?? values[values.length >> 2]
    const first = withValue(declaration, other, () => elements.findIndex((each, i) => paintOf(each) !== now[i]))
    const suits = SUITED[kind]?.test(property) ?? /radius|weight/.test(property)
    const stride = Math.min(values.length >> 1, 4) * Math.ceil(values.length / 64)
    return first < 0 ? [] : { ...variation, stride, cost: first + rank + (suits ? 0 : 6) }
  })
  return paints.sort((a, b) => a.cost - b.cost).slice(0, 8)
}

/** @param {Element} element */
function paintOf(element) {
  const hasInk = !element.children.length || element.matches('svg') || landmarks.some(({ owner }) => owner === element)
  const styles = ['', '::before', '::after', '::placeholder'].map((pseudo) => getComputedStyle(element, pseudo))
  const drawn = styles.filter((style) => style.content !== 'none')
  const values = drawn.flatMap((style) =>
    [...PAINT, ...(hasInk ? INK : [])].map((name) => style.getPropertyValue(name)),
  )
  return String(values.filter((value) => !value.startsWith('0px ')))
}

/**
 * The places near a difference where an edit opens or closes space, each with the content on both sides.
 * @param {number} id
 * @param {Rect} rect
 */
export function seams(id, rect) {
  const near = landmarksNear(rect)
  const locate = () => near.map((each) => each.locate())
  const before = withValue(declarations[id], declarations[id].written, locate)
  const moves = locate().map((now, i) => now.map((side, j) => side - before[i][j]))
  return near.slice(1).flatMap((next, i) => {
    const step = moves[i + 1].map((move, j) => Math.abs(move - moves[i][j]))
    const pair = [near[i], next].map(({ owner, locate }) => (owner ? rectOf(owner) : locate()))
    const [left, top] = [0, 1].map((axis) => Math.min(...pair.map((each) => each[axis])))
    const [right, bottom] = [0, 1].map((axis) => Math.max(...pair.map((each) => each[axis] + each[axis + 2])))
    if (Math.max(...step) < 0.5) return []
    return [step[1] < 0.5 ? [left, top, right - left, bottom - top] : [0, top, innerWidth, bottom - top]]
  })
}
