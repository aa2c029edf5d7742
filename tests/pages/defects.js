// Runs in a page. Spoils one element, chosen by a seed, and returns what was done to it.
/* global document, getComputedStyle, window */

export function spoil({ kind, seed }) {
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647
  const pick = (items) => items[Math.floor(random() * items.length)]
  const style = (element) => getComputedStyle(element)
  const boxOf = (element) => ['x', 'y', 'width', 'height'].map((side) => element.getBoundingClientRect()[side])
  const textOf = (element) => [...element.childNodes].find((node) => node.nodeName === '#text' && node.data.trim())
  const hex = (rgb) => `#${rgb.map((value) => value.toString(16).padStart(2, '0')).join('')}`
  const isFilled = (element) => style(element).backgroundColor.startsWith('rgb(')
  const isBlock = (element) => !/inline$|table-/.test(style(element).display) && element.innerText
  const hasBorder = (element) => parseFloat(style(element).borderBottomWidth) > 0
  const set = (element, property, value) => element.style.setProperty(property, value, 'important')

  const grow = (property, steps) => (element) => {
    const step = pick(steps)
    set(element, property, `${Math.max(0, (parseFloat(style(element).getPropertyValue(property)) || 0) + step)}px`)
    return { step }
  }

  /** Colours that are partly transparent have no one value on the page, so `colours` is then empty. */
  const recolour = (property, steps) => (element) => {
    const old = style(element).getPropertyValue(property)
    const before = old.startsWith('rgb') ? old.match(/\d+/g).slice(0, 3).map(Number) : [128, 128, 128]
    const [step, spared] = [pick(steps), pick([0, 1, 2, 3])]
    const after = before.map((value, i) => (i === spared ? value : value + (value > 127 ? -step : step)))
    set(element, property, hex(after))
    return { step, colours: old.startsWith('rgb(') ? [hex(before), hex(after)] : [] }
  }

  function replace(element, pattern, by) {
    const { index, 0: found } = pick([...textOf(element).data.matchAll(pattern)])
    textOf(element).replaceData(index, found.length, by(found))
  }

  // For each kind: the elements that it suits, and how to spoil one.
  const defects = {
    digit: [
      (element) => /\d/.test(textOf(element)?.data),
      (element) => replace(element, /\d/g, (digit) => '8738968130'[digit]),
    ],
    word: [
      (element) => /[a-z]{3}/i.test(textOf(element)?.data ?? ''),
      (element) => replace(element, /[a-z]{3,}/gi, () => 'other'),
    ],
    ink: [textOf, recolour('color', [20, 30, 50, 80])],
    fill: [isFilled, recolour('background-color', [6, 10, 16, 30])],
    borderColour: [hasBorder, recolour('border-bottom-color', [30, 60])],
    size: [textOf, grow('font-size', [-2, -1, 1, 2, 4])],
    weight: [textOf, (element) => set(element, 'font-weight', style(element).fontWeight > 500 ? 400 : 700)],
    spacing: [textOf, grow('letter-spacing', [0.5, 1])],
    lineHeight: [(element) => textOf(element) && isBlock(element), grow('line-height', [4, 8])],
    margin: [isBlock, grow('margin-top', [3, 4, 8, 12, 16, 24, 40])],
    padding: [isBlock, grow('padding-left', [4, 8, 16, 24])],
    border: [hasBorder, grow('border-bottom-width', [1, 2])],
    radius: [
      (element) => isFilled(element) && parseFloat(style(element).borderRadius) > 0,
      grow('border-radius', [-6, 6, 10]),
    ],
    hidden: [(element) => textOf(element) || element.matches('img'), (element) => set(element, 'visibility', 'hidden')],
    removed: [(element) => textOf(element) && isBlock(element), (element) => set(element, 'display', 'none')],
    photo: [
      (element) => element.matches('img'),
      (element) =>
        grow(
          ...pick([
            ['width', [-24, -10]],
            ['margin-left', [8, 20]],
          ]),
        )(element),
    ],
  }

  random()
  const isShown = (element) =>
    element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) &&
    boxOf(element)[3] > 8 &&
    boxOf(element)[0] >= 0 &&
    boxOf(element)[0] < window.innerWidth
  const [suits, apply] = defects[kind]
  const element = pick([...document.body.querySelectorAll(':not(svg *)')].filter(isShown).filter(suits))
  if (!element) return null
  const box = boxOf(element)
  return {
    kind,
    box,
    element: `${element.localName}.${element.className}`,
    ...apply(element),
    otherBox: boxOf(element),
  }
}
