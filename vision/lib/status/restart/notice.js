// Tells the agent what became of a restart. It is also a plugin by itself, which a restart mounts when it sets a row
// aside, since ours may be absent or be that very row.

import { readFileSync } from 'node:fs'
import { inHome } from '../../host/choices.js'

/** @param {Context} ctx @param {{text: string}} config */
export function apply(ctx, config) {
  tell(ctx, 'dsh-patcher:set-aside', () => config.text)
}

/** The agent's command returns before the outcome is known. @param {Context} ctx */
export function tellOfLastRestart(ctx) {
  tell(ctx, 'dsh-patcher:restart', () => {
    try {
      const outcome = JSON.parse(readFileSync(inHome(ctx, 'dsh-patcher', 'restart.json'), 'utf8'))
      const isAboutUs = outcome.pid === process.pid && outcome.time * 1000 > performance.timeOrigin
      return isAboutUs ? String(outcome.notice ?? '') : ''
    } catch {
      return '' // there has been no restart
    }
  })
}

/** @param {Context} ctx @param {string} name @param {() => string} text */
function tell(ctx, name, text) {
  ctx.inject(['systemPrompt'], (scope) => {
    // DSH takes {{ for the start of a variable, and fails the turn on one that it does not know.
    scope.get('systemPrompt').context({ name, order: 900, text: () => text().replace(/\{(?=\{)/g, '{ ') })
  })
}
