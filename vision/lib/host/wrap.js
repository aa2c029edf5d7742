// Wraps the methods of DSH's services.

/**
 * The service itself. DSH's context hands out a proxy of it, and a method must be wrapped on the original.
 * @template {object} T
 * @param {T} service
 * @returns {T}
 */
export function behindProxy(service) {
  return /** @type {T} */ (Reflect.get(service, Symbol.for('cordis.original'))) ?? service
}

/**
 * Wraps a method until the plugin unloads, and tells whether there was one to wrap.
 * @template Service
 * @template {keyof Service} Name
 * @param {Context} ctx
 * @param {Service} service
 * @param {Name} method
 * @param {Around<NonNullable<Service[Name]>>} around
 */
export function wrap(ctx, service, method, around) {
  const inner = service[method]
  if (typeof inner !== 'function') return false
  let loaded = true
  const wrapper = new Proxy(inner, {
    apply: (_, self, args) => (loaded ? around(inner.bind(self), ...args) : inner.apply(self, args)),
  })
  ctx.effect(() => {
    service[method] = wrapper
    return () => {
      loaded = false // another plugin may have wrapped ours since, and must keep working
      if (service[method] === wrapper) service[method] = inner
    }
  })
  return true
}
