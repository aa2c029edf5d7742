// Lets an image in on a text-only route, and swaps it for text in each request to a model that is not to get it.
// The log keeps the image.

import { AsyncLocalStorage } from 'node:async_hooks'
import { getsImages } from '../consent/recipients.js'
import { hasCommand, readChoices } from '../host/choices.js'
import { imagesIn } from '../host/conversation.js'
import { describe } from './describe.js'
import { isTextOnly } from '../host/models.js'
import { providerOfLook } from '../model/wire.js'
import { PROBE, probe, STOCK_PROBE } from './probe.js'
import { behindProxy, wrap } from '../host/wrap.js'

/** The patches in DSH's files do nothing but ask the object under this name. */
const HOOK = Symbol.for('dsh-patcher')
// A patched gate sets its symbol when its code loads, so these tell what runs and not what is on disk.
const ADMISSION_PATCHED = Symbol.for('dsh-patcher.admission')
const ACP_PATCHED = Symbol.for('dsh-patcher.acp')

/** @param {Context} ctx @returns {CheckPaste} */
export function enablePaste(ctx) {
  const llm = behindProxy(ctx.llm)
  // Every request passes here on its way to any adapter.
  let swapsImages = wrap(ctx, llm, 'adapterStream', async function* (inner, request, ...rest) {
    yield* inner(await project(ctx, request), ...rest)
  })
  let dshSwapsImages = true
  // Before 0.1.1-rc.2, a conversation with an image fails once the plugin is gone. The command's `uninstall` warns of
  // that, but `dsh plugin remove` does not, so there the plugin alone lets no image in.
  const isSafe = () => swapsImages && (dshSwapsImages || wasInstalledByCommand(ctx))
  const hook = {
    pointsFor: () => swapsImages,
    // An image that reached a text-only adapter would fail every later turn.
    admits: (/** @type {ModelInfo} */ info) => isSafe() && isTextOnly(info) && readChoices(ctx).paste,
    project: (/** @type {ModelRequest} */ request) => project(ctx, request),
  }
  ctx.effect(() => {
    Reflect.set(globalThis, HOOK, hook)
    return () => Reflect.deleteProperty(globalThis, HOOK)
  })
  openAtRunTime(ctx, hook.admits)

  const runProbe = async () => {
    dshSwapsImages = (await probe(ctx, STOCK_PROBE)).modelGets !== 'image'
    swapsImages = (await probe(ctx)).modelGets !== 'image'
    return probe(ctx) // again, since those results decide whether the gate opens
  }
  let probed = runProbe().catch(() => undefined)
  const wasOnAtLoad = readChoices(ctx).paste
  let pasteWasOn = wasOnAtLoad
  return async (afresh) => {
    const on = readChoices(ctx).paste
    if (afresh || on !== pasteWasOn) probed = probed.then(runProbe).catch(() => undefined)
    pasteWasOn = on
    const { looksTextOnly = true, modelGets = 'nothing' } = (await probed) ?? {}
    const patched = gateIsPatched(ctx)
    const offered = wasOnAtLoad || !servesAcp(ctx) // ACP tells its client only once whether it takes images
    return { on, offered, patched, modelGets, admitted: patched ? on && isSafe() : !looksTextOnly }
  }
}

/**
 * `install` leaves its record, and a field in the choices that the page's picker does not write. Either may be missing.
 * @param {Context} ctx
 */
const wasInstalledByCommand = (ctx) => hasCommand(ctx) || 'patches' in readChoices(ctx)

/**
 * Whether this DSH serves an editor through the Agent Client Protocol, which has a gate of its own.
 * @param {Context} ctx
 */
const servesAcp = (ctx) => [...ctx.registry.values()].some((plugin) => plugin.name === 'acp')

/** @param {Context} ctx */
const gateIsPatched = (ctx) => Reflect.has(globalThis, servesAcp(ctx) ? ACP_PATCHED : ADMISSION_PATCHED)

/**
 * Opens a gate that is not patched, by hiding from it that the model is text-only.
 * @param {Context} ctx
 * @param {(info: ModelInfo) => boolean} admits
 */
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

/**
 * The request with text in place of each image, unless its model gets images.
 * @param {Context} ctx
 * @param {ModelRequest} request
 * @returns {Promise<ModelRequest>}
 */
async function project(ctx, request) {
  // A look's provider is one that the user chose or approved.
  if (request.model === STOCK_PROBE || request.provider === providerOfLook()) return request
  if (!request.messages.some((message) => imagesIn(message.content).length > 0)) return request
  if (await getsImages(ctx, request)) return request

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

/**
 * The line that stands for an image. It depends on the attachment alone, so that prompt caches hold.
 * @param {ImageRef} ref
 */
function pointer({ attachmentId, width, height }) {
  return `[Image attachment=${attachmentId} (${width}x${height}). You cannot see it: call deepseek_vision with this id as image_path.]`
}

/**
 * Replaces each image with the next of the texts, which it uses up.
 * @param {Block[]} blocks
 * @param {string[]} texts
 * @returns {Block[]}
 */
function swapImages(blocks, texts) {
  return blocks.map((block) => {
    if (block.type === 'image') return { type: 'text', text: texts.shift() }
    return Array.isArray(block.content) ? { ...block, content: swapImages(block.content, texts) } : block
  })
}
