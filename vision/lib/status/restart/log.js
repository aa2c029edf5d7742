// A restarted DSH prints into a file for as long as it lives. This keeps that file within its limit.

import { appendFileSync, closeSync, fstatSync, openSync, readFileSync, readSync, truncateSync } from 'node:fs'
import { inHome } from '../../host/choices.js'

const STDOUT = 1

/** @param {Context} ctx */
export function keepLogSmall(ctx) {
  ctx.effect(() => {
    const timer = setInterval(() => trim(inHome(ctx, 'dsh-patcher', 'restart.json')), 1000).unref()
    return () => clearInterval(timer)
  })
}

/** In place, since DSH keeps the file open. @param {string} outcomeFile names the log and its limit */
function trim(outcomeFile) {
  try {
    const output = fstatSync(STDOUT)
    if (!output.isFile()) return
    const { log, log_limit: limit } = JSON.parse(readFileSync(outcomeFile, 'utf8'))
    if (!(output.size > limit)) return
    const file = openSync(log, 'r')
    try {
      if (fstatSync(file).ino !== output.ino) return // another DSH's log
      const tail = Buffer.alloc(limit / 4)
      readSync(file, tail, { position: output.size - tail.length })
      truncateSync(log)
      appendFileSync(log, tail)
    } finally {
      closeSync(file)
    }
  } catch {
    // No restart started this DSH, or its log was deleted.
  }
}
