// DSH stores a large paste scaled and recompressed. Its original is kept too, without metadata, to zoom into.

import { readdirSync, rmSync, statSync } from 'node:fs'
import { readdir, readFile, rm, stat, utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { inHome } from '../host/choices.js'
import { replaceFile } from '../host/files.js'
import { withoutMetadata } from './metadata.js'
import { hostSharp } from './sharp.js'

const MAX_FOLDER_BYTES = 500_000_000
/** A file without this suffix was stored by 0.2.0, with its metadata. */
const CLEAN = '.clean'

/** @param {Context} ctx */
const folderOf = (ctx) => inHome(ctx, 'dsh-patcher', 'originals')

/** @param {Context} ctx @param {ImageRef} ref */
const pathOf = (ctx, ref) => join(folderOf(ctx), ref.attachmentId.replace(/\W/g, '-'))

/** @param {Context} ctx @param {ImageRef} ref @param {Uint8Array} pasted what DSH was given to store */
export async function keepOriginal(ctx, ref, pasted) {
  try {
    if (!ref.originalDimensions && ref.bytes === pasted.length) return
    const data = await withoutMetadata(ctx, pasted)
    // DSH gives two GIFs with the same first frame one id. Then neither is its original, and an empty file says so.
    const earlier = await readOriginal(ctx, ref)
    const isAmbiguous = earlier && !earlier.equals(data) && !(await samePixels(ctx, earlier, data))
    replaceFile(pathOf(ctx, ref) + CLEAN, isAmbiguous ? '' : data)
    await rm(pathOf(ctx, ref), { force: true })
    dropOldest(folderOf(ctx))
  } catch {
    // On a full disk the paste still works, and a call says that it used DSH's copy.
  }
}

/** @param {Context} ctx @param {ImageRef} ref */
export function readOriginal(ctx, ref) {
  return readFile(pathOf(ctx, ref))
    .catch(() => readFile(pathOf(ctx, ref) + CLEAN))
    .catch(() => undefined)
}

/** @param {Context} ctx */
export async function cleanOldOriginals(ctx) {
  const names = await readdir(folderOf(ctx)).catch(() => [])
  for (const path of names.filter((name) => !name.includes(CLEAN)).map((name) => join(folderOf(ctx), name))) {
    try {
      const [data, { mtime }] = await Promise.all([readFile(path), stat(path)])
      replaceFile(path + CLEAN, data.length > 0 ? await withoutMetadata(ctx, data) : '')
      await Promise.all([rm(path), utimes(path + CLEAN, mtime, mtime)])
    } catch {
      // The next start tries again.
    }
  }
}

/** @param {Context} ctx @param {Buffer} one @param {Buffer} other */
async function samePixels(ctx, one, other) {
  const decoding = [one, other].map(async (file) =>
    hostSharp(ctx)(file, { animated: true, autoOrient: true }).ensureAlpha().raw().toBuffer(),
  )
  const [first, second] = await Promise.all(decoding).catch(() => [one, other])
  return first.equals(second)
}

/** @param {string} folder */
function dropOldest(folder) {
  const files = readdirSync(folder).map((name) => ({ path: join(folder, name), stats: statSync(join(folder, name)) }))
  let total = 0
  for (const { path, stats } of files.sort((one, other) => other.stats.mtimeMs - one.stats.mtimeMs)) {
    total += stats.size
    if (total > MAX_FOLDER_BYTES) rmSync(path)
  }
}
