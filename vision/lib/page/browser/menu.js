// The picker's menu: where images go now, a search field, and every provider's image models.

import { callPicker, h, ID, React, t } from './host.js'
import { Dialog, endsDoubleClick, icon, Problem, wayToModels } from './parts.js'

const WIDTH = 340
const MARGIN = 8
/** As in style.css. */
const ROW_HEIGHT = 30

/** @param {{anchor: HTMLElement, chosen: ChosenRoute, name: string, problem?: Word, onClose: () => void}} props */
export function Menu({ anchor, chosen, name, problem, onClose }) {
  const [routes, setRoutes] = React.useState(/** @type {ImageRoutes | undefined} */ (undefined))
  const [refusal, setRefusal] = React.useState(/** @type {Word | undefined} */ (undefined))
  const [style, setStyle] = React.useState(besideButton(anchor))
  React.useEffect(() => {
    callPicker('routes').then((reply) => {
      setRoutes(reply.value)
      setRefusal(reply.problem)
    })
    const place = () => setStyle(besideButton(anchor))
    addEventListener('resize', place)
    return () => removeEventListener('resize', place)
  }, [])

  /** A refusal leaves the menu open, with the reason. @param {Route} route */
  async function onPick(route) {
    const reply = await callPicker('pick', route)
    setRefusal(reply.problem)
    dispatchEvent(new Event(ID))
    if (!reply.problem) onClose()
  }
  const code = refusal ?? problem
  const installed = code !== 'REMOVED'
  return h(
    Dialog,
    { label: t('route'), className: 'dpv-menu', style, onClose },
    h(
      'div',
      null,
      installed && h('div', null, h('div', { className: 'dpv-label' }, t('imagesGoTo')), name),
      code && h(Problem, { code, onLeave: onClose }),
      installed && h(Search, { providers: routes?.providers, chosen, onPick }),
      installed && routes && h(Missing, { routes, onClose }),
    ),
  )
}

/** On the side with more room, and never over the button. @param {HTMLElement} anchor */
function besideButton(anchor) {
  const { top, bottom, right } = anchor.getBoundingClientRect()
  const width = Math.min(WIDTH, innerWidth - 2 * MARGIN)
  const left = Math.max(MARGIN, Math.min(right, innerWidth - MARGIN) - width)
  const below = innerHeight - bottom
  if (top > below) return { left, width, bottom: innerHeight - top + MARGIN, maxHeight: top - 2 * MARGIN }
  return { left, width, top: bottom + MARGIN, maxHeight: below - 2 * MARGIN }
}

/** The focus stays in the field, and the arrow keys move a mark. @param {{providers?: Provider[], chosen: Route, onPick: (route: Route) => void}} props */
function Search({ providers, chosen, onPick }) {
  const [query, setQuery] = React.useState('')
  const [moved, setMoved] = React.useState(/** @type {number | undefined} */ (undefined))
  const groups = matching(providers ?? [], query)
  const options = groups.flatMap(({ id, models }) => models.map((model) => ({ provider: id, model: model.id })))
  const indexOf = (/** @type {Route} */ route) =>
    options.findIndex(({ provider, model }) => provider === route.provider && model === route.model)
  const current = indexOf(chosen)
  // Until the user types or moves, the mark is on the current choice, so that a stray Enter changes nothing.
  const marked = moved ?? (query.trim() ? 0 : current)
  const optionId = (/** @type {number} */ index) => `${ID}-option-${index}`
  React.useEffect(() => {
    document.getElementById(optionId(marked))?.scrollIntoView({ block: 'nearest' })
  }, [marked, query])

  /** @param {KeyboardEvent & {nativeEvent: KeyboardEvent}} event */
  function onKeyDown(event) {
    if (event.nativeEvent.isComposing) return // these keys belong to the input method
    if (['ArrowDown', 'ArrowUp', 'Enter'].includes(event.key)) event.preventDefault()
    if (event.key === 'ArrowDown') setMoved(Math.min(marked + 1, options.length - 1))
    if (event.key === 'ArrowUp') setMoved(Math.max(marked - 1, 0))
    if (event.key === 'Enter' && !event.repeat && options[marked]) onPick(options[marked])
  }
  /** @param {{target: HTMLInputElement}} event */
  function onChange(event) {
    setQuery(event.target.value)
    setMoved(undefined)
  }
  /** @param {Provider} provider @param {Provider['models'][0]} model */
  function option(provider, model) {
    const index = indexOf({ provider: provider.id, model: model.id })
    const onClick = (/** @type {MouseEvent} */ event) => endsDoubleClick(event) || onPick(options[index])
    const state = { 'aria-selected': index === current, className: index === marked ? 'dpv-marked' : '' }
    return h(
      'div',
      { key: model.id, id: optionId(index), role: 'option', title: model.id, onClick, ...state },
      h('span', { className: 'dpv-line' }, model.name),
      index === current && icon('check'),
    )
  }
  const rows = groups.map((provider) =>
    h(
      'div',
      { key: provider.id, role: 'group', 'aria-label': provider.name },
      h('div', { className: 'dpv-label dpv-line' }, nameOf(provider)),
      provider.models.map((model) => option(provider, model)),
    ),
  )
  // It keeps the height of the whole list, so that nothing moves under the pointer during a search.
  const height = ROW_HEIGHT * matching(providers ?? [], '').reduce((sum, { models }) => sum + models.length + 1, 0)
  // A dialog looks for the attribute `autofocus`, which React's own autoFocus does not set.
  const roles = { role: 'combobox', 'aria-expanded': true, 'aria-controls': `${ID}-options` }
  const words = { placeholder: t('search'), 'aria-label': t('search'), 'aria-activedescendant': optionId(marked) }
  return h(
    React.Fragment,
    null,
    h('input', { ...roles, ...words, autofocus: '', value: query, onChange, onKeyDown }),
    h(
      'div',
      { id: `${ID}-options`, role: 'listbox', 'aria-label': t('route'), tabIndex: -1, style: { height } },
      rows,
      rows.length === 0 && h('div', { className: 'dpv-label' }, t(providers ? 'noMatch' : 'loading')),
    ),
  )
}

/** Each word must stand in the provider's or the model's name or id. @param {Provider[]} providers @param {string} query */
function matching(providers, query) {
  const words = query.toLowerCase().split(/\s+/)
  return providers.flatMap((provider) => {
    const models = provider.models.filter((model) => {
      const names = `${provider.name} ${provider.id}/${model.id} ${model.name}`.toLowerCase()
      return words.every((word) => names.includes(word))
    })
    return models.length > 0 ? [{ ...provider, models }] : []
  })
}

/** @param {Provider} provider */
function nameOf({ name, lacksKey }) {
  return lacksKey ? t('withoutKey', { name }) : name
}

/** Why a model is not listed, and what to do about it. @param {{routes: ImageRoutes, onClose: () => void}} props */
function Missing({ routes: { providers, markInFile }, onClose }) {
  const unlisted = providers.filter(({ models }) => models.length === 0)
  return h(
    'details',
    { open: unlisted.length === providers.length },
    h('summary', { className: 'dpv-label' }, t('missing')),
    h('p', null, t('onlyMarked')),
    unlisted.length > 0 && h('p', null, t('unlisted', { names: unlisted.map(nameOf).join(', ') })),
    h('p', null, markInFile ? t('markInFile', { file: markInFile }) : t('markOnPage')),
    markInFile && h('pre', null, 'input: [text, image]'),
    wayToModels(onClose),
  )
}
