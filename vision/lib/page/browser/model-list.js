// A searchable list of every provider's image models. The focus stays in the field, and the arrow keys move a highlight.

import { h, ID, React, t } from './host.js'
import { icon, isSecondClick, label } from './parts.js'

const LIST_ID = `${ID}-options`

/** @param {{providers?: Provider[], chosen?: Route, onPick: (route: NamedRoute) => void}} props */
export function ModelList({ providers, chosen, onPick }) {
  const [query, setQuery] = React.useState('')
  const [movedTo, setMovedTo] = React.useState(/** @type {number | undefined} */ (undefined))
  const groups = search(providers ?? [], query)
  const routes = groups.flatMap(({ id: provider, name: providerName, models }) =>
    models.map(({ id: model, name }) => ({ provider, model, providerName, name })),
  )
  const indexOf = (/** @type {Route | undefined} */ route) =>
    routes.findIndex(({ provider, model }) => provider === route?.provider && model === route.model)
  const current = indexOf(chosen)
  // Until the user types or moves, the current choice is highlighted, so that a stray Enter changes nothing.
  const highlighted = movedTo ?? (query.trim() ? 0 : current)
  React.useEffect(() => {
    document.getElementById(`${LIST_ID}-${highlighted}`)?.scrollIntoView({ block: 'nearest' })
  }, [highlighted, query])

  /** @param {import('react').KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.nativeEvent.isComposing) return // these keys belong to the input method
    if (['ArrowDown', 'ArrowUp', 'Enter'].includes(event.key)) event.preventDefault()
    if (event.key === 'ArrowDown') setMovedTo(Math.min(highlighted + 1, routes.length - 1))
    if (event.key === 'ArrowUp') setMovedTo(Math.max(highlighted - 1, 0))
    if (event.key === 'Enter' && !event.repeat && routes[highlighted]) onPick(routes[highlighted])
  }
  /** @param {import('react').ChangeEvent<HTMLInputElement>} event */
  function onChange(event) {
    // The list keeps its height during a search, so that nothing moves under the pointer.
    const list = document.getElementById(LIST_ID)
    if (list && providers) list.style.height ||= `${list.offsetHeight}px`
    setQuery(event.target.value)
    setMovedTo(undefined)
  }
  /** @param {Provider} provider @param {Provider['models'][0]} model */
  function option(provider, model) {
    const index = indexOf({ provider: provider.id, model: model.id })
    const onClick = (/** @type {import('react').MouseEvent} */ event) => isSecondClick(event) || onPick(routes[index])
    const state = { 'aria-selected': index === current, 'data-highlighted': index === highlighted }
    const props = { key: model.id, id: `${LIST_ID}-${index}`, role: 'option', title: model.id, onClick, ...state }
    return h('div', props, model.name, index === current && icon('check'))
  }
  const rows = groups.map((provider) => {
    const options = provider.models.map((model) => option(provider, model))
    const props = { key: provider.id, role: 'group', 'aria-label': provider.name }
    return h('div', props, label(providerName(provider)), options)
  })
  const roles = { role: 'combobox', 'aria-expanded': true, 'aria-controls': LIST_ID }
  const names = { placeholder: t('search'), 'aria-label': t('search') }
  // A dialog looks for the attribute `autofocus`, which React's own autoFocus does not set.
  const focus = { autofocus: '', 'aria-activedescendant': `${LIST_ID}-${highlighted}` }
  const content = rows.length > 0 ? rows : label(t(providers ? 'noMatch' : 'loading'))
  return h(
    React.Fragment,
    null,
    h('input', { ...roles, ...names, ...focus, value: query, onChange, onKeyDown }),
    h('div', { id: LIST_ID, role: 'listbox', 'aria-label': t('route'), tabIndex: -1 }, content),
  )
}

/**
 * The models whose name or id, or whose provider's, holds each word of the query.
 * @param {Provider[]} providers
 * @param {string} query
 */
function search(providers, query) {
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
export function providerName({ name, problem }) {
  return problem ? t(problem === 'NO_KEY' ? 'withoutKey' : 'signedOut', { name }) : name
}
