import { readFileSync } from 'node:fs'
import { enablePaste, HOOK } from './paste.js'
import { visionTool } from './tool.js'
import { trace } from './trace.js'
import { servePicker } from './picker.js'

export const name = 'dsh-patcher-vision'
export const inject = ['llm', 'tools', 'attachments']

const DESIGN_QA = {
  name: 'design-qa',
  description: 'Check an implementation against its design, or compare two screenshots, with deepseek_vision.',
  source: 'runtime',
  content: readFileSync(new URL('design-qa.md', import.meta.url), 'utf8'),
}

/** @param {Context} ctx */
export function apply(ctx) {
  // Mounted twice, by our row and as a bundle. A second registration of the tool would stop the boot.
  if (Reflect.has(globalThis, HOOK)) return
  try {
    ctx.tools.register(visionTool(ctx))
    enablePaste(ctx)
    servePicker(ctx)
    ctx.inject(['skills'], (scope) => void scope.get('skills').register(DESIGN_QA))
    trace(ctx, { phase: 'load', ok: true })
  } catch (error) {
    // On a release that we have never seen, DSH without vision is better than no DSH.
    console.error(`${name} could not start; run \`dsh-patcher doctor\`.`, error)
    trace(ctx, { phase: 'load', ok: false, code: 'LOAD_FAILED' })
  }
}
