// DSH stores a large paste scaled and recompressed. Its original is kept too, without metadata, to zoom into.

import { readdir, readFile, rm, stat, utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { inHome } from '../host/choices.js'
import { dropOldest, replaceFile } from '../host/files.js'
import { withoutMetadata } from './metadata.js'
import { hostSharp } from './sharp.js'

const MAX_FOLDER_BYTES = 500_000_000
/** A file without this suffix was stored by 0.2.0 with its metadata, which `cleanOldOriginals` removes. */
const CLEAN = '.clean'

/** @param {Context} ctx */
const folderOf = (ctx) => inHome(ctx, 'dsh-patcher', 'originals')

/** @param {Context} ctx @param {ImageRef} ref */
const pathOf = (ctx, ref) => join(folderOf(ctx), ref.attachmentId.replace(/\W/g, '-'))

/** @param {Context} ctx @param {ImageRef} ref @param {Uint8Array} pasted */
export async function keepOriginal(ctx, ref, pasted) {
  try {
    if (!ref.originalDimensions && ref.bytes === pasted.length) return
    const data = await withoutMetadata(ctx, pasted)
    // DSH gives two GIFs with the same first frame one id. Then neither is its original, and an empty file says so.
    const earlier = await readOriginal(ctx, ref)
    const isAmbiguous = earlier && !earlier.equals(data) && !(await samePixels(ctx, earlier, data))
    replaceFile(pathOf(ctx, ref) + CLEAN, isAmbiguous ? '' : data)
    await rm(pathOf(ctx, ref), { force: true })
    dropOldest(folderOf(ctx), MAX_FOLDER_BYTES)
  } catch {
    // On a full disk the paste still works, and a call says that it used DSH's copy.
  }
}

/**
 * An original that is still to be cleaned comes first: 0.2.0 wrote it last.
 * @param {Context} ctx
 * @param {ImageRef} ref
 */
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
      hostSharp(ctx) // without it, every file would look damaged
      const [data, { mtime }] = await Promise.all([readFile(path), stat(path)])
      // A file that is no image serves no call, and may still hold a position. An empty one stays empty.
      replaceFile(path + CLEAN, await withoutMetadata(ctx, data).catch(() => ''))
      await Promise.all([rm(path), utimes(path + CLEAN, mtime, mtime)])
    } catch {
      // The next start tries again.
    }
  }
}

/** @param {Context} ctx @param {Buffer} one @param {Buffer} other */
async function samePixels(ctx, one, other) {
  const pixelsOf = (/** @type {Buffer} */ file) =>
    hostSharp(ctx)(file, { animated: true, autoOrient: true }).ensureAlpha().raw().toBuffer()
  try {
    return (await pixelsOf(one)).equals(await pixelsOf(other))
  } catch {
    return false
  }
}
