// Atomic writes of the plugin's own files, which only the user may read. They are synchronous, so two cannot interleave.

import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

const RENAME_TRIES = 10
const RETRY_DELAY_MS = 20

/** @param {string} file @param {string | Uint8Array} content */
export function replaceFile(file, content) {
  const temporary = `${file}.${process.pid}.tmp`
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
  try {
    writeFileSync(temporary, content, { mode: 0o600, flush: true })
    for (let tries = 1; ; tries++) {
      try {
        return renameSync(temporary, file)
      } catch (error) {
        // Windows refuses for as long as another process is reading the file.
        if (process.platform !== 'win32' || tries === RENAME_TRIES) throw error
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_DELAY_MS)
      }
    }
  } finally {
    rmSync(temporary, { force: true })
  }
}

/**
 * Keeps the newest files of a folder, up to this size.
 * @param {string} folder
 * @param {number} maxBytes
 */
export function dropOldest(folder, maxBytes) {
  const files = readdirSync(folder).map((name) => ({ path: join(folder, name), stats: statSync(join(folder, name)) }))
  let total = 0
  for (const { path, stats } of files.sort((one, other) => other.stats.mtimeMs - one.stats.mtimeMs)) {
    total += stats.size
    if (total > maxBytes) rmSync(path)
  }
}
