/** The service itself, where the context gives a proxy of it. @template {object} T @param {T} service @returns {T} */
export function behindProxy(service) {
  return /** @type {any} */ (service)[Symbol.for('cordis.original')] ?? service
}

/**
 * Wraps a method until the plugin unloads, and tells whether there was one to wrap.
 * @param {Context} ctx
 * @param {any} service
 * @param {string} method
 * @param {(inner: Function, ...args: any[]) => unknown} around
 */
export function wrap(ctx, service, method, around) {
  const inner = service[method]
  if (typeof inner !== 'function') return false
  let loaded = true
  /** @this {unknown} @param {unknown[]} args */
  function wrapper(...args) {
    return loaded ? around(inner.bind(this), ...args) : inner.apply(this, args)
  }
  ctx.effect(() => {
    service[method] = wrapper
    return () => {
      loaded = false // another plugin may have wrapped ours since, and must keep working
      if (service[method] === wrapper) service[method] = inner
    }
  })
  return true
}
