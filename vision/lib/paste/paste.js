// Lets an image in on a text-only route, and swaps it for text in each outgoing request. The log keeps the image.

import { AsyncLocalStorage } from 'node:async_hooks'
import { readChoices } from '../host/choices.js'
import { imagesIn } from '../host/conversation.js'
import { describe } from './describe.js'
import { isTextOnly, modelInfo } from '../host/models.js'
import { PROBE, tryImage } from './probe.js'
import { behindProxy, wrap } from '../host/wrap.js'

/** The patches in DSH's files do nothing but ask the object under this name. */
const HOOK = Symbol.for('dsh-patcher')
/** Set by a patched gate as its code loads, so they tell what runs and not what is on disk. */
const ADMISSION_PATCHED = Symbol.for('dsh-patcher.admission')
const ACP_PATCHED = Symbol.for('dsh-patcher.acp')

/** @param {Context} ctx @returns {CheckPaste} */
export function enablePaste(ctx) {
  const llm = behindProxy(ctx.llm)
  // Every request passes here on its way to any adapter.
  let swapsImages = wrap(ctx, llm, 'adapterStream', async function* (inner, request, ...rest) {
    yield* inner(await project(ctx, request), ...rest)
  })
  const hook = {
    pointsFor: () => swapsImages,
    /** An image that reached a text-only adapter would fail every later turn. @param {ModelInfo} info */
    admits: (info) => swapsImages && isTextOnly(info) && readChoices(ctx).paste,
    /** @param {ModelRequest} request */
    project: (request) => project(ctx, request),
  }
  ctx.effect(() => {
    Reflect.set(globalThis, HOOK, hook)
    return () => Reflect.deleteProperty(globalThis, HOOK)
  })
  openAtRunTime(ctx, hook.admits)

  const runTrial = async () => {
    swapsImages = (await tryImage(ctx)).modelGets !== 'image'
    return tryImage(ctx) // admission has just learnt whether it may open
  }
  let trial = runTrial().catch(() => undefined)
  const wasOnAtLoad = readChoices(ctx).paste
  let pasteWasOn = wasOnAtLoad
  return async (afresh) => {
    const on = readChoices(ctx).paste
    if (afresh || on !== pasteWasOn) trial = trial.then(runTrial).catch(() => undefined)
    pasteWasOn = on
    const { looksTextOnly = true, modelGets = 'nothing' } = (await trial) ?? {}
    const patched = gateIsPatched(ctx)
    const offered = wasOnAtLoad || !servesAcp(ctx)
    return { on, offered, patched, modelGets, admitted: patched ? on && swapsImages : !looksTextOnly }
  }
}

/** @param {Context} ctx */
function servesAcp(ctx) {
  return [...ctx.registry.values()].some((plugin) => plugin.name === 'acp')
}

/** @param {Context} ctx */
function gateIsPatched(ctx) {
  return Reflect.has(globalThis, servesAcp(ctx) ? ACP_PATCHED : ADMISSION_PATCHED)
}

/** Where the gate is not patched, it is told that the model is not text-only. @param {Context} ctx @param {(info: ModelInfo) => boolean} admits */
function openAtRunTime(ctx, admits) {
  const inMcpTool = new AsyncLocalStorage()
  ctx.on('tools/execute', (exec, next) => inMcpTool.run(exec.name.startsWith('mcp__'), next))
  wrap(ctx, behindProxy(ctx.llm), 'resolveModelInfo', async (inner, ...args) => {
    const info = await inner(...args)
    if (gateIsPatched(ctx) || !admits(info)) return info
    // The page's gate lets an undeclared model through, while ACP and MCP tools need image to be declared.
    const opened = { ...info, inputModalities: ['text', 'image'] }
    if (!inMcpTool.getStore() && !servesAcp(ctx)) Reflect.deleteProperty(opened, 'inputModalities')
    return opened
  })
}

/** @param {Context} ctx @param {ModelRequest} request @returns {Promise<ModelRequest>} */
async function project(ctx, request) {
  if (!request.messages.some((message) => imagesIn(message.content).length > 0)) return request
  // A route that cannot be resolved is DSH's to report, a moment later.
  if (!(await modelInfo(ctx, request).then(isTextOnly, () => false))) return request

  const describing = readChoices(ctx).mode === 'describe' && request.provider !== PROBE
  const messages = []
  for (const message of request.messages) {
    const refs = imagesIn(message.content)
    const texts = await Promise.all(
      refs.map((ref) => (describing ? describe(ctx, ref, message.id, request) : pointer(ref))),
    )
    messages.push(refs.length > 0 ? { ...message, content: swapImages(message.content, texts) } : message)
  }
  return { ...request, messages }
}

/** It depends on the attachment alone, so that prompt caches hold. @param {ImageRef} ref */
function pointer({ attachmentId, width, height }) {
  return `[Image attachment=${attachmentId} (${width}x${height}). You cannot see it: call deepseek_vision with this id as image_path.]`
}

/** @param {Block[]} blocks @param {string[]} texts one for each image, in order; used up @returns {Block[]} */
function swapImages(blocks, texts) {
  return blocks.map((block) => {
    if (block.type === 'image') return { type: 'text', text: texts.shift() }
    return Array.isArray(block.content) ? { ...block, content: swapImages(block.content, texts) } : block
  })
}
