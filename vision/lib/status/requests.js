// Serves the command's requests. Each is a file in the home, where DSH's sandbox lets no command write.

import { existsSync, readFileSync, rmSync } from 'node:fs'
import { inHome } from '../host/choices.js'
import { replaceFile } from '../host/files.js'

/** @param {Context} ctx @param {string} kind @param {(request: PluginRequest) => Promise<string | void>} answerTo */
export function serveRequests(ctx, kind, answerTo) {
  const stem = inHome(ctx, 'dsh-patcher', `${kind}-${process.pid}`)
  rmSync(`${stem}.request`, { force: true }) // it was meant for an earlier process with this pid
  async function poll() {
    if (!existsSync(`${stem}.request`)) return
    const request = JSON.parse(readFileSync(`${stem}.request`, 'utf8'))
    rmSync(`${stem}.request`) // which tells the command that it was taken
    const answer = await answerTo(request)
    if (answer) replaceFile(`${stem}.answer`, answer)
  }
  const timer = setInterval(() => poll().catch(() => {}), 200).unref() // the command reports a request left unanswered
  ctx.effect(() => () => clearInterval(timer))
}
