// Runs the test look for `dsh-patcher doctor --live`, which asks for it by creating a file.

import { rmSync, unwatchFile, watchFile } from 'node:fs'
import { inHome } from '../host/choices.js'
import { failureData } from '../host/failure.js'
import { replaceFile } from '../host/files.js'
import { askedIn } from '../host/formats.js'
import { defaultChat } from '../host/route.js'
import { testLook } from '../model/test-look.js'
import { worded } from '../tool/sentences.js'

const POLL_MS = 250

/** @param {Context} ctx */
export function serveTestRequests(ctx) {
  const request = inHome(ctx, 'dsh-patcher', 'running', `${process.pid}.test`)

  async function answer() {
    rmSync(request) // which tells the command that the request was taken
    const look = await testLook(ctx, { chat: defaultChat(ctx) }).catch((error) => ({ failure: failureData(error) }))
    const failure = /** @type {FailureData | undefined} */ (look.failure)
    const explanation = failure && worded(ctx, { ...askedIn({}), failure }).answer
    replaceFile(`${request}-result`, JSON.stringify({ ...look, explanation }))
  }
  /** @param {import('node:fs').Stats} now */
  function onChange(now) {
    if (now.isFile()) answer().catch(() => {}) // the command times out, and says so
  }

  ctx.effect(() => {
    watchFile(request, { interval: POLL_MS, persistent: false }, onChange)
    return () => unwatchFile(request, onChange)
  })
}
