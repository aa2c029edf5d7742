// Estimates how well a layout fits the design without drawing it: each landmark's pixels, from the last screenshot,
// are compared with the design's pixels at the landmark's new place. That takes 2 ms, where a capture takes 70.

import { isVisible, pageHeight, rectOf } from './elements.js'

/** Brightness, one byte to a CSS pixel. */
const pictures = { design: new Uint8Array(), page: new Uint8Array() }
export let landmarks = /** @type {PageLandmark[]} */ ([])

/** @param {'design' | 'page'} name @param {string} base64 */
export async function setPicture(name, base64) {
  const packed = await (await fetch(`data:;base64,${base64}`)).blob()
  const unpacked = new Response(packed.stream().pipeThrough(new DecompressionStream('deflate')))
  pictures[name] = new Uint8Array(await unpacked.arrayBuffer())
  if (name === 'page') landmarks = [...landmarksIn(document.body ?? document.documentElement), pageEnd]
}

/** @type {PageLandmark} */
const pageEnd = {
  top: 2000,
  locate: () => [0, pageHeight(), innerWidth, 0],
  cost: ([, y]) => (Math.round(y) === pictures.design.length / innerWidth ? 0 : 1),
}

export const misfit = (some = landmarks) => some.reduce((sum, { cost, locate }) => sum + cost(locate()), 0)

/** For judging the window's height. The top of the page and the edges of boxes weigh most: fewer defects move them. */
export function topMisfit() {
  const weight = (/** @type {PageLandmark} */ { owner, top }) => (owner ? 1 : 4) / (1 + (top / 900) ** 4)
  return landmarks.reduce((sum, each) => sum + weight(each) * each.cost(each.locate()), 0)
}

/**
 * In reading order.
 * @param {Element} element
 * @returns {PageLandmark[]}
 */
function landmarksIn(element) {
  const style = getComputedStyle(element)
  if (style.opacity === '0' || (!isVisible(element) && style.display !== 'contents')) return []
  const isLeaf = element.matches('svg, :empty')
  const inside = isLeaf ? landmark(() => rectOf(element)) : [...element.childNodes].flatMap(childLandmarks)
  const isPainted = isLeaf || !style.background.startsWith('rgba(0, 0, 0, 0) none') || style.borderWidth !== '0px'
  return isPainted ? [...edges(element, 0), ...inside, ...edges(element, 1)] : inside
}

/**
 * A text's landmarks are its first, middle and last words.
 * @param {Node} node
 */
function childLandmarks(node) {
  if (node instanceof Element) return landmarksIn(node)
  const words = node instanceof Text ? [...node.data.matchAll(/\S{1,12}/g)] : []
  const chosen = words.filter((_, index) => [0, words.length >> 1, words.length - 1].includes(index))
  return chosen.flatMap(({ index, 0: word }) => {
    const range = new Range()
    range.setStart(node, index)
    range.setEnd(node, index + word.length)
    return landmark(() => rectOf(range), node.parentElement ?? undefined)
  })
}

/**
 * Small squares across the top and left edges, or with `end` 1, the others.
 * @param {Element} element
 * @param {number} end
 */
function edges(element, end) {
  const square = (/** @type {number} */ axis) => {
    const rect = rectOf(element)
    const inward = [0, 1].map((i) => (i === axis ? 0 : Math.min(rect[i + 2] / 2, 24) * (end ? -1 : 1)))
    return [...inward.map((by, i) => rect[i] + end * rect[i + 2] + by - 5), 10, 10]
  }
  return [1, 0].flatMap((axis) => landmark(() => square(axis)))
}

/**
 * A landmark costs 0 where the design has its pixels, and 1 where it has others. A flat patch makes none.
 * @param {() => PageRect} locate
 * @param {Element} [owner]
 */
function landmark(locate, owner) {
  const drawn = locate().map(Math.round)
  const [columns, rows, stride] = [Math.min(drawn[2], 20), Math.min(drawn[3], 10), innerWidth]
  const own = new Uint8Array(columns * rows)

  /**
   * The variance of a picture less `own`, on a grid.
   * @param {Uint8Array} picture
   * @param {PageRect} rect
   */
  function variance(picture, [x, y, width, height], keep = false) {
    let [sum, squares] = [0, 0]
    for (let i = 0; i < own.length; i++) {
      const row = y + Math.floor(((Math.floor(i / columns) + 0.5) * height) / rows)
      const column = x + Math.floor((((i % columns) + 0.5) * width) / columns)
      const level = (picture[row * stride + column] ?? 0) - own[i]
      if (keep) own[i] = level
      sum += level
      squares += level * level
    }
    return squares / own.length - (sum / own.length) ** 2
  }

  const contrast = variance(pictures.page, drawn, true)
  const costs = new Map()
  function cost(/** @type {PageRect} */ rect) {
    const key = rect.reduce((sum, side) => sum * 8192 + Math.round(side), 0)
    if (!costs.has(key))
      costs.set(key, Math.min(1, (variance(pictures.design, rect.map(Math.round)) / contrast) ** 0.5))
    return costs.get(key) || 0
  }
  return contrast > 0.5 ? [{ locate, owner, cost, top: drawn[1] }] : []
}
