// The button that names the vision model, beside DSH's model selector and in its settings.

import { ROUTE_CHANGED } from './actions.js'
import { h, React, rootContext, t } from './host.js'
import { fullName, Menu } from './menu.js'
import { failureText, icon, label, Problem } from './parts.js'
import { useServer } from './rpc.js'

/** Time for a click's own work, such as saving a key, before the server is asked again. */
const DEBOUNCE_MS = 300

/** @param {SessionProps} props */
export function ComposerPicker({ sessionId, useSession }) {
  const chat = useChatRoute(sessionId)
  const running = useSession((session) => session.running)
  const status = useStatus(chat, running)
  return status && h(PickerButton, { status, chat, chatSees: Boolean(status.seeingChat) })
}

export function SettingsPicker() {
  const status = useStatus()
  return h(
    'div',
    { className: 'dpv-setting' },
    h('div', null, t('route'), label(t('routeHint'))),
    status && h(PickerButton, { status }),
    status?.problems.map((failure) => h(Problem, { key: failure.code, failure })),
  )
}

/** @param {{status: PickerStatus, chat?: Route, chatSees?: boolean}} props */
function PickerButton({ status, chat, chatSees }) {
  const [anchor, setAnchor] = React.useState(/** @type {HTMLElement | null} */ (null))
  const { route } = status
  const problems = chatSees ? [] : status.problems.map((failure) => failureText(failure))
  const destination = route ? fullName(route) : t('notChosen')
  const title = [`${t('route')}: ${chatSees ? t('chatSees') : destination}`, ...problems].join('\n')
  const props = {
    type: 'button',
    className: `dpv-button ${problems.length > 0 ? 'dpv-warns' : ''}`,
    title,
    'aria-label': title,
    'aria-haspopup': 'dialog',
    'aria-expanded': anchor !== null,
    onClick: (/** @type {{currentTarget: HTMLElement}} */ event) => setAnchor(event.currentTarget),
  }
  const name = h('bdi', null, chatSees ? t('chatModel') : (route?.name ?? t('notChosen')))
  const content = [icon(problems.length > 0 ? 'warning' : 'eye'), h('span', { className: 'dpv-line' }, name)]
  return h(
    React.Fragment,
    null,
    h('button', props, ...content, icon('chevron')),
    anchor && h(Menu, { anchor, status, chat, onClose: () => setAnchor(null) }),
  )
}

/**
 * The model that DSH's own selector shows for this conversation. Before the first message only the page knows it.
 * @param {string} sessionId
 */
function useChatRoute(sessionId) {
  // Only the root context may use the services that this one needs in turn, and they differ between releases.
  const store = rootContext().get('modelDirectories')?.directoryFor(sessionId).store
  const subscribe = (/** @type {() => void} */ listener) => store?.subscribe(listener) ?? (() => {})
  return React.useSyncExternalStore(subscribe, () => store?.getSnapshot().current) ?? undefined
}

/**
 * Asks again after a pick, a turn, a click or a change of focus: the route may have changed on DSH's Models page, in
 * another tab or in a terminal. It does not poll, since DSH may ask a provider for its models each time.
 * @param {Route} [chat]
 * @param {boolean} [running]
 * @returns {PickerStatus | undefined}
 */
function useStatus(chat, running) {
  const [events, countEvent] = React.useReducer((count) => count + 1, 0)
  React.useEffect(() => {
    let timer = 0
    const listening = new AbortController()
    function debounce() {
      clearTimeout(timer)
      timer = window.setTimeout(countEvent, DEBOUNCE_MS)
    }
    addEventListener(ROUTE_CHANGED, countEvent, { signal: listening.signal })
    for (const type of ['focus', 'click']) addEventListener(type, debounce, { capture: true, signal: listening.signal })
    return () => listening.abort()
  }, [])
  const { value, failure } = useServer('chosen', { chat }, { revision: `${events} ${running}` })
  return failure ? { ...value, state: undefined, problems: [failure] } : value
}
