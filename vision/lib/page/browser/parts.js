// Small components that the views share.

import { shortened } from '../../host/formats.js'
import { h, openModelsPage, React, t } from './host.js'
import { failureWord, isFixedOnModelsPage, stepWord } from './words-failures.js'

/** SVG paths of our own, since DSH's icons change their names between releases. */
const ICONS = {
  eye: 'M1 8q2.6-4.8 7-4.8T15 8q-2.6 4.8-7 4.8T1 8Zm4.9 0a2.1 2.1 0 1 0 4.2 0 2.1 2.1 0 1 0-4.2 0Z',
  warning: 'M8 1.8 15 14H1ZM8 6v4m0 1.2v1.3',
  chevron: 'm4.5 6.5 3.5 3.5 3.5-3.5',
  check: 'm3 8.5 3.2 3.2L13 4.5',
  copy: 'M5.5 5.5h8v8h-8ZM10.5 3.5v-1h-8v8h1',
}

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const props = { className: `dpv-icon dpv-icon-${name}`, viewBox: '0 0 16 16', 'aria-hidden': true }
  return h('svg', props, h('path', { d: ICONS[name] }))
}

/** @param {Word} word @param {() => void} onClick */
export function button(word, onClick) {
  return h('button', { type: 'button', className: 'dpv-action', onClick }, t(word))
}

/** @param {ReactNode[]} content */
export function label(...content) {
  return h('div', { className: 'dpv-label' }, ...content)
}

/**
 * Text exactly as it was written. Markdown would change what a model read: `30*40*50` would lose its stars.
 * @param {string | undefined} text
 */
export function exactText(text) {
  return text && h('div', { className: 'dpv-text' }, text)
}

/** @param {() => void} [closeMenu] closes whatever would cover the Models page */
export function modelsButton(closeMenu) {
  return button('openModels', () => {
    closeMenu?.()
    openModelsPage()
  })
}

/**
 * A failure's cause and next step.
 * @param {PageFailure} failure
 */
export function failureText(failure, isInMenu = false) {
  const word = failureWord(failure)
  return t(word, { step: t(stepWord(word, isInMenu)) })
}

/**
 * A failure's cause and next step, what it concerns, and a button for the step if there is one.
 * @param {{failure: PageFailure, closeMenu?: () => void}} props
 */
export function Problem({ failure, closeMenu }) {
  const word = failureWord(failure)
  const values = Object(failure.values)
  const { target, wanted, name, names = [], provider, address, errorCode, status, detail, said } = values
  const chatModelsWords = [values.label, target, wanted, name, names.join(', ')].map((text) => shortened(text ?? ''))
  const facts = [...chatModelsWords, address ?? provider, errorCode, status && `HTTP ${status}`, detail]
  return h(
    'div',
    { className: 'dpv-problem' },
    failure.ofLastLook && label(t('lastLookFailed')),
    h('div', { role: 'status' }, failureText(failure, Boolean(closeMenu))),
    exactText(facts.filter(Boolean).join(' · ')),
    exactText(said && t('said', { said })),
    isFixedOnModelsPage(word) && modelsButton(closeMenu),
    word === 'NO_CONNECTION' && button('reload', () => location.reload()),
  )
}

/**
 * The browser's own modal dialog, which takes the focus and gives it back when it closes.
 * It is rendered inside DSH's composer, cards and settings, so its keys and clicks must not bubble up to them.
 * @param {{name: string, className: string, style?: object, onClose: () => void, children?: ReactNode}} props
 */
export function Dialog({ name, children, ...props }) {
  const dialog = React.useRef(/** @type {HTMLDialogElement | null} */ (null))
  React.useLayoutEffect(() => {
    const element = dialog.current
    element?.showModal()
    return () => element?.close()
  }, [])

  /** @param {import('react').MouseEvent} event */
  function onMouse(event) {
    event.stopPropagation()
    if (event.target !== dialog.current) return
    event.preventDefault() // a press on the backdrop leaves the focus where it is
    if (event.type === 'click' && !isSecondClick(event)) props.onClose()
  }
  const events = { onClick: onMouse, onMouseDown: onMouse, onKeyDown: keepFocusInside }
  return h('dialog', { ref: dialog, 'aria-label': name, ...props, ...events }, children)
}

/**
 * Makes Tab wrap around. A modal dialog by itself lets the focus leave for the browser's toolbar.
 * @param {import('react').KeyboardEvent<HTMLElement>} event
 */
function keepFocusInside(event) {
  event.stopPropagation()
  if (event.key !== 'Tab') return
  event.preventDefault()
  const controls = event.currentTarget.querySelectorAll('input, button, summary, [tabindex="0"]')
  const stops = /** @type {HTMLElement[]} */ ([...controls]).filter((control) => control.checkVisibility())
  const current = stops.findIndex((stop) => stop === document.activeElement)
  stops.at((current + (event.shiftKey ? -1 : 1)) % stops.length)?.focus()
}

/**
 * The second click of a double-click was aimed at whatever stood there before the first.
 * @param {import('react').MouseEvent} event
 */
export function isSecondClick(event) {
  return event.detail > 1
}
