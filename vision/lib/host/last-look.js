// Remembers that a route's last look failed, until the route or its key changes or a look succeeds.
// It is kept in a file, so that a restart does not turn a refused key back into "Paste works".

import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { inHome, profileName } from './choices.js'
import { replaceFile } from './files.js'
import { routeKey, routeSettings } from './route.js'

/** What one refusal with no known cause leaves. It is stored with the id of the picture that was refused. */
export const IN_DOUBT = 'IN_DOUBT'

/** @param {Context} ctx */
export function failuresFile(ctx) {
  return inHome(ctx, 'dsh-patcher', `${profileName(ctx)}.failures.json`)
}

/**
 * Call this after each look that reached a route. With no failure, it clears an earlier one.
 * @param {Context} ctx
 * @param {Route} route
 * @param {{code: string}} [failure]
 */
export async function recordLook(ctx, route, failure) {
  record(ctx, await fingerprint(ctx, route), failure?.code)
}

/**
 * A refusal with no known cause may be the picture's fault. It is the route's once another picture gets it too.
 * @param {Context} ctx
 * @param {Route} route
 * @param {string} pictureId
 */
export async function recordRefusal(ctx, route, pictureId) {
  const id = await fingerprint(ctx, route)
  const [earlier, doubt] = [readFailures(ctx)[id], `${IN_DOUBT} ${pictureId}`]
  record(ctx, id, earlier && earlier !== doubt ? 'REJECTED' : doubt)
}

/**
 * Call this after each test that was answered. Only a test clears a wrong reading, since no other answer is checked.
 * @param {Context} ctx
 * @param {Route} route
 * @param {boolean} isRight
 */
export async function recordReading(ctx, route, isRight) {
  record(ctx, `${await fingerprint(ctx, route)} reading`, isRight ? undefined : 'MISREAD')
}

/** @param {Context} ctx @param {string} id @param {string | undefined} code */
function record(ctx, id, code) {
  const failures = readFailures(ctx)
  if (failures[id] === code) return
  try {
    replaceFile(failuresFile(ctx), JSON.stringify({ ...failures, [id]: code }))
  } catch {
    // A home that cannot be written is no reason to fail the look.
  }
}

/**
 * The failure code of the route's last look, if that failed. Else MISREAD if it misread its last test, or IN_DOUBT.
 * @param {Context} ctx
 * @param {Route} route
 */
export async function lastFailure(ctx, route) {
  const id = await fingerprint(ctx, route)
  const failures = readFailures(ctx)
  const [look, reading] = [failures[id], failures[`${id} reading`]]
  return look?.startsWith(IN_DOUBT) ? (reading ?? IN_DOUBT) : (look ?? reading)
}

/** @param {Context} ctx @returns {Record<string, string | undefined>} */
function readFailures(ctx) {
  try {
    return { ...JSON.parse(readFileSync(failuresFile(ctx), 'utf8')) }
  } catch {
    return {}
  }
}

/**
 * Changes with the route's model, settings or key. It is too short to give the key away.
 * @param {Context} ctx
 * @param {Route} route
 */
export async function fingerprint(ctx, { provider, model }) {
  const parts = [provider, model, routeSettings(ctx, provider), (await routeKey(ctx, provider))?.value]
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 8)
}
