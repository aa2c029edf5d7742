// Small pieces that the views share.

import { h, openModelsPage, primitives, React, t } from './host.js'
import { withoutImages, withPricesKept } from './read.js'

/** DSH's own icons change their names between releases. */
const ICONS = {
  eye: 'M1 8q2.6-4.8 7-4.8T15 8q-2.6 4.8-7 4.8T1 8Zm4.9 0a2.1 2.1 0 1 0 4.2 0 2.1 2.1 0 1 0-4.2 0Z',
  warning: 'M8 1.8 15 14H1ZM8 6v4m0 1.2v1.3',
  chevron: 'm4.5 6.5 3.5 3.5 3.5-3.5',
  check: 'm3 8.5 3.2 3.2L13 4.5',
}

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  return h(
    'svg',
    { className: `dpv-icon dpv-icon-${name}`, viewBox: '0 0 16 16', 'aria-hidden': true },
    h('path', { d: ICONS[name] }),
  )
}

/** @param {Word} word @param {() => void} onClick */
export function action(word, onClick) {
  return h('button', { type: 'button', className: 'dpv-action', onClick }, t(word))
}

/** @param {() => void} [onLeave] closes whatever would cover the Models page */
export function wayToModels(onLeave) {
  return action('openModels', () => {
    onLeave?.()
    openModelsPage()
  })
}

/** The problems that are mended on DSH's Models page. */
const ON_MODELS_PAGE = [
  'NO_PROVIDER',
  'NO_MODEL',
  'NO_KEY',
  'MISSING_CREDENTIAL',
  'INVALID_CREDENTIAL',
  'AUTH',
  'UNREACHABLE',
]

/** What is wrong and the next step, with a button for it if there is one. @param {{code: Word, onLeave?: () => void}} props */
export function Problem({ code, onLeave }) {
  return h(
    'div',
    { className: 'dpv-problem' },
    h('span', { role: 'status' }, t(code)),
    ON_MODELS_PAGE.includes(code) && wayToModels(onLeave),
    code === 'REMOVED' && action('reload', () => location.reload()),
  )
}

/** DSH's Markdown shows HTML as text, but would fetch images. @param {{text: string}} props */
export function Markdown({ text }) {
  const { MarkdownText, MarkdownDelegateProvider = React.Fragment } = primitives
  if (!MarkdownText) return h('div', { className: 'dpv-text' }, text)
  const toolbarLabels = { codeLabel: t('code'), wrapLabel: t('wrap'), unwrapLabel: t('unwrap') }
  const code = { copyLabel: t('copy'), copiedLabel: t('copied'), toolbarLabels }
  // The oldest release takes codeLabels, and later ones labels.
  const props = { text: withoutImages(withPricesKept(text)), codeLabels: code, labels: { code, footnotes: t('notes') } }
  // With an empty delegate, a link to a local image gets no preview.
  return h('div', { className: 'dpv-markdown' }, h(MarkdownDelegateProvider, null, h(MarkdownText, props)))
}

/**
 * The browser's own modal dialog: it takes the focus, and gives it back when it closes.
 * @param {{label: string, className: string, style?: object, onClose: () => void, children?: unknown}} props
 */
export function Dialog({ label, onClose, children, ...look }) {
  const dialog = React.useRef(/** @type {HTMLDialogElement | null} */ (null))
  React.useLayoutEffect(() => {
    const element = dialog.current
    element?.showModal()
    return () => element?.close()
  }, [])
  // It stands inside DSH's composer, cards and settings, which have their own uses for keys and clicks.
  const keepInside = (/** @type {Event} */ event) => event.stopPropagation()
  /** @param {MouseEvent} event */
  function onClick(event) {
    keepInside(event)
    const onBackdrop = event.target === dialog.current
    if (onBackdrop && !endsDoubleClick(event)) onClose()
  }
  /** @param {MouseEvent} event */
  function onMouseDown(event) {
    keepInside(event)
    if (event.target === dialog.current) event.preventDefault() // the focus stays where it is
  }
  const events = { onClose, onClick, onMouseDown, onKeyDown: keepInside }
  return h('dialog', { ref: dialog, 'aria-label': label, ...look, ...events }, children)
}

/** The second click of a double-click was aimed at whatever stood there before the first. @param {MouseEvent} event */
export function endsDoubleClick(event) {
  return event.detail > 1
}
