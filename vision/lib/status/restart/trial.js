// A plugin by itself, mounted only in a trial start. Once DSH's own rows have settled, it checks the user's plugins
// without running them, prints what it found as one line of JSON, and ends the process.

import { existsSync } from 'node:fs'
import { registerHooks } from 'node:module'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { endOfBoot } from '../../host/boot.js'
import { turnFacts } from '../turns.js'
import { pluginChecker } from './modules.js'

/** @param {Context} ctx @param {TrialConfig} config */
export function apply(ctx, config) {
  setTimeout(process.exit, 120_000).unref() // in case the boot hangs, and the command has been killed
  let isLoaded = true
  ctx.effect(() => () => (isLoaded = false)) // older DSH unloads every plugin when one row fails
  void endOfBoot(ctx).then(() => (isLoaded ? report(ctx, config) : undefined))
}

/** @param {Context} ctx @param {TrialConfig} config */
async function report(ctx, { home, profileUrl, preset, plugins, hasHooks, marker }) {
  await sleep(50) // so that DSH judges its own boot first
  const hasPresetFiles = findPresetsIn(ctx, join(home, '.agent-presets'), profileUrl)
  const turns = await turnFacts(ctx, preset)
  if (!hasPresetFiles) turns.presetError = ''

  const boot = await ctx.get('loader')?.import('@deepseek-ai/dsh-app-boot')
  process.env.DSH_HOME = home
  boot?.loadLayeredEnv?.('dsh') // throws, and so ends the trial, if the real home's .env would stop DSH

  resolveAsInProfile(ctx, profileUrl)
  const errorOf = pluginChecker(hasHooks)
  for (const { row, name, isNested } of plugins) {
    const error = await errorOf(name, !isNested)
    if (error) turns.failed[row] = isNested ? `${name}: ${error}` : error
  }
  process.stdout.write(`\n${marker}${JSON.stringify(turns)}\n`, () => process.exit())
}

/**
 * Has older DSH list the user's preset files, which loads none of their plugins. In newer DSH presets are rows.
 * @param {Context} ctx
 * @param {string} folder
 * @param {string} profileUrl where the packages that they name are looked up
 */
function findPresetsIn(ctx, folder, profileUrl) {
  const presets = ctx.get('agentPresets')
  if (presets?.roots && existsSync(folder)) {
    presets.roots.push({ path: folder, trust: 'user' })
    presets.harnessBase = profileUrl
  }
  return Boolean(presets?.roots)
}

/**
 * Resolves a row's name from the real profile. A package that is not found there may be one that DSH supplies.
 * @param {Context} ctx
 * @param {string} profileUrl
 */
function resolveAsInProfile(ctx, profileUrl) {
  registerHooks({
    resolve(name, context, resolve) {
      try {
        const isRow = context.parentURL?.startsWith('data:')
        return resolve(name, isRow ? { ...context, parentURL: profileUrl } : context)
      } catch (error) {
        if (/^[./#]|:/.test(name)) throw error // a path or a URL, and no package
        const supplied = ctx.get('pluginPackages')?.packageOf(name, ctx.baseUrl)?.manifestPath
        return resolve(name, { ...context, parentURL: supplied ? pathToFileURL(supplied).href : ctx.baseUrl })
      }
    },
  })
}
