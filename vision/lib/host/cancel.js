// Stops waiting for work that cannot itself be cancelled.

/**
 * Settles as the promise does, or rejects as soon as the signal aborts.
 * @template T
 * @param {Promise<T>} promise
 * @param {AbortSignal | undefined} signal
 * @returns {Promise<T>}
 */
export function unlessCancelled(promise, signal) {
  return new Promise((resolve, reject) => {
    const cancel = () => reject(signal?.reason)
    if (signal?.aborted) cancel()
    signal?.addEventListener('abort', cancel)
    void promise.then(resolve, reject).finally(() => signal?.removeEventListener('abort', cancel))
  })
}
