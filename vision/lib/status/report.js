// Keeps a small file current with what is in force in this process. The command believes it, and not DSH's files.

import { createHash } from 'node:crypto'
import { readdirSync, rmdirSync, rmSync, statSync, unwatchFile, watchFile } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { choicesFile, inHome, profileName } from '../host/choices.js'
import { replaceFile } from '../host/files.js'
import { imageModels } from '../host/models.js'
import { failuresFile, lastFailure } from '../host/last-look.js'
import { chosenRoute, defaultChat, routeKey, routeProblem, routeSettings } from '../host/route.js'
import { BUILD } from '../host/trace.js'
import { turnFacts } from './turns.js'

const POLL_MS = 100
const LISTING_MS = 1000 // a provider may ask its server for its models
// DSH has renamed some of these, and an event that it does not have never fires.
const CHANGES = [
  'llm/adapters-updated',
  'settings/updated',
  'settings/document-updated',
  'credentials/updated',
  'credentials/reference-updated',
  'credentials/record-updated',
  'tools/change',
]

/** @param {Context} ctx */
export function keepReport(ctx) {
  const file = inHome(ctx, 'dsh-patcher', 'running', `${process.pid}.json`)
  const inputs = [choicesFile(ctx), failuresFile(ctx)]
  /** @type {{scope: Context, checkPaste: CheckPaste} | undefined} */
  let started
  let facts = {}
  let writtenAt = 0
  let stopped = false

  /** @param {Set<string>} causes */
  async function write(causes) {
    if (causes.has('change') || causes.has('question')) {
      const time = Date.now()
      facts = { time, ...(started && (await inForce(started.scope, started.checkPaste, causes.has('question')))) }
    }
    const report = { profile: profileName(ctx), build: BUILD, ...facts, turns: await turnFacts(ctx) }
    if (stopped) return
    replaceFile(file, JSON.stringify(report))
    writtenAt = statSync(file).mtimeMs
  }
  const refresh = batched(write)
  const onChange = () => refresh('change')
  /** The command asks for a fresh look by touching the file. @param {import('node:fs').Stats} now */
  const onTouch = (now) => now.mtimeMs !== writtenAt && refresh('question')
  const stop = () => {
    stopped = true
    unwatchFile(file, onTouch)
    for (const input of inputs) unwatchFile(input, onChange)
    process.off('exit', stop)
    removeReports(dirname(file), [dirname(file), inHome(ctx, 'dsh-patcher')])
  }

  ctx.effect(() => {
    removeReports(dirname(file))
    watchFile(file, { interval: POLL_MS, persistent: false }, onTouch)
    for (const input of inputs) watchFile(input, { interval: POLL_MS, persistent: false }, onChange)
    process.on('exit', stop)
    return stop
  })
  for (const event of CHANGES) ctx.on(event, onChange)
  onChange()
  return {
    refreshTurns: () => refresh('turns'),
    /** Adds what the plugin has started, for as long as DSH's services stay. @param {Context} scope @param {CheckPaste} checkPaste */
    include(scope, checkPaste) {
      scope.effect(() => {
        started = { scope, checkPaste }
        onChange()
        return () => {
          started = undefined
          onChange()
        }
      })
    },
  }
}

/** @param {Context} ctx @param {CheckPaste} checkPaste @param {boolean} afresh */
async function inForce(ctx, checkPaste, afresh) {
  const paste = await checkPaste(afresh)
  const route = await chosenRoute(ctx, defaultChat(ctx))
  const key = await routeKey(ctx, route.provider)
  const listings = ctx.llm.listProviders().map(async ({ id }) => {
    const models = await Promise.race([imageModels(ctx, id), sleep(LISTING_MS, [], { ref: false })])
    return [id, models.map((each) => each.id)]
  })
  return {
    tool: Boolean(ctx.tools.get('deepseek_vision')),
    paste,
    route: {
      ...route,
      ...addressOf(ctx, route.provider),
      problem: await routeProblem(ctx, route),
      lastFailure: await lastFailure(ctx, route),
    },
    key: key && { variable: key.variable, source: key.source },
    imageModels: Object.fromEntries(await Promise.all(listings)),
  }
}

/**
 * Only the origin is given in the clear, since the rest may hold a secret. The hash tells `install` whether
 * DSH has loaded the address that it wrote.
 * @param {Context} ctx
 * @param {string} provider
 */
function addressOf(ctx, provider) {
  const { baseURL } = routeSettings(ctx, provider) ?? {}
  if (!baseURL) return {}
  const addressHash = createHash('sha256').update(baseURL).digest('hex')
  return { address: URL.parse(baseURL)?.origin ?? 'null', addressHash }
}

/** One run at a time, for all the causes that came meanwhile. @param {(causes: Set<string>) => Promise<void>} run */
function batched(run) {
  const waiting = new Set()
  let running = false
  /** @param {string} cause */
  return (cause) => {
    waiting.add(cause)
    if (!running) void drain()
  }
  async function drain() {
    running = true
    while (waiting.size > 0) {
      await sleep(POLL_MS / 2, undefined, { ref: false })
      const causes = new Set(waiting)
      waiting.clear()
      await run(causes).catch(() => {}) // the command sees that the report is not fresh
    }
    running = false
  }
}

/** This process's, and those that killed processes left. @param {string} folder @param {string[]} ifEmpty so that nothing stays after an uninstall */
function removeReports(folder, ifEmpty = []) {
  try {
    for (const name of readdirSync(folder)) {
      const pid = parseInt(name)
      if (pid === process.pid || !isAlive(pid)) rmSync(join(folder, name), { force: true })
    }
    for (const empty of ifEmpty) rmdirSync(empty)
  } catch {
    // The folders are not there, or are still in use.
  }
}

/** @param {number} pid */
function isAlive(pid) {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code === 'EPERM'
  }
}
