// The profile's choices file, which `dsh-patcher install` and the page's picker write.
// It is read at each use, so a change needs no restart.

import { existsSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { replaceFile } from './files.js'

const FORMAT = 1
/** @type {Choices} */
const DEFAULTS = {
  provider: '',
  model: '',
  named: true,
  allow: [],
  python: '',
  mode: 'tool',
  paste: true,
  max_tokens: 4000,
  timeout: 0,
}

/** @param {Context} ctx @param {string[]} names */
export function inHome(ctx, ...names) {
  return join(fileURLToPath(ctx.baseUrl), '..', '..', ...names)
}

/** @param {Context} ctx */
export function profileName(ctx) {
  return basename(fileURLToPath(ctx.baseUrl))
}

/**
 * Whether advice may name the `dsh-patcher` command. Someone who added only the plugin does not have it.
 * @param {Context} ctx
 */
export function hasCommand(ctx) {
  return existsSync(inHome(ctx, 'dsh-patcher', 'record.json'))
}

/**
 * A command line for this profile, in backticks.
 * @param {Context} ctx
 * @param {string} command
 * @param {string[]} options
 */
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
  const stored = storedChoices(ctx)
  return stored ? { ...DEFAULTS, ...stored } : { ...DEFAULTS, paste: false, damaged: true }
}

/**
 * Stores the user's pick and keeps their other choices. It is synchronous, so two picks cannot interleave.
 * @param {Context} ctx
 * @param {Route} route
 * @returns {'CHOICES_DAMAGED' | 'CHOICES_NOT_SAVED' | undefined} why it was not stored
 */
export function saveRoute(ctx, { provider, model }) {
  const stored = storedChoices(ctx)
  if (!stored) return 'CHOICES_DAMAGED'
  try {
    const choices = { format: FORMAT, ...stored, provider, model, named: true }
    replaceFile(choicesFile(ctx), `${JSON.stringify(choices, null, 2)}\n`)
    return undefined
  } catch {
    return 'CHOICES_NOT_SAVED'
  }
}

/**
 * The file's own fields, with no defaults. Undefined if it is damaged or of a newer format.
 * @param {Context} ctx
 * @returns {Partial<Choices> | undefined}
 */
function storedChoices(ctx) {
  try {
    const stored = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(choicesFile(ctx))))
    const wellTyped = Object.entries(DEFAULTS).every(([name, like]) => !(name in stored) || isLike(stored[name], like))
    const isOurFormat = !Array.isArray(stored) && { format: FORMAT, ...stored }.format === FORMAT
    return isOurFormat && wellTyped ? stored : undefined
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code === 'ENOENT' ? {} : undefined
  }
}

/** @param {unknown} value @param {unknown} like */
function isLike(value, like) {
  if (Array.isArray(like)) return Array.isArray(value) && value.every((each) => typeof each === 'string')
  return typeof like === 'number' ? Number.isInteger(value) : typeof value === typeof like
}
