// What a restart needs from inside DSH: whether it can chat, which rows run, and who is in a turn.

import { isBooting } from '../host/boot.js'
import { routeSecrets, withoutSecrets } from '../host/secrets.js'
import { serveRestartRequests } from './restart/agent-request.js'
import { keepLogSmall } from './restart/log.js'
import { tellOfLastRestart } from './restart/notice.js'

const NEEDED_FOR_A_TURN = ['llm', 'tools', 'attachments', 'sessions', 'agents', 'agentLoop', 'systemPrompt']
// The service that takes the page's prompts: the first through DSH 0.1.1, and the second after it.
const PROMPT_SERVICES = ['apiProxy', 'sessionController']
const FIBER = { waiting: 0, running: 2, failed: 3 }

/** @param {Context} ctx @param {string} [preset] @returns {Promise<TurnFacts>} */
export async function turnFacts(ctx, preset) {
  const starting = isBooting(ctx)
  const rows = [...(ctx.get('loader')?.entries() ?? [])].filter(isSwitchedOn)
  const running = rows.filter((row) => row.fiber?.state === FIBER.running)
  const failed = rows.filter((row) => (row.fiber ? row.fiber.state === FIBER.failed : !starting))
  const busy = (ctx.get('agents')?.list() ?? []).filter((agent) => agent.status === 'running')
  const provider = ctx.get('agentDefaultModel')?.currentSelection?.()?.provider ?? ''
  const providers = ctx.get('llm')?.listProviders() ?? []
  const secrets = failed.length > 0 ? await routeSecrets(ctx) : []
  return {
    starting,
    missing: missingServices(ctx),
    unserved: providers.some(({ id }) => id === provider) ? '' : provider,
    running: Object.fromEntries(running.map(({ options }) => [options.id, options.name])),
    failed: Object.fromEntries(
      failed.map((row) => [row.options.id, errorText(row.fiber?._error ?? 'cannot be imported', secrets)]),
    ),
    waiting: rows.filter((row) => row.fiber?.state === FIBER.waiting).map((row) => row.options.id),
    busy: Object.fromEntries(busy.map(({ session }) => [session.id, session.header.cwd ?? ''])),
    port: ctx.get('webServer')?.port,
    presetError: starting ? '' : await presetError(ctx, preset).catch(errorText),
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
  const has = (/** @type {string} */ service) => Boolean(ctx.get(/** @type {keyof Services} */ (service)))
  const missing = NEEDED_FOR_A_TURN.filter((service) => !has(service))
  return has('webStartup') && !PROMPT_SERVICES.some(has) ? [...missing, PROMPT_SERVICES.join(' or ')] : missing
}

/** @param {Context} ctx @param {string} [id] */
async function presetError(ctx, id) {
  const preset = await ctx.get('agentPresets')?.resolve(id)
  return preset?.broken ? `the agent preset ${preset.path ?? preset.id} is broken: ${errorText(preset.broken)}` : ''
}

/**
 * The report is a file, and an error may quote a key that no route names. So each long word with a digit is hidden too.
 * @param {unknown} error
 * @param {string[]} secrets
 */
function errorText(error, secrets = []) {
  return withoutSecrets(String(error), secrets).replace(/(?=[\w-]*\d)[\w-]{20,}/g, '[hidden]')
}

/** @param {LoaderRow} row */
function isSwitchedOn(row) {
  try {
    return !row.disabled
  } catch {
    return true // its `disabled` is an expression that throws, which DSH counts as a failure
  }
}
