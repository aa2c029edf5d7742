// Runs in a page. Makes it look as if it was built by eye: most lengths and colours are a little off, alike for like elements.
/* global document, getComputedStyle */

export function buildByEye(seed) {
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647
  const within = (most) => (2 * random() - 1) * most
  const length = (share) => (value) => `${Math.round(parseFloat(value) * (1 + within(share)))}px`
  const level = (value) => Math.round(Math.min(Number(value), 245) + within(10))
  const colour = (value) => (value.startsWith('rgb(') ? value.replace(/\d+/g, level) : value)
  const guesses = {
    'padding-top': length(0.5),
    'padding-bottom': length(0.5),
    'padding-left': length(0.5),
    'margin-top': length(0.5),
    'margin-bottom': length(0.5),
    'border-radius': length(0.5),
    'font-size': (value) => (random() < 0.2 ? length(0.15)(value) : value),
    color: colour,
    'background-color': colour,
  }

  const elements = [...document.querySelectorAll('body, body :not(svg *)')]
  const alike = Map.groupBy(elements, (element) => `${element.localName}.${element.className}`)
  const edits = [...alike.values()].flatMap((group) =>
    Object.entries(guesses).map(([property, guess]) => {
      const value = guess(getComputedStyle(group[0]).getPropertyValue(property))
      return { group, property, value }
    }),
  )
  for (const { group, property, value } of edits) {
    for (const element of group) element.style.setProperty(property, value, 'important')
  }
}
