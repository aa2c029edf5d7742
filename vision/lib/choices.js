// The profile's choices, as `dsh-patcher install` wrote them. Read at each use, so a change needs no restart.

import { readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'

/** @type {Choices} */
const DEFAULTS = { provider: '', model: '', mode: 'tool', paste: true, max_tokens: 4000, timeout: 0 }

/** @param {Context} ctx @param {string[]} names */
export function inHome(ctx, ...names) {
  return join(fileURLToPath(ctx.baseUrl), '..', '..', ...names)
}

/** @param {Context} ctx */
export function choicesFile(ctx) {
  return inHome(ctx, 'dsh-patcher', `${basename(fileURLToPath(ctx.baseUrl))}.choices.json`)
}

/** @param {Context} ctx @returns {Choices} */
export function readChoices(ctx) {
  try {
    return { ...DEFAULTS, ...JSON.parse(new TextDecoder().decode(readFileSync(choicesFile(ctx)))) }
  } catch {
    return { ...DEFAULTS, paste: false } // with no route, a pasted image could not be looked at
  }
}
