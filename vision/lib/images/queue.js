// Work on pixels takes turns. It runs on the four threads that Node also uses for files, so unbounded it stalls all DSH.

/** Two Retina screenshots, or one 4K. */
const SMALL_PIXELS = 10_500_000

/** One job at a time, the smallest first. */
class Lane {
  /** @type {{pixels: number, start: () => Promise<void>}[]} */
  #waiting = []
  #busy = false

  /**
   * Cancelling frees the caller at once. sharp cannot be stopped, so work that has begun keeps the lane.
   * @template T
   * @param {number} pixels
   * @param {AbortSignal | undefined} signal
   * @param {() => Promise<T>} work
   * @returns {Promise<T>}
   */
  run(pixels, signal, work) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted()
      const cancel = () => reject(signal?.reason)
      signal?.addEventListener('abort', cancel)
      const start = async () => {
        if (!signal?.aborted) await Promise.resolve().then(work).then(resolve, reject)
        signal?.removeEventListener('abort', cancel)
      }
      this.#waiting.push({ pixels, start })
      this.#waiting.sort((one, other) => one.pixels - other.pixels)
      if (!this.#busy) void this.#drain()
    })
  }

  async #drain() {
    this.#busy = true
    while (this.#waiting.length > 0) await this.#waiting.shift()?.start()
    this.#busy = false
  }
}

const small = new Lane()
const large = new Lane()
const drawings = new Lane() // an SVG's size says nothing of how long its filters take

/**
 * Small work never waits for large. The work must not queue more work.
 * @template T
 * @param {(Size & {format?: string})[]} images those that it decodes
 * @param {AbortSignal | undefined} signal
 * @param {() => Promise<T>} work
 */
export function queued(images, signal, work) {
  const pixels = images.reduce((sum, { width, height }) => sum + width * height, 0)
  if (pixels > SMALL_PIXELS) return large.run(pixels, signal, work)
  return (images.some(({ format }) => format === 'svg') ? drawings : small).run(pixels, signal, work)
}
