// DSH serves requests long before all of its rows have started.

import { setTimeout as sleep } from 'node:timers/promises'

const POLL_MS = 50

/** @param {Context} ctx */
export const isBooting = (ctx) => Boolean(ctx.get('loader')?.getTasks().length)

/**
 * Waits until every row has started or failed, or until the time is up: a plugin may never finish starting.
 * @param {Context} ctx
 */
export async function endOfBoot(ctx, timeoutMs = Infinity) {
  const deadline = Date.now() + timeoutMs
  do await sleep(POLL_MS, undefined, { ref: false })
  while (isBooting(ctx) && Date.now() < deadline)
}
