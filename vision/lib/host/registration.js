// Registers the tool, and gives up its name if another plugin wants it.
// DSH throws at a second tool of one name, and on older releases a plugin that throws stops the boot.

import { behindProxy, wrap } from './wrap.js'

let registered = false

/** Whether DSH offers our tool, and not another plugin's tool of the same name. */
export function toolIsRegistered() {
  return registered
}

/**
 * Throws if the other plugin started first, which index.js keeps from stopping DSH.
 * @param {Context} ctx
 * @param {Tool} tool
 */
export function registerTool(ctx, tool) {
  const dispose = ctx.tools.register(tool)
  registered = true
  ctx.effect(() => () => (registered = false))
  wrap(ctx, behindProxy(ctx.tools), 'register', (register, other) => {
    try {
      return register(other)
    } catch (error) {
      if (other.name !== tool.name || !registered) throw error
      registered = false
      dispose()
      return register(other)
    }
  })
}
