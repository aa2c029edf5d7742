// The trace file: one line for each load and each call. It holds sizes and codes, never a key, an image or text.

import { appendFileSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { BUILD } from './build.js'
import { inHome } from './choices.js'
import { failureData } from './failure.js'

const MAX_BYTES = 512 * 1024

/** @typedef {Record<string, string | number | boolean>} Facts */

/** @param {Context} ctx @param {Facts} facts */
export function trace(ctx, facts) {
  try {
    const file = inHome(ctx, 'vision-trace.jsonl')
    const line = JSON.stringify({ time: Date.now(), pid: process.pid, build: BUILD, ...facts })
    appendFileSync(file, `${line}\n`, { mode: 0o600 })
    if (statSync(file).size > MAX_BYTES) {
      const lines = readFileSync(file)
      writeFileSync(file, lines.subarray(lines.indexOf('\n', lines.length - MAX_BYTES / 2) + 1))
    }
  } catch {
    // A trace that cannot be written must not fail the call.
  }
}

/**
 * Runs the work, and traces its outcome and duration.
 * @template T
 * @param {Context} ctx
 * @param {string} phase
 * @param {(facts: Facts) => Promise<T>} work adds to the facts as it learns them
 */
export async function traced(ctx, phase, work) {
  const started = Date.now()
  /** @type {Facts} */
  const facts = { phase, provider: '', model: '', images: 0, imageBytes: 0, questionLength: 0, answerLength: 0 }
  try {
    const result = await work(facts)
    facts.ok = true
    return result
  } catch (error) {
    const cancelled = error instanceof Error && error.name === 'AbortError'
    Object.assign(facts, { ok: false, code: cancelled ? 'ABORTED' : failureData(error).code })
    throw error
  } finally {
    trace(ctx, { ...facts, durationMs: Date.now() - started })
  }
}
