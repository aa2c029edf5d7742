// The plugin's own small files. Only the user may read them.

import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'

const RENAME_TRIES = 10
const RENAME_PAUSE_MS = 20

/** By rename, so that no reader sees half of it. Nothing is awaited, so two writes cannot interleave. @param {string} file @param {string | Uint8Array} content */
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
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RENAME_PAUSE_MS)
      }
    }
  } finally {
    rmSync(temporary, { force: true })
  }
}
