// The profile's choices, as `dsh-patcher install` wrote them. Read at each use, so a change needs no restart.

import { readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'

/** @type {Choices} */
const NOTHING_CHOSEN = { provider: '', model: '', mode: 'tool', paste: false, max_tokens: 4000, timeout: 0 }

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
    return { ...NOTHING_CHOSEN, ...JSON.parse(new TextDecoder().decode(readFileSync(choicesFile(ctx)))) }
  } catch {
    return NOTHING_CHOSEN
  }
}
