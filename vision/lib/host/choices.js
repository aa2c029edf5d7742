// The profile's choices, as `dsh-patcher install` wrote them. Read at each use, so a change needs no restart.

import { readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'

/** @type {Choices} */
const DEFAULTS = { provider: '', model: '', named: true, mode: 'tool', paste: true, max_tokens: 4000, timeout: 0 }

/** @param {Context} ctx @param {string[]} names */
export function inHome(ctx, ...names) {
  return join(fileURLToPath(ctx.baseUrl), '..', '..', ...names)
}

/** @param {Context} ctx */
export function profileName(ctx) {
  return basename(fileURLToPath(ctx.baseUrl))
}

/** A command for this profile, in backticks. @param {Context} ctx @param {string} command @param {string[]} options */
export function commandFor(ctx, command, ...options) {
  const profile = profileName(ctx) === 'web' ? [] : [profileName(ctx)]
  return `\`${['dsh-patcher', command, ...profile, ...options].join(' ')}\``
}

/** @param {Context} ctx */
export function choicesFile(ctx) {
  return inHome(ctx, 'dsh-patcher', `${profileName(ctx)}.choices.json`)
}

/** @param {Context} ctx @returns {Choices} */
export function readChoices(ctx) {
  try {
    return { ...DEFAULTS, ...JSON.parse(new TextDecoder().decode(readFileSync(choicesFile(ctx)))) }
  } catch {
    return { ...DEFAULTS, paste: false } // with no route, a pasted image could not be looked at
  }
}
