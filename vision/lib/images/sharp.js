// Runs work on DSH's own copy of sharp. That uses the four threads that Node also needs for files, so work is queued.

import { statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { unlessCancelled } from '../host/cancel.js'
import { Failure, messageOf } from '../host/failure.js'

const SMALL_PIXELS = 3840 * 2160 // so that a screenshot does not wait for photographs

// For each queue's name, a promise that its last job has ended. It never rejects.
/** @type {Map<string, Promise<unknown>>} */
const queueEnds = new Map()

/**
 * The sharp of DSH's image store. Asked for by name, a profile would give the copy that another plugin brought.
 * @param {Context} ctx
 * @returns {typeof import('sharp')}
 */
export function hostSharp(ctx) {
  // Older DSH offers packages by links. Node follows no link if the process's last stat was of a pipe or a socket, and
  // a package then misses its own dependencies. So stat a folder first.
  statSync(new URL(ctx.baseUrl))
  const store = createRequire(ctx.baseUrl).resolve('@deepseek-ai/dsh-attachment-local/package.json')
  return createRequire(store)('sharp')
}

/**
 * Small and large images have separate queues, so that a small one never waits for a large one.
 * @param {Size[]} images
 */
export function sizeClass(images) {
  return images.reduce((sum, { width, height }) => sum + width * height, 0) > SMALL_PIXELS ? 'large' : 'small'
}

/**
 * Runs work after the earlier jobs of its queue. A cancel frees the caller at once, and skips work that has not begun.
 * sharp cannot be stopped, so work that has begun holds the queue until it ends.
 * @template T
 * @param {string} queue
 * @param {AbortSignal | undefined} signal
 * @param {() => Promise<T>} work
 */
export async function queued(queue, signal, work) {
  const earlierJobs = queueEnds.get(queue) ?? Promise.resolve()
  const job = earlierJobs.then(() => {
    signal?.throwIfAborted()
    return work()
  })
  const ignore = () => {}
  queueEnds.set(queue, job.then(ignore, ignore))
  return unlessCancelled(job, signal)
}

/**
 * Queues work that decodes an image, which is when damage shows. An SVG's size says nothing of the time that it takes.
 * @template T
 * @param {Context} ctx
 * @param {Source} source
 * @param {AbortSignal | undefined} signal
 * @param {() => Promise<T>} work
 */
export function withPixels(ctx, source, signal, work) {
  return queued(source.format === 'svg' ? 'svg' : sizeClass([source]), signal, async () => {
    try {
      return await work()
    } catch (error) {
      if (error instanceof Failure) throw error
      throw new Failure('BAD_IMAGE', { label: source.label, detail: messageOf(error).split('\n')[0] })
    } finally {
      emptyCache(hostSharp(ctx))
    }
  })
}

/**
 * sharp's cache keeps each decoder alive and does not count its memory: 600 MB for a large progressive JPEG.
 * @param {typeof import('sharp')} sharp
 */
export function emptyCache(sharp) {
  const { memory, files, items } = sharp.cache()
  sharp.cache(false)
  sharp.cache({ memory: memory.max, files: files.max, items: items.max })
}
