// Keeps what a call has found so far, for the page's card. DSH stores a call only when it ends, so this is all that
// there is of one that is running, or that a restart cut off.

import { createHash } from 'node:crypto'
import { readFileSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { inHome } from '../host/choices.js'
import { dropOldest, replaceFile } from '../host/files.js'
import { storedCall } from '../host/formats.js'

const MAX_FOLDER_BYTES = 500_000 // some hundreds of calls

/**
 * The arguments count too, since some providers use a call's id again.
 * @param {Context} ctx
 * @param {CallIdentity} call
 */
function fileOf(ctx, { sessionId, callId, args }) {
  const name = createHash('sha256')
    .update(JSON.stringify([sessionId, callId, args]))
    .digest('hex')
  return inHome(ctx, 'dsh-patcher', 'unfinished', `${name.slice(0, 32)}.json`)
}

/** @param {Context} ctx @param {CallIdentity} call @param {Evidence} [evidence] without it, the call is forgotten */
export function keepUnfinished(ctx, call, evidence) {
  try {
    const file = fileOf(ctx, call)
    if (evidence) replaceFile(file, JSON.stringify({ deepseekVision: evidence }))
    else rmSync(file, { force: true })
    dropOldest(dirname(file), MAX_FOLDER_BYTES)
  } catch {
    // A home that cannot be written is no reason to fail the call.
  }
}

/** @param {Context} ctx @param {CallIdentity} call */
export function readUnfinished(ctx, call) {
  try {
    return storedCall({ meta: JSON.parse(readFileSync(fileOf(ctx, call), 'utf8')) })
  } catch {
    return undefined
  }
}
