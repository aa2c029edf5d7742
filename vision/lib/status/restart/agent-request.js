// Runs `dsh-patcher restart` for the agent on Windows, where no process outlives the agent's command that started it.

import { execFile } from 'node:child_process'
import { existsSync, realpathSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, isAbsolute, join, relative, sep } from 'node:path'
import { inHome, readChoices } from '../../host/choices.js'
import { serveRequests } from '../requests.js'

/** @param {Context} ctx */
export function serveRestartRequests(ctx) {
  const program = ourProgram(ctx) // chosen now, so that no request can influence it
  serveRequests(ctx, 'restart', (request) => answerTo(ctx, request, program))
}

/**
 * Returns what `dsh-patcher restart --json` prints. A request gives only a delay, --force and its conversation.
 * @param {Context} ctx
 * @param {PluginRequest} request
 * @param {string[]} program
 * @returns {Promise<string | void>}
 */
export async function answerTo(ctx, request, [executable, ...words]) {
  const home = inHome(ctx)
  if (sandboxCanWrite(ctx, join(home, 'dsh-patcher'))) {
    return refusal(`a sandboxed command can write to ${home}, so DSH cannot tell who is asking`)
  }
  if (request.action === 'stop') {
    process.emit('SIGTERM') // Windows cannot send it, and a kill would lose what DSH has not yet saved
    return undefined
  }
  if (!executable) return refusal("dsh-patcher.exe is not on DSH's own PATH")
  if (sandboxCanWrite(ctx, executable)) return refusal(`a sandboxed command can replace ${executable}`)
  const options = ['--json', `--pid=${process.pid}`]
  if (typeof request.delay === 'number') options.push(`--delay=${request.delay}`)
  if (request.force === true) options.push('--force')
  const session = /^[\w-]+$/.exec(String(request.session))?.[0] ?? 'unknown'
  const env = { ...process.env, DSH_HOME: home, DSH_PATCHER_ASKED_BY: session }
  return new Promise((resolve) => {
    execFile(executable, [...words, 'restart', ...options], { env, cwd: home, windowsHide: true }, (error, printed) =>
      resolve(printed || refusal(`${executable} failed (${error?.code})`)),
    )
  })
}

const refusal = (/** @type {string} */ cause) => JSON.stringify({ ok: false, cause })

/** @param {Context} ctx */
function ourProgram(ctx) {
  const { python } = readChoices(ctx) // the one that installed us
  if (typeof python === 'string' && existsSync(python)) return [python, '-P', '-m', 'dsh_patcher']
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)
  const found = folders.map((folder) => join(folder, 'dsh-patcher.exe')).find(existsSync)
  return found ? [found] : []
}

/** @param {Context} ctx @param {string} path */
function sandboxCanWrite(ctx, path) {
  const agents = ctx.get('agents')?.list() ?? []
  return agents.some(({ session }) => {
    const policy = ctx.get('sandboxPolicy')?.resolve({ session })
    if (!policy || policy.mode === 'danger-full-access') return false
    const writable = [policy.workspaceRoot, tmpdir()]
    return writable.some((root) => contains(root, path))
  })
}

/** @param {string} root @param {string} path */
function contains(root, path) {
  if (!existsSync(root)) return false
  const fromRoot = relative(realpathSync.native(root), realpathSync.native(path))
  return !isAbsolute(fromRoot) && fromRoot.split(sep)[0] !== '..'
}
