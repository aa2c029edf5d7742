// The button that names the vision model, beside DSH's model selector and in its settings.

import { callPicker, h, ID, React, t } from './host.js'
import { Menu } from './menu.js'
import { icon, Problem } from './parts.js'

/** The route changes in the other picker, on DSH's Models page, in other tabs and in a terminal. */
const MAY_HAVE_CHANGED = [ID, 'focus', 'click']
const SETTLE_MS = 300

export function Picker() {
  const { chosen, problem } = useChosen()
  return chosen ? h(Button, { chosen, problem }) : null
}

export function PickerSetting() {
  const { chosen, problem } = useChosen()
  return h(
    'div',
    { className: 'dpv-setting' },
    h('div', null, t('route'), h('div', { className: 'dpv-label' }, t('routeHint'))),
    chosen && h(Button, { chosen, problem }),
    problem && h(Problem, { code: problem }),
  )
}

/** @param {{chosen: ChosenRoute, problem?: Word}} props */
function Button({ chosen, problem }) {
  const [anchor, setAnchor] = React.useState(/** @type {HTMLElement | null} */ (null))
  const name = chosen.provider ? `${chosen.providerName} / ${chosen.name}` : t('notChosen')
  const label = `${t('route')}: ${name}`
  const title = problem ? `${label}\n${t(problem)}` : label
  const button = {
    type: 'button',
    className: `dpv-button ${problem ? 'dpv-warns' : ''}`,
    title,
    'aria-label': title,
    'aria-haspopup': 'dialog',
    'aria-expanded': anchor !== null,
    onClick: (/** @type {{currentTarget: HTMLElement}} */ event) => setAnchor(event.currentTarget),
  }
  const text = h('span', { className: 'dpv-line' }, problem === 'REMOVED' ? t('reloadNeeded') : name)
  return h(
    React.Fragment,
    null,
    h('button', button, icon(problem ? 'warning' : 'eye'), text, icon('chevron')),
    anchor && h(Menu, { anchor, chosen, name, problem, onClose: () => setAnchor(null) }),
  )
}

/** The last route that DSH named, and what is wrong with it or with the connection. */
function useChosen() {
  const [chosen, setChosen] = React.useState(/** @type {ChosenRoute | undefined} */ (undefined))
  const [problem, setProblem] = React.useState(/** @type {Word | undefined} */ (undefined))
  React.useEffect(() => {
    let timer = 0
    let latest = 0
    async function refresh() {
      const mine = ++latest
      const reply = await callPicker('chosen')
      if (mine !== latest) return
      if (reply.value) setChosen(reply.value)
      setProblem(reply.problem ?? reply.value.problem)
    }
    /** A click's own work, such as saving a key, comes first. @param {Event} event */
    function refreshSoon(event) {
      clearTimeout(timer)
      timer = window.setTimeout(refresh, event.type === 'click' ? SETTLE_MS : 0)
    }
    refresh()
    // While capturing, `focus` is that of the window and of every field, so it serves the keyboard too.
    const listening = new AbortController()
    for (const type of MAY_HAVE_CHANGED)
      addEventListener(type, refreshSoon, { capture: true, signal: listening.signal })
    return () => {
      listening.abort()
      clearTimeout(timer)
    }
  }, [])
  return { chosen, problem }
}
