// Brings a page to rest, as a design shows it.

const STILL = `*, ::before, ::after {
  transition: none !important; animation-duration: 0s !important; animation-delay: 0s !important;
  caret-color: transparent !important }`

/**
 * Ends animations and videos, loads fonts and lazy images, and stops the page's timers.
 * @param {number} timeoutMs
 * @returns {Promise<boolean>} whether everything had loaded in that time
 */
export async function settle(timeoutMs) {
  addStyle(STILL)
  for (const image of document.images) image.loading = 'eager'
  // Scrolling can change a page for good, such as its active link, so it is done only if something waits for it.
  if (document.querySelector('img:not([src]), img[src^="data:"]') || [...document.all].some(isFadedOut)) {
    for (let screen = Math.min(40, Math.floor(pageHeight() / innerHeight)); screen >= 0; screen--) {
      scrollTo({ top: screen * innerHeight, behavior: 'instant' })
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 20)))
    }
  }
  scrollTo({ top: 0, behavior: 'instant' })
  pageHeight() // fonts start to load at layout
  const images = [...document.images].filter((image) => !image.complete).map((image) => image.decode())
  const loaded = Promise.allSettled([document.fonts.ready, ...images]).then(() => true)
  const hasLoaded = await Promise.race([loaded, new Promise((resolve) => setTimeout(resolve, timeoutMs, false))])
  for (let timer = Number(setTimeout(() => {})); timer > 0; timer--) clearTimeout(timer)
  for (const video of document.querySelectorAll('video')) video.pause()
  for (const animation of document.getAnimations()) {
    if (animation.effect?.getComputedTiming().endTime === Infinity) animation.cancel()
    else if (animation.playbackRate) animation.finish()
  }
  return hasLoaded
}

/** @param {Element} element */
const isFadedOut = (element) =>
  element.getBoundingClientRect().top > innerHeight && getComputedStyle(element).opacity === '0'

export const pageHeight = () => Math.max(document.documentElement.scrollHeight, document.body?.scrollHeight ?? 0)

/** @param {string} css */
export function addStyle(css) {
  const sheet = new CSSStyleSheet()
  sheet.replaceSync(css)
  document.adoptedStyleSheets.push(sheet)
}

/** Takes back the last style that was added. */
export const removeStyle = () => void document.adoptedStyleSheets.pop()

/**
 * The rectangles of the elements that a selector finds, or null if it is no selector.
 * @param {string} selector
 */
export function rectsOf(selector) {
  try {
    const rects = [...document.querySelectorAll(selector)].map((element) => element.getBoundingClientRect())
    return rects.filter((rect) => rect.width && rect.height).map(sidesOf)
  } catch {
    return null
  }
}

/** @param {DOMRect} rect */
export const sidesOf = ({ left, top, right, bottom }) => [left, top, right, bottom]

/**
 * Hides all but one element, on a plain background, as an export of that component shows it.
 * @param {string} selector
 * @param {string} background
 */
export function showAlone(selector, background) {
  const shown = [...document.querySelectorAll(selector)].find((each) => each.getBoundingClientRect().height)
  addStyle(`html { background: ${background} !important }`)
  for (const element of document.querySelectorAll('body, body *')) {
    if (!(element instanceof HTMLElement || element instanceof SVGElement)) continue
    if (element === shown) element.style.setProperty('visibility', 'visible', 'important')
    else if (!shown?.contains(element)) element.style.setProperty('visibility', 'hidden', 'important')
  }
}
