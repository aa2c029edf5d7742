// A plugin by itself. A restart mounts it in a trial DSH, to learn whether that one can chat.

import { setTimeout as sleep } from 'node:timers/promises'
import { turnFacts } from '../turns.js'

// A plugin may be waiting for a lock that the running DSH holds.
const PATIENCE_MS = 15_000
const LATE_ROUTE_MS = 2000

/** @typedef {{leftOut: string[], settleMs: number, marker: string}} TrialConfig */

/** @param {Context} ctx @param {TrialConfig} config */
export function apply(ctx, config) {
  process.stdin.on('end', () => process.exit(1)).resume() // the command that started this trial is gone
  const disposed = new AbortController() // older DSH gives up its whole boot when one row fails
  ctx.effect(() => () => disposed.abort())
  report(ctx, config, disposed.signal).catch((error) => disposed.signal.aborted || Promise.reject(error))
}

/** @param {Context} ctx @param {TrialConfig} config @param {AbortSignal} signal */
async function report(ctx, { leftOut, settleMs, marker }, signal) {
  const began = Date.now()
  let facts
  do {
    await sleep(100, undefined, { signal })
    facts = turnFacts(ctx)
  } while (facts.starting && (facts.missing.length > 0 || Date.now() - began < PATIENCE_MS))
  await sleep(facts.unserved ? Math.max(settleMs, LATE_ROUTE_MS) : settleMs, undefined, { signal })

  /** @type {Loader} */
  const loader = ctx.get('loader')
  const unloadable = []
  for (const row of loader.entries()) {
    if (leftOut.includes(row.options.id) && !(await loads(row))) unloadable.push(row.options.id)
  }
  signal.throwIfAborted()
  console.log(`\n${marker}${JSON.stringify({ turns: turnFacts(ctx), unloadable })}`)
}

/** Imports a row's code, and does not start it. @param {LoaderRow} row */
async function loads(row) {
  try {
    await Promise.race([row.parent.tree.import(row.options.name), sleep(PATIENCE_MS)])
    return true
  } catch {
    return false
  }
}
