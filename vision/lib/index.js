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
const STANDBY_POLL_MS = 50

/**
 * The plugin can be mounted twice, by our row and as a bundle. The second stands by until the first is unloaded.
 * @param {Context} ctx
 */
export function apply(ctx) {
  if (!Reflect.has(globalThis, MOUNTED)) return mount(ctx)
  const standby = setInterval(() => {
    if (Reflect.has(globalThis, MOUNTED)) return
    clearInterval(standby)
    withoutStoppingDsh(ctx, () => mount(ctx))
  }, STANDBY_POLL_MS).unref()
  ctx.effect(() => () => clearInterval(standby))
}

/**
 * Waits for no service, so that it can report on a DSH whose services did not start.
 * @param {Context} ctx
 */
function mount(ctx) {
  ctx.effect(() => {
    Reflect.set(globalThis, MOUNTED, true)
    return () => Reflect.deleteProperty(globalThis, MOUNTED)
  })
  withoutStoppingDsh(ctx, () => {
    const report = keepReport(ctx)
    ctx.inject(['llm', 'tools', 'attachments'], (scope) => {
      // By itself, so that images stay where they belong even if another plugin has the tool's name.
      withoutStoppingDsh(ctx, () => enableTool(scope))
      withoutStoppingDsh(ctx, () => {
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
