// The identity of the code that this process loaded, whoever installed it. `build_of` in profile/plugin.py gives the
// same checksum for the files that are now on disk, so the command can tell an update that has not been loaded.

import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { crc32 } from 'node:zlib'

const CODE_FOLDER = fileURLToPath(new URL('..', import.meta.url))
export const PACKAGE_FOLDER = join(CODE_FOLDER, '..')
export const BUILD = checksum()

/** A sum, so that the order of the files does not matter. */
function checksum() {
  const paths = readdirSync(CODE_FOLDER, { recursive: true, encoding: 'utf8' }).map((name) => join(CODE_FOLDER, name))
  const files = paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
  const sum = files.reduce((total, file) => total + crc32(readFileSync(file)), 0)
  return (sum % 2 ** 32).toString(16).padStart(8, '0')
}
