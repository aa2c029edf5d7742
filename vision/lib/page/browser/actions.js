// The picker's two actions, a test and a pick. They are kept here, so that they go on when the menu closes.
// Each names the state that it is about, and is shown only while the server reports that state.

import { ID } from './host.js'
import { callServer, RETRY_MS } from './rpc.js'

/** A window event that makes every picker on the page ask for its status again. */
export const ROUTE_CHANGED = `${ID}-route-changed`

/** @type {Map<'test' | 'pick', PickerAction>} */
const latest = new Map()

/** @param {PickerStatus} status */
export function actionsAbout({ state }) {
  return Object.fromEntries([...latest].filter(([, action]) => action.about === state))
}

export function forgetEndedActions() {
  for (const [name, action] of latest) if (action.hasEnded) latest.delete(name)
}

/** @param {PickerStatus} status @param {Route | undefined} chat */
export async function runTest(status, chat) {
  const { test } = actionsAbout(status)
  if (test && !test.hasEnded) return
  await send('test', begin('test', { about: status.state }), { chat })
}

/**
 * Keeps trying while DSH is down, until a later pick replaces this one.
 * @param {PickerStatus} status
 * @param {Route | undefined} chat
 * @param {NamedRoute} route
 * @returns {Promise<boolean>} whether it was saved
 */
export async function pickRoute(status, chat, route) {
  const action = begin('pick', { about: status.state, route })
  while (latest.get('pick') === action) {
    await send('pick', action, { ...route, chat })
    if (action.failure?.code !== 'NO_CONNECTION') return !action.failure
    action.hasEnded = false
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS))
  }
  return false
}

/** @param {'test' | 'pick'} name @param {PickerAction} action */
function begin(name, action) {
  forgetEndedActions()
  latest.set(name, action)
  dispatchEvent(new Event(ROUTE_CHANGED))
  return action
}

/**
 * The reply says which state it is about. With no reply, that is the state of not being connected, which has no name.
 * @param {'test' | 'pick'} name
 * @param {PickerAction} action
 * @param {object} payload
 */
async function send(name, action, payload) {
  const { value, failure } = await callServer(name, payload)
  Object.assign(action, { hasEnded: true, failure }, value)
  if (failure?.code === 'NO_CONNECTION') action.about = undefined
  dispatchEvent(new Event(ROUTE_CHANGED))
}
