// The picker's menu: where this conversation's images go, a test of that route, and the models to choose from.

import { h, ID, React, t } from './host.js'
import { ModelList, providerName } from './model-list.js'
import { button, Dialog, exactText, label, modelsButton, Problem } from './parts.js'
import { callServer, useServer } from './rpc.js'

/** A window event that makes every picker on the page ask for its status again. */
export const ROUTE_CHANGED = `${ID}-route-changed`
const WIDTH = 360
const MARGIN = 8

/** @param {{anchor: HTMLElement, status: PickerStatus, chat?: Route, onClose: () => void}} props */
export function Menu({ anchor, status: { route, isDefault, seeingChat, problems }, chat, onClose }) {
  const { value: routes } = useServer('routes', {})
  const [refusal, setRefusal] = React.useState(/** @type {PageFailure | undefined} */ (undefined))
  const [test, setTest] = React.useState(/** @type {ServerReply<'test'> | undefined} */ (undefined))
  const [testing, setTesting] = React.useState(false)
  const [style, setStyle] = React.useState(positionBeside(anchor))
  React.useEffect(() => {
    const move = () => setStyle(positionBeside(anchor))
    addEventListener('resize', move)
    return () => removeEventListener('resize', move)
  }, [])

  /** @param {Route} picked */
  async function onPick(picked) {
    const { value, failure = value?.refusal } = await callServer('pick', picked)
    dispatchEvent(new Event(ROUTE_CHANGED))
    if (failure) setRefusal(failure)
    else onClose()
  }
  async function runTest() {
    if (testing) return
    setRefusal(undefined)
    setTest({})
    setTesting(true)
    setTest(await callServer('test', { chat }))
    setTesting(false)
    dispatchEvent(new Event(ROUTE_CHANGED))
  }
  // A failure of what the user just did replaces the standing warnings, and a test replaces the last look's.
  const newest = refusal ?? test?.failure ?? test?.value?.failure
  const failures = newest ? [newest] : problems.filter(({ ofLastLook }) => !(test && ofLastLook))
  return h(
    Dialog,
    { name: t('route'), className: 'dpv-menu', style, onClose },
    h(
      'div',
      null,
      seeingChat && h('div', null, destination('imagesGoTo', seeingChat), label(t('chatSees'))),
      h('header', null, destination(seeingChat ? 'otherwise' : 'imagesGoTo', route), route && button('test', runTest)),
      route && isDefault && label(t('isDefault')),
      test && !newest && h('div', { role: 'status' }, exactText(testResult(test.value))),
      failures.map((failure) => h(Problem, { key: failure.code, failure, closeMenu: onClose })),
      h(ModelList, { providers: routes?.providers, chosen: route, onPick }),
      routes && h(MissingModelHelp, { routes, onClose }),
    ),
  )
}

/** @param {Word} title @param {NamedRoute | undefined} route */
function destination(title, route) {
  return h('div', null, label(t(title)), route ? `${route.providerName} / ${route.name}` : t('nowhere'))
}

/** @param {TestLook | undefined} look */
function testResult(look) {
  if (!look) return t('testing')
  return t(look.right ? 'testPassed' : 'testMisread', { ...look, seconds: (look.durationMs / 1000).toFixed(1) })
}

/**
 * Above or below the button, whichever has more room.
 * @param {HTMLElement} anchor
 */
function positionBeside(anchor) {
  const { top, bottom, right } = anchor.getBoundingClientRect()
  const width = Math.min(WIDTH, innerWidth - 2 * MARGIN)
  const left = Math.max(MARGIN, Math.min(right, innerWidth - MARGIN) - width)
  const below = innerHeight - bottom
  if (top > below) return { left, width, bottom: innerHeight - top + MARGIN, maxHeight: top - 2 * MARGIN }
  return { left, width, top: bottom + MARGIN, maxHeight: below - 2 * MARGIN }
}

/** @param {{routes: ImageRoutes, onClose: () => void}} props */
function MissingModelHelp({ routes: { providers, markInFile }, onClose }) {
  const unlisted = providers.filter(({ models }) => models.length === 0)
  return h(
    'details',
    { open: unlisted.length === providers.length },
    h('summary', { className: 'dpv-label' }, t('modelMissing')),
    h('p', null, t('onlyMarked')),
    unlisted.length > 0 && h('p', null, t('unlisted', { names: unlisted.map(providerName).join(', ') })),
    h('p', null, markInFile ? t('markInFile', { file: markInFile }) : t('markOnPage')),
    markInFile && h('pre', null, '- id: your-model\n  input: [text, image]'),
    modelsButton(onClose),
  )
}
