// What a restart needs from inside DSH.

import { keepLogSmall } from './restart/log.js'
import { tellOfLastRestart } from './restart/notice.js'
import { serveRestartRequests } from './restart/agent-request.js'

const NEEDED_FOR_A_TURN = ['llm', 'tools', 'attachments', 'sessions', 'agents', 'agentLoop', 'systemPrompt']
// What takes the page's prompts: the first through DSH 0.1.1, and the second after it.
const PROMPT_TAKERS = ['apiProxy', 'sessionController']
const ACTIVE = 2

/** It goes into the plugin's report. @param {Context} ctx @returns {TurnFacts} */
export function turnFacts(ctx) {
  /** @type {Loader} */
  const loader = ctx.get('loader')
  const rows = [...loader.entries()].filter(isSwitchedOn)
  const running = rows.filter((row) => row.fiber?.state === ACTIVE)
  /** @type {LiveAgent[]} */
  const agents = ctx.get('agents')?.list() ?? []
  const busy = agents.filter((agent) => agent.status === 'running')
  const listeners = listenersIn(ctx)
  return {
    starting: loader.getTasks().length > 0,
    missing: missingServices(ctx),
    unserved: unservedDefault(ctx),
    running: Object.fromEntries(running.map((row) => [row.options.id, usedBy(row, listeners)])),
    stalled: rows.filter((row) => !running.includes(row)).map((row) => row.options.id),
    busy: Object.fromEntries(busy.map(({ session }) => [session.id, session.header.cwd ?? ''])),
  }
}

/** @param {Context} ctx @param {() => void} refreshReport */
export function watchTurns(ctx, refreshReport) {
  ctx.on('agent/status', refreshReport)
  tellOfLastRestart(ctx)
  keepLogSmall(ctx)
  if (process.platform === 'win32') serveRestartRequests(ctx)
}

/** @param {Context} ctx */
function missingServices(ctx) {
  const missing = NEEDED_FOR_A_TURN.filter((service) => !ctx.get(service))
  const pageIsDeaf = ctx.get('webStartup') && !PROMPT_TAKERS.some((service) => ctx.get(service))
  return pageIsDeaf ? [...missing, PROMPT_TAKERS.join(' or ')] : missing
}

/** @param {Context} ctx @returns {string} */
function unservedDefault(ctx) {
  const provider = ctx.get('agentDefaultModel')?.currentSelection?.()?.provider ?? ''
  /** @type {{id: string}[]} */
  const served = ctx.get('llm')?.listProviders() ?? []
  return served.some(({ id }) => id === provider) ? '' : provider
}

/** @param {LoaderRow} row */
function isSwitchedOn(row) {
  try {
    return !row.disabled
  } catch {
    return true // its `disabled` is an expression that throws, which DSH counts as a failure
  }
}

/** @param {Context} ctx */
function listenersIn(ctx) {
  const events = Object.entries(ctx.events._hooks ?? {})
  return events.flatMap(([event, hooks]) => hooks.map((hook) => ({ event, row: hook.ctx.fiber.entry })))
}

/** @param {LoaderRow} row @param {ReturnType<typeof listenersIn>} listeners */
function usedBy(row, listeners) {
  const events = listeners.filter((listener) => listener.row === row).map((listener) => listener.event)
  return [...new Set([...Object.keys(row.fiber?.inject ?? {}), ...events])]
}
