import { commandFor } from './host/choices.js'
import { servePage } from './page/server.js'
import { enableIntake } from './paste/intake.js'
import { enablePaste } from './paste/paste.js'
import { keepReport } from './status/report.js'
import { serveTestRequests } from './status/test-request.js'
import { enableTool } from './tool/tool.js'
import { trace } from './host/trace.js'
import { watchTurns } from './status/turns.js'

export const name = 'dsh-patcher-vision'
const MOUNTED = Symbol.for(name)

/**
 * Waits for no service, so that it can report on a DSH whose services did not start.
 * @param {Context} ctx
 */
export function apply(ctx) {
  // The plugin can be mounted twice, by our row and as a bundle. A second registration of the tool would stop the boot.
  if (Reflect.has(globalThis, MOUNTED)) return
  ctx.effect(() => {
    Reflect.set(globalThis, MOUNTED, true)
    return () => Reflect.deleteProperty(globalThis, MOUNTED)
  })
  withoutStoppingDsh(ctx, () => {
    const report = keepReport(ctx)
    ctx.inject(['llm', 'tools', 'attachments'], (scope) => {
      withoutStoppingDsh(ctx, () => {
        enableTool(scope)
        enableIntake(scope)
        const checkPaste = enablePaste(scope)
        servePage(scope, checkPaste)
        serveTestRequests(scope)
        report.include(scope, checkPaste)
        trace(ctx, { phase: 'load', ok: true })
      })
    })
    watchTurns(ctx, report.refreshTurns)
  })
}

/** @param {Context} ctx @param {() => void} start */
function withoutStoppingDsh(ctx, start) {
  try {
    start()
  } catch (error) {
    console.error(`${name} could not start; run ${commandFor(ctx, 'doctor')}.`, error)
    trace(ctx, { phase: 'load', ok: false, code: 'LOAD_FAILED' })
  }
}
