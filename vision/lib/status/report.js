// Keeps a small file current with what is in force in this process. The command trusts it over DSH's files.

import { createHash } from 'node:crypto'
import { rmdirSync, rmSync, statSync, unwatchFile, watchFile } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { getsImages } from '../consent/recipients.js'
import { BUILD, PACKAGE_FOLDER } from '../host/build.js'
import { choicesFile, inHome, profileName } from '../host/choices.js'
import { replaceFile } from '../host/files.js'
import { imageModels } from '../host/models.js'
import { failuresFile, lastFailure } from '../host/last-look.js'
import { chosenRoute, defaultChat, routeKey, routeProblem, routeSettings } from '../host/route.js'
import { toolIsRegistered } from '../host/registration.js'
import { decodingError } from '../paste/probe.js'
import { turnFacts } from './turns.js'

const POLL_MS = 100
const BATCH_MS = 50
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

/**
 * The file is rewritten when something changes, since a sandboxed command can only read it.
 * A command that can write asks for a fresh report, with a new probe, by touching it.
 * @param {Context} ctx
 */
export function keepReport(ctx) {
  const file = inHome(ctx, 'dsh-patcher', 'running', `${process.pid}.json`)
  const { id, name } = ctx.fiber?.entry?.options ?? {}
  const identity = { profile: profileName(ctx), build: BUILD, folder: PACKAGE_FOLDER, row: { id, name } }
  /** @type {{scope: Context, checkPaste: CheckPaste} | undefined} */
  let started
  let pending = new Set()
  let queue = Promise.resolve()
  let facts = {}
  let writtenAt = 0
  let stopped = false

  /** @param {'change' | 'touch' | 'turns'} cause */
  function refresh(cause) {
    // One write serves all the causes that come before it starts. If it fails, the command sees an old report.
    if (pending.size === 0) queue = queue.then(write).catch(() => {})
    pending.add(cause)
  }
  async function write() {
    await sleep(BATCH_MS, undefined, { ref: false })
    const causes = pending
    pending = new Set()
    if (causes.has('change') || causes.has('touch')) {
      const time = Date.now()
      facts = { time, ...(started && (await inForce(started.scope, started.checkPaste, causes.has('touch')))) }
    }
    const report = { ...identity, ...facts, turns: await turnFacts(ctx) }
    if (stopped) return
    replaceFile(file, JSON.stringify(report))
    writtenAt = statSync(file).mtimeMs
  }
  function stop() {
    stopped = true
    process.off('exit', stop)
    try {
      rmSync(file, { force: true })
      // So that nothing stays after an uninstall.
      for (const folder of [dirname(file), inHome(ctx, 'dsh-patcher')]) rmdirSync(folder)
    } catch {
      // A folder is still in use.
    }
  }

  process.on('exit', stop)
  ctx.effect(() => stop)
  watch(ctx, file, ({ mtimeMs }) => mtimeMs !== writtenAt && refresh('touch'))
  for (const input of [choicesFile(ctx), failuresFile(ctx)]) watch(ctx, input, () => refresh('change'))
  for (const event of CHANGES) ctx.on(event, () => refresh('change'))
  refresh('change')
  return {
    refreshTurns: () => refresh('turns'),
    /**
     * Adds the route and the paste to the report, for as long as DSH's services are up.
     * @param {Context} scope
     * @param {CheckPaste} checkPaste
     */
    include(scope, checkPaste) {
      started = { scope, checkPaste }
      refresh('change')
      scope.effect(() => () => {
        started = undefined
        refresh('change')
      })
    },
  }
}

/** @param {Context} ctx @param {string} file @param {(stats: import('node:fs').Stats) => void} listener */
function watch(ctx, file, listener) {
  watchFile(file, { interval: POLL_MS, persistent: false }, listener)
  ctx.effect(() => () => unwatchFile(file, listener))
}

/** @param {Context} ctx @param {CheckPaste} checkPaste @param {boolean} afresh */
async function inForce(ctx, checkPaste, afresh) {
  const paste = await checkPaste(afresh)
  const chat = defaultChat(ctx)
  const route = await chosenRoute(ctx, chat)
  const key = await routeKey(ctx, route.provider)
  const { baseURL } = routeSettings(ctx, route.provider) ?? {}
  const listings = ctx.llm.listProviders().map(async ({ id }) => {
    const models = await Promise.race([imageModels(ctx, id), sleep(LISTING_MS, null, { ref: false })])
    return [id, models && models.map((each) => each.id)] // null: not known yet
  })
  return {
    tool: toolIsRegistered(),
    paste: { ...paste, decodingError: await decodingError(ctx) },
    chat: chat && { provider: chat.provider, model: chat.model, getsImages: await getsImages(ctx, chat) },
    route: {
      ...route,
      // The path may hold a secret. The hash lets `install` see that DSH has loaded the address that it wrote.
      address: baseURL && (URL.parse(baseURL)?.origin ?? 'null'),
      addressHash: baseURL && createHash('sha256').update(baseURL).digest('hex'),
      problem: await routeProblem(ctx, route),
      lastFailure: await lastFailure(ctx, route),
    },
    key: key && { variable: key.variable, source: key.source },
    imageModels: Object.fromEntries(await Promise.all(listings)),
  }
}
