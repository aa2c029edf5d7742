// Estimates how well a layout fits the design without drawing it: each landmark's pixels, from the last screenshot,
// are compared with the design's pixels at the landmark's new place. That takes 2 ms, where a capture takes 70.

import { isVisible, rectOf } from './elements.js'

/** @typedef {{width: number, bytes: string}} Grey one byte to a CSS pixel */

/** @type {Record<string, Grey>} */
const pictures = {}
/** @type {Landmark[]} */
export let landmarks = []
const EDGE = 5

/** @param {'design' | 'page'} name @param {number} width @param {string} base64 */
export function setPicture(name, width, base64) {
  pictures[name] = { width, bytes: atob(base64) }
  if (name === 'page') landmarks = landmarksIn(document.body ?? document.documentElement)
}

/**
 * The landmarks of an element and its content, in reading order.
 * @param {Element} element
 * @returns {Landmark[]}
 */
function landmarksIn(element) {
  const style = getComputedStyle(element)
  if (style.opacity === '0' || (!isVisible(element) && style.display !== 'contents')) return []
  if (element.matches('svg, :empty'))
    return [...landmark(() => rectOf(element)), ...edges(element, 0), ...edges(element, 1)]
  const inside = [...element.childNodes].flatMap((node) => {
    return node instanceof Element ? landmarksIn(node) : node instanceof Text ? words(node, element) : []
  })
  const isPainted = !style.background.startsWith('rgba(0, 0, 0, 0) none') || style.borderWidth !== '0px'
  return isPainted ? [...edges(element, 0), ...inside, ...edges(element, 1)] : inside
}

/** @param {Text} node @param {Element} owner */
function words(node, owner) {
  const all = [...node.data.matchAll(/\S{1,12}/g)]
  const firstMiddleLast = all.filter((_, index) => [0, all.length >> 1, all.length - 1].includes(index))
  return firstMiddleLast.flatMap(({ index, 0: word }) => {
    const range = new Range()
    range.setStart(node, index)
    range.setEnd(node, index + word.length)
    return landmark(() => rectOf(range), owner)
  })
}

/**
 * Small squares across an element's top and left edges, or with `end` 1, its bottom and right.
 * @param {Element} element
 * @param {number} end
 */
function edges(element, end) {
  return [1, 0].flatMap((axis) =>
    landmark(() => {
      const rect = rectOf(element)
      const inward = (/** @type {number} */ i) => (i === axis ? 0 : Math.min(rect[i + 2] / 2, 24) * (end ? -1 : 1))
      return [...[0, 1].map((i) => rect[i] + end * rect[i + 2] + inward(i) - EDGE), 2 * EDGE, 2 * EDGE]
    }),
  )
}

/**
 * Nothing, for a flat patch. A landmark's cost is 0 where the design has its pixels, and 1 where it has others.
 * @param {() => Rect} locate
 * @param {Element} [owner]
 * @returns {Landmark[]}
 */
function landmark(locate, owner) {
  const drawn = locate().map(Math.round)
  const grid = [Math.min(drawn[2], 24), Math.min(drawn[3], 12)]
  const own = sample(pictures.page, drawn, grid)
  const contrast = own.reduce((sum, level) => sum + Math.abs(level), 0)
  if (contrast <= own.length / 2) return []
  const cache = new Map()
  /** @param {Rect} rect */
  function cost(rect) {
    const key = rect.reduce((sum, side) => sum * 8192 + Math.round(side), 0)
    if (!cache.has(key)) {
      const other = sample(pictures.design, rect.map(Math.round), grid)
      cache.set(key, Math.min(1, own.reduce((sum, level, i) => sum + Math.abs(level - other[i]), 0) / contrast))
    }
    return cache.get(key)
  }
  return [{ locate, owner, cost }]
}

/**
 * The brightness at a grid of points in a rectangle, less its mean.
 * @param {Grey} picture
 * @param {Rect} rect
 * @param {number[]} grid
 */
function sample({ width, bytes }, [x, y, w, h], [columns, rows]) {
  const levels = []
  for (let row = 0.5; row < rows; row++) {
    const start = (y + Math.floor((row * h) / rows)) * width + x
    for (let column = 0.5; column < columns; column++)
      levels.push(bytes.charCodeAt(start + (column * w) / columns) || 0)
  }
  const mean = levels.reduce((sum, level) => sum + level, 0) / levels.length
  return levels.map((level) => level - mean)
}

export const misfit = (some = landmarks, rects = some.map(({ locate }) => locate())) =>
  some.reduce((sum, { cost }, index) => sum + cost(rects[index]), 0)
