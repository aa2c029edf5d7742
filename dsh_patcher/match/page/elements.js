// Brings a page to rest, and finds and names its elements.

const STILL = `*, ::before, ::after {
  transition: none !important; animation-duration: 0s !important; animation-delay: 0s !important;
  caret-color: transparent !important }`
const unhinted = new CSSStyleSheet()

/** Ends animations and videos, loads fonts and lazy images, and stops the page's timers, so that two captures agree. */
export async function settle() {
  const still = new CSSStyleSheet()
  still.replaceSync(STILL)
  document.adoptedStyleSheets.push(still, unhinted)
  for (const image of document.images) image.loading = 'eager'
  // Scrolling can change a page for good, such as its active link, so it is done only if something waits for it.
  if (document.querySelector('img:not([src]), img[src^="data:"]') || allElements().some(isFadedOut)) {
    for (let screen = Math.min(40, Math.floor(pageHeight() / innerHeight)); screen >= 0; screen--) {
      scrollTo({ top: screen * innerHeight, behavior: 'instant' })
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 20)))
    }
  }
  await assetsLoaded()
  for (let timer = Number(setTimeout(() => {})); timer > 0; timer--) clearTimeout(timer)
  for (const video of document.querySelectorAll('video')) video.pause()
  for (const animation of document.getAnimations()) {
    if (animation.effect?.getComputedTiming().endTime === Infinity) animation.cancel()
    else if (animation.playbackRate) animation.finish()
  }
}

/** @param {Element} element */
const isFadedOut = (element) => rectOf(element)[1] > innerHeight && getComputedStyle(element).opacity === '0'

export async function assetsLoaded() {
  pageHeight() // fonts start to load at layout
  const loading = [...document.images].filter((image) => !image.complete).map((image) => image.decode())
  const timeout = new Promise((resolve) => setTimeout(resolve, 5000))
  await Promise.race([Promise.allSettled([document.fonts.ready, ...loading]), timeout])
}

/** @param {boolean} hinted */
export function setHinting(hinted) {
  unhinted.replaceSync(hinted ? '' : '* { text-rendering: geometricPrecision !important }')
}

export const pageHeight = () => Math.max(document.documentElement.scrollHeight, document.body?.scrollHeight ?? 0)

export const allElements = () => [...document.querySelectorAll('html, body, body :not(svg *)')].filter(isVisible)

/** @param {Element} element */
export const isVisible = (element) => element.checkVisibility({ visibilityProperty: true })

/** @param {Element | Range} thing */
export function rectOf(thing) {
  const { x, y, width, height } = thing.getBoundingClientRect()
  return [x + scrollX, y + scrollY, width, height]
}

/**
 * How near two rectangles are: their intersection over their union, or minus the gap between them.
 * @param {PageRect} a
 * @param {PageRect} b
 */
export function nearness(a, b) {
  const [width, height] = [0, 1].map((i) => Math.min(a[i] + a[i + 2], b[i] + b[i + 2]) - Math.max(a[i], b[i]))
  if (width <= 0 || height <= 0) return Math.min(width, 0) + Math.min(height, 0)
  return (width * height) / (a[2] * a[3] + b[2] * b[3] - width * height)
}

/** @param {PageRect} rect @param {number} count */
export function elementsNear(rect, count) {
  const near = allElements().map((element) => ({ element, by: nearness(rectOf(element), rect) }))
  near.reverse().sort((a, b) => b.by - a.by) // a child before a parent of the same size
  return near.slice(0, count).map(({ element }) => element)
}

/**
 * A selector that finds this element alone.
 * @param {Element} element
 * @returns {string}
 */
export function selectorOf(element) {
  const isUnique = (/** @type {string} */ selector) => document.querySelectorAll(selector).length === 1
  const classes = [...element.classList].slice(0, 2).map((name) => `.${CSS.escape(name)}`)
  const name = element.id ? `#${CSS.escape(element.id)}` : classes.join('') || CSS.escape(element.localName)
  if (isUnique(name) || !element.parentElement) return name
  const path = `${selectorOf(element.parentElement)} > ${name}`
  return isUnique(path) ? path : `${path}:nth-child(${[...element.parentElement.children].indexOf(element) + 1})`
}

/** @param {PageRect} rect */
export function elementAt(rect) {
  const [element] = elementsNear(rect, 1)
  const text = element.textContent?.trim().replace(/\s+/g, ' ').slice(0, 60)
  return { selector: selectorOf(element), text, origin: rectOf(element).slice(0, 2) }
}

/** @param {string} selector */
export const originOf = (selector) => rectOf(document.querySelector(selector) ?? document.body).slice(0, 2)
