// The picker's menu: where this conversation's images go, a test of that route, and the models to choose from.

import { actionsAbout, forgetEndedActions, pickRoute, runTest } from './actions.js'
import { h, React, t } from './host.js'
import { ModelList, providerName } from './model-list.js'
import { button, Dialog, exactText, label, modelsButton, Problem } from './parts.js'
import { useServer } from './rpc.js'
import { failureWord } from './words-failures.js'

const WIDTH = 360
const MARGIN = 8

/** @param {{anchor: HTMLElement, status: PickerStatus, chat?: Route, onClose: () => void}} props */
export function Menu({ anchor, status, chat, onClose }) {
  const { route, isDefault, seeingChat } = status
  const { test, pick } = actionsAbout(status)
  const { value: routes } = useServer('routes', {}, { revision: `${status.state} ${pick?.failure?.code}` })
  const [style, setStyle] = React.useState(positionBeside(anchor))
  React.useEffect(() => {
    const move = () => setStyle(positionBeside(anchor))
    addEventListener('resize', move)
    return () => {
      removeEventListener('resize', move)
      forgetEndedActions() // they have been seen
    }
  }, [])

  /** @param {NamedRoute} picked */
  async function onPick(picked) {
    if (await pickRoute(status, chat, picked)) onClose()
  }
  const testButton = route && button('test', () => runTest(status, chat))
  const waiting = pick?.route && !status.state && t('pickWaits', { name: fullName(pick.route) })
  return h(
    Dialog,
    { name: t('route'), className: 'dpv-menu', style, onClose },
    h(
      'div',
      null,
      seeingChat && h('div', null, destination('imagesGoTo', seeingChat), label(t('chatSees'))),
      h('header', null, destination(seeingChat ? 'otherwise' : 'imagesGoTo', route), testButton),
      route && isDefault && label(t('isDefault')),
      test && !test.failure && h('div', { role: 'status' }, exactText(testResult(test))),
      ...failuresIn(status, test, pick).map((failure) => h(Problem, { failure, closeMenu: onClose })),
      waiting && h('div', { role: 'status' }, waiting),
      h(ModelList, { providers: routes?.providers, chosen: route, onPick }),
      routes && h(MissingModelHelp, { routes, onClose }),
    ),
  )
}

/**
 * The standing problems, and then those of the user's actions, each once.
 * @param {PickerStatus} status
 * @param {PickerAction | undefined} test
 * @param {PickerAction | undefined} pick
 */
function failuresIn({ problems }, test, pick) {
  // A test is the last look, and has more to say of it. A wrong reading leaves the next step to the standing problem.
  const standing = problems.filter(({ ofLastLook }) => !(ofLastLook && test && test.right !== false))
  const failures = [...standing, test?.failure, pick?.failure].filter((failure) => failure !== undefined)
  return [...new Map(failures.map((failure) => [failureWord(failure), failure])).values()]
}

/** @param {NamedRoute} route */
export function fullName({ providerName, name }) {
  return `${providerName} / ${name}`
}

/** @param {Word} title @param {NamedRoute | undefined} route */
function destination(title, route) {
  return h('div', null, label(t(title)), route ? fullName(route) : t('nowhere'))
}

/** @param {PickerAction} test */
function testResult({ hasEnded, right, number, reading, durationMs = 0 }) {
  if (!hasEnded) return t('testing')
  return t(right ? 'testPassed' : 'testMisread', { number, reading, seconds: (durationMs / 1000).toFixed(1) })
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
