// Runs work on DSH's own copy of sharp. That uses the four threads that Node also needs for files, so work is queued.

import { createRequire } from 'node:module'
import { Failure, messageOf } from '../host/failure.js'

const SMALL_PIXELS = 4_200_000 // two full HD screenshots

/** @type {Map<string, Promise<unknown>>} */
const lastJobs = new Map()

/** @param {Context} ctx @returns {typeof import('sharp')} */
export function hostSharp(ctx) {
  return createRequire(ctx.baseUrl)('sharp')
}

/** @param {Size[]} images */
export function sizeClass(images) {
  return images.reduce((sum, { width, height }) => sum + width * height, 0) > SMALL_PIXELS ? 'large' : 'small'
}

/**
 * Runs work after the earlier jobs of its queue. A cancel frees the caller at once, though sharp cannot be stopped.
 * @template T
 * @param {string} queue
 * @param {AbortSignal | undefined} signal
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
export function queued(queue, signal, work) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    const cancel = () => reject(signal?.reason)
    signal?.addEventListener('abort', cancel)
    const job = Promise.resolve(lastJobs.get(queue)).then(() => (signal?.aborted ? cancel() : work().then(resolve)))
    const ended = job.catch(reject).then(() => signal?.removeEventListener('abort', cancel))
    lastJobs.set(queue, ended)
  })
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
