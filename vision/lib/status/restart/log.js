// A restarted DSH prints into a file for as long as it lives. Past the limit, this cuts it to its last quarter.

import { appendFileSync, fstatSync, readFileSync, statSync, truncateSync } from 'node:fs'
import { lastRestart } from './notice.js'

const STDOUT = 1
const MAX_BYTES = 1 << 20

/** @param {Context} ctx */
export function keepLogSmall(ctx) {
  const timer = setInterval(() => {
    try {
      const { size, ino } = fstatSync(STDOUT)
      const log = size > MAX_BYTES && lastRestart(ctx).log
      if (!log || statSync(log).ino !== ino) return
      const tail = readFileSync(log).subarray(-MAX_BYTES / 4)
      truncateSync(log) // in place, since DSH keeps the file open
      appendFileSync(log, tail)
    } catch {
      // The log was deleted.
    }
  }, 1000).unref()
  ctx.effect(() => () => clearInterval(timer))
}
