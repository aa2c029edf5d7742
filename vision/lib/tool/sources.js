// Turns whatever the model wrote to name an image into pictures.

import { createHash } from 'node:crypto'
import { homedir } from 'node:os'
import { fileURLToPath } from 'node:url'
import { allowWindowsPath } from '../consent/consent.js'
import { attached, conversationImages } from '../host/conversation.js'
import { download, MAX_BYTES, tooLarge } from './download.js'
import { Failure } from '../host/failure.js'

// Fewer than four bare digits are far likelier to be a file's name, or the number of an image.
const ID = /^(?:(?:attachment[=: ]\s*)(?:sha256:)?|sha256:|(?=[0-9a-f]{4}))([0-9a-f]+)(?:…|\.\.\.)?$/i
// Only what cannot be a mistyped path: "shots.old/a.png" must not become a request.
const ADDRESS = /^(?:(?:localhost|www\.[\w.-]+|\d+(?:\.\d+){3}|\[[\da-f:]+\])(?::\d+)?|[\w.-]{2,}:\d+)\//i
const QUOTED = /^["'`“‘](.+)["'`”’]$/s
const DIRECTION_MARKS = /[\u202a-\u202e]/g // Windows puts one before a path copied from a file's properties
const LISTED = 20

/** @param {Context} ctx @param {Execution} exec @param {string[]} names @returns {Promise<Picture[]>} */
export async function resolvePictures(ctx, exec, names) {
  const refs = conversationImages(ctx, exec.agent?.session)
  const pictures = []
  for (const name of names) pictures.push(...(await resolve(ctx, exec, refs, unquoted(name))))
  return pictures
}

/** Explorer's "Copy as path" adds quotes. @param {string} name */
function unquoted(name) {
  return name.replace(DIRECTION_MARKS, '').trim().replace(QUOTED, '$1')
}

/** @param {Context} ctx @param {Execution} exec @param {ImageRef[]} refs @param {string} name @returns {Promise<Picture[]>} */
async function resolve(ctx, exec, refs, name) {
  if (/^(latest|all)$/i.test(name)) {
    if (refs.length === 0) throw new Failure('NO_IMAGE', 'This conversation holds no image. Give a path or a URL.')
    return (name.toLowerCase() === 'all' ? refs : refs.slice(-1)).map(attached)
  }
  if (/^https?:\/\//i.test(name)) return [await fetched(ctx, exec, name)]
  if (/^data:/i.test(name)) return [loaded(await decodeDataUrl(name), 'data URL')]

  const digits = ID.exec(name)?.[1]?.toLowerCase()
  const matches = digits ? refs.filter((ref) => ref.attachmentId.replace('sha256:', '').startsWith(digits)) : []
  if (matches.length === 1) return matches.map(attached)
  if (matches.length > 1) throw new Failure('AMBIGUOUS_ID', `${name} is the start of several ids. ${listing(matches)}`)
  try {
    return [await readFile(ctx, exec, name)]
  } catch (error) {
    if (error instanceof Failure) throw error
    exec.signal.throwIfAborted()
    if (ADDRESS.test(name)) return [await fetched(ctx, exec, `http://${name}`)]
    if (digits) throw new Failure('UNKNOWN_ID', `No image in this conversation has the id ${name}. ${listing(refs)}`)
    const cause = error instanceof Error ? error.message : String(error)
    // In JSON, the \n of C:\new is a line break.
    const advice = /\p{Cc}/u.test(name) ? 'Write the path with forward slashes.' : 'Check the path.'
    throw new Failure('UNREADABLE', `Cannot read ${name}: ${cause}. ${advice} ${listing(refs)}`)
  }
}

/** @param {ImageRef[]} refs */
function listing(refs) {
  if (refs.length === 0) return 'The conversation holds no image.'
  const lines = refs.slice(-LISTED).map((ref) => `\nattachment=${ref.attachmentId} (${ref.width}x${ref.height})`)
  return `Images that can be named, the latest last${refs.length > LISTED ? ` (${LISTED} of ${refs.length})` : ''}:${lines.join('')}`
}

/** @param {Context} ctx @param {Execution} exec @param {string} url */
async function fetched(ctx, exec, url) {
  const withoutSecrets = url.replace(/[?#].*/s, '').replace(/\/\/[^/]*@/, '//')
  return loaded(await download(ctx, exec, url), withoutSecrets)
}

/** @param {string} name */
function pathOf(name) {
  if (/^file:/i.test(name)) return fileURLToPath(name)
  const [, drive, rest] = /^([a-z]):[/\\](.*)/is.exec(name) ?? []
  const isInWsl = process.platform === 'linux' && process.env.WSL_DISTRO_NAME
  if (drive && isInWsl) return `/mnt/${drive.toLowerCase()}/${rest.replaceAll('\\', '/')}`
  return name.replace(/^~(?=$|[/\\])/, () => homedir())
}

/** Through DSH's own file service, so that its sandbox and remote workspaces apply. @param {Context} ctx @param {Execution} exec @param {string} name */
async function readFile(ctx, exec, name) {
  const path = pathOf(name)
  const files = ctx.get('fs')
  // Where the agent can change folder, the header keeps the one that it began in.
  const current = exec.agent && (await ctx.get('workingDirectory')?.ensure(exec.agent, exec.signal))
  const cwd = current ?? exec.agent?.session.header.cwd
  if (process.platform === 'win32') await allowWindowsPath(ctx, exec, path, cwd ?? process.cwd())
  const target = await files.resolve(path, { cwd, signal: exec.signal })
  if ((await files.stat(target, exec.signal))?.size > MAX_BYTES) throw tooLarge(name)
  return { ...loaded(await files.readBytes(target, exec.signal, MAX_BYTES), name), path }
}

/** @param {string} url */
async function decodeDataUrl(url) {
  const data = await fetch(url).then(
    async (response) => new Uint8Array(await response.arrayBuffer()),
    () => Promise.reject(new Failure('UNREADABLE', 'The data URL is malformed. Write it as data:image/png;base64,...')),
  )
  if (data.length > MAX_BYTES) throw tooLarge('The data URL')
  return data
}

/** @param {Uint8Array} data @param {string} label @returns {Picture} */
function loaded(data, label) {
  return { id: `sha256:${createHash('sha256').update(data).digest('hex')}`, label, data }
}
