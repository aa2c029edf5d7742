// Turns whatever the model wrote to name an image into pictures.

import { createHash } from 'node:crypto'
import { homedir } from 'node:os'
import { basename, dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { allowWindowsPath } from '../consent/consent.js'
import { attached, conversationImages } from '../host/conversation.js'
import { Failure, messageOf } from '../host/failure.js'
import { labelOf, shortened } from '../host/formats.js'
import { download, MAX_BYTES, tooLarge } from './download.js'

/**
 * An id's hex digits after "attachment=" or "sha256:", perhaps with an ellipsis. Without a prefix it needs four
 * digits: fewer are far likelier to be a file's name, or the number of an image.
 */
const ID = /^(?:(?:attachment[=: ]\s*)(?:sha256:)?|sha256:|(?=[0-9a-f]{4}))([0-9a-f]+)(?:…|\.\.\.)?$/i
/**
 * A URL without its scheme: localhost, www., an IP address, or any host with a port.
 * A mistyped path such as "shots.old/a.png" must not become a request.
 */
const ADDRESS = /^(?:(?:localhost|www\.[\w.-]+|\d+(?:\.\d+){3}|\[[\da-f:]+\])(?::\d+)?|[\w.-]{2,}:\d+)\//i
// Windows adds quotes or a direction mark to a path that the user copies.
const QUOTED = /^["'`“‘](.+)["'`”’]$/s
const DIRECTION_MARKS = /[\u202a-\u202e]/g
const MAX_LISTED = 20

/** @param {Context} ctx @param {Execution} exec @param {string[]} names */
export async function resolvePictures(ctx, exec, names) {
  const refs = conversationImages(ctx, exec.agent?.session)
  const pictures = []
  for (const name of names)
    pictures.push(await resolve(ctx, exec, refs, name.replace(DIRECTION_MARKS, '').trim().replace(QUOTED, '$1')))
  return pictures.flat()
}

/** @param {Context} ctx @param {Execution} exec @param {ImageRef[]} refs @param {string} name */
async function resolve(ctx, exec, refs, name) {
  if (/^(latest|all)$/i.test(name)) {
    if (refs.length === 0) throw new Failure('NO_IMAGE', {})
    return (name.toLowerCase() === 'all' ? refs : refs.slice(-1)).map(attached)
  }
  if (/^https?:\/\//i.test(name)) return fetchPicture(ctx, exec, name)
  if (/^data:/i.test(name)) return decodeDataUrl(name)

  const digits = ID.exec(name)?.[1]?.toLowerCase()
  const matches = digits ? refs.filter((ref) => ref.attachmentId.replace('sha256:', '').startsWith(digits)) : []
  if (matches.length === 1) return attached(matches[0])
  if (matches.length > 1) throw new Failure('AMBIGUOUS_ID', { label: name, ...knownImages(matches) })
  try {
    return await readFile(ctx, exec, name)
  } catch (error) {
    if (error instanceof Failure) throw error
    exec.signal.throwIfAborted()
    if (ADDRESS.test(name)) return fetchPicture(ctx, exec, `http://${name}`)
    const label = labelOf(name)
    if (digits) throw new Failure('UNKNOWN_ID', { label, ...knownImages(refs) })
    throw new Failure('UNREADABLE', { cause: 'FILE', label, detail: shortened(messageOf(error)), ...knownImages(refs) })
  }
}

/** @param {ImageRef[]} refs @returns {KnownImages} */
function knownImages(refs) {
  const known = refs.slice(-MAX_LISTED).map(({ attachmentId: id, width, height }) => ({ id, width, height }))
  return { known, total: refs.length }
}

/** @param {Context} ctx @param {Execution} exec @param {string} url */
async function fetchPicture(ctx, exec, url) {
  return pictureOf(await download(ctx, exec, url), labelOf(url))
}

/** @param {string} name */
function pathOf(name) {
  if (/^file:/i.test(name)) return fileURLToPath(name)
  const [, drive, rest] = /^([a-z]):[/\\](.*)/is.exec(name) ?? []
  const isInWsl = process.platform === 'linux' && process.env.WSL_DISTRO_NAME
  if (drive && isInWsl) return `/mnt/${drive.toLowerCase()}/${rest.replaceAll('\\', '/')}`
  return name.replace(/^~(?=$|[/\\])/, () => homedir())
}

/** @param {Context} ctx @param {Execution} exec @param {string} name */
async function readFile(ctx, exec, name) {
  const { agent, signal } = exec
  const files = ctx.get('fs') // DSH's own service, so that its sandbox and remote workspaces apply
  if (!files) throw new Error('this profile has no file service')
  // The header keeps the folder that the conversation began in, also where the agent can change folder.
  const cwd = (agent && (await ctx.get('workingDirectory')?.ensure(agent, signal))) ?? agent?.session.header.cwd
  if (process.platform === 'win32') await allowWindowsPath(ctx, exec, pathOf(name), cwd ?? process.cwd())
  const path = await spellingOnDisk(files, pathOf(name), { cwd, signal })
  const target = await files.resolve(path, { cwd, signal })
  const stats = await files.stat(target, signal)
  if (!stats && isInPrivateTemp(ctx, exec, path))
    throw new Failure('UNREADABLE', { cause: 'PRIVATE_TEMP', label: name })
  if ((stats?.size ?? 0) > MAX_BYTES) throw tooLarge(name)
  return { ...pictureOf(await files.readBytes(target, signal, MAX_BYTES), name), path }
}

/**
 * Finds the one file whose path differs only in its Unicode form. Models retype macOS's narrow space as a plain one.
 * @param {Files} files
 * @param {string} path
 * @param {{cwd?: string, signal: AbortSignal}} options
 * @returns {Promise<string>} the path as given, if there is no such file
 */
async function spellingOnDisk(files, path, options) {
  if (dirname(path) === path || (await files.stat(await files.resolve(path, options), options.signal))) return path
  const folder = await spellingOnDisk(files, dirname(path), options)
  const entries = await files.listDir(await files.resolve(folder, options), options.signal).catch(() => [])
  const matches = entries.filter(({ name }) => name.normalize('NFKC') === basename(path).normalize('NFKC'))
  return matches.length === 1 ? `${folder}/${matches[0].name}` : path
}

/**
 * On Linux, DSH's sandbox mounts an empty /tmp for each command, so a file saved there never reaches us.
 * @param {Context} ctx
 * @param {Execution} exec
 * @param {string} path
 */
function isInPrivateTemp(ctx, { agent }, path) {
  if (!agent || process.platform !== 'linux') return false
  const policy = ctx.get('sandboxPolicy')?.resolve({ session: agent.session })
  return policy?.mode === 'workspace-write' && path.startsWith('/tmp/') && !path.startsWith(`${policy.workspaceRoot}/`)
}

/** @param {string} url */
async function decodeDataUrl(url) {
  const label = labelOf(url)
  const response = await fetch(url).catch(() => undefined)
  if (!response) throw new Failure('UNREADABLE', { cause: 'DATA_URL', label })
  const data = await response.bytes()
  if (data.length > MAX_BYTES) throw tooLarge(label)
  return pictureOf(data, label)
}

/** @param {Uint8Array} data @param {string} label @returns {LoadedPicture} */
function pictureOf(data, label) {
  return { id: `sha256:${createHash('sha256').update(data).digest('hex')}`, label, data }
}
