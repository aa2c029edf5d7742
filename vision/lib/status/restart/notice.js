// Tells the agent how a restart ended, since its own command returned before that was known. This is also a plugin by
// itself, which a restart mounts when it sets a row aside: ours may be absent, or be that very row.

import { readFileSync } from 'node:fs'
import { inHome } from '../../host/choices.js'

/** @param {Context} ctx @param {{text: string}} config */
export function apply(ctx, config) {
  addToPrompt(ctx, 'dsh-patcher:set-aside', () => config.text)
}

/** @param {Context} ctx */
export function tellOfLastRestart(ctx) {
  addToPrompt(ctx, 'dsh-patcher:restart', () => {
    const { pid, time = 0, notice = '' } = lastRestart(ctx)
    return pid === process.pid && time * 1000 > performance.timeOrigin ? String(notice) : ''
  })
}

/** @param {Context} ctx @returns {{pid?: number, time?: number, notice?: string, log?: string}} */
export function lastRestart(ctx) {
  try {
    return JSON.parse(readFileSync(inHome(ctx, 'dsh-patcher', 'restart.json'), 'utf8'))
  } catch {
    return {} // there has been none
  }
}

/** @param {Context} ctx @param {string} name @param {() => string} text */
function addToPrompt(ctx, name, text) {
  ctx.inject(['systemPrompt'], (scope) => {
    // DSH takes {{ for the start of a variable, and fails the turn on one that it does not know.
    scope.get('systemPrompt')?.context({ name, order: 900, text: () => text().replace(/\{(?=\{)/g, '{ ') })
  })
}
