// DSH stores a large image scaled and recompressed. The image as it came is kept beside that, to zoom into.

import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { inHome } from '../host/choices.js'
import { replaceFile } from '../host/files.js'

const MAX_FOLDER_BYTES = 500_000_000

/** @param {Context} ctx @param {ImageRef} ref @param {Uint8Array} data what DSH was given to store */
export function keepOriginal(ctx, ref, data) {
  if (ref.bytes === data.length && !ref.originalDimensions) return
  try {
    const file = fileFor(ctx, ref)
    // DSH stores two GIFs with one first frame as one image. Then neither is its original, and an empty file says so.
    const isAnothers = existsSync(file) && !readFileSync(file).equals(data)
    replaceFile(file, isAnothers ? '' : data)
    dropOldest(dirname(file))
  } catch {
    // On a full disk the paste still works, and a zoom uses DSH's copy.
  }
}

/** @param {Context} ctx @param {ImageRef} ref */
export function readOriginal(ctx, ref) {
  return readFile(fileFor(ctx, ref)).catch(() => undefined)
}

/** @param {Context} ctx @param {ImageRef} ref */
function fileFor(ctx, ref) {
  return inHome(ctx, 'dsh-patcher', 'originals', ref.attachmentId.replace(/\W/g, '-'))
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
