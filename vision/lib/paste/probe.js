// Tests the paste path: sends an image to a temporary text-only model, which calls no server, and sees what arrives.
// The request goes the way of a real turn, through whatever other plugins have wrapped or replaced.

import { imagesIn } from '../host/conversation.js'
import { messageOf } from '../host/failure.js'
import { isTextOnly } from '../host/models.js'
import { decode } from '../images/decode.js'
import { encode } from '../images/encode.js'

export const PROBE = 'dsh-patcher-probe'
/** The plugin leaves this model's images alone, which shows what DSH does with them by itself. */
export const STOCK_PROBE = 'dsh-patcher-stock-probe'
const IMAGE = { attachmentId: `sha256:${'0'.repeat(64)}`, mediaType: 'image/png', bytes: 1, width: 1, height: 1 }
const ONE_PIXEL_PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGNgYGAAAAAEAAH2FzhVAAAAAElFTkSuQmCC'

/** @param {Context} ctx */
export async function probe(ctx, model = PROBE) {
  const info = { provider: PROBE, id: model, name: model, inputModalities: ['text'] }
  // If the request never reaches the model, this stays, and the image counts as not swapped.
  /** @type {Block[]} */
  let received = [{ type: 'image', attachment: IMAGE }]
  const message = { id: PROBE, role: 'user', source: { kind: 'user' }, content: received }
  /** @param {ModelRequest} request */
  async function* stream(request) {
    received = request.messages.flatMap(({ content }) => content)
    yield { type: 'finish', reason: { kind: 'stop' } }
  }
  const unregister = ctx.llm.registerAdapter([PROBE], {
    providerInfo: () => ({ id: PROBE, name: PROBE }),
    providerRetryPolicy() {},
    listModels: async () => [],
    resolveModel: async () => info,
    prepareCall: async () => ({ model: info, stream }),
    stream,
  })
  try {
    const looksTextOnly = isTextOnly(await ctx.llm.resolveModelInfo(PROBE, model))
    for await (const chunk of ctx.llm.stream({ provider: PROBE, model, messages: [message] })) void chunk
    return { looksTextOnly, modelGets: whatArrived(received) }
  } finally {
    unregister()
  }
}

/**
 * Decodes and encodes a picture as a look does. Returns what went wrong, if anything did.
 * @param {Context} ctx
 */
export async function decodingError(ctx) {
  try {
    const source = await decode(ctx, Buffer.from(ONE_PIXEL_PNG, 'base64'), 'The test picture')
    await encode(source.open(), source, Infinity)
    return undefined
  } catch (error) {
    return messageOf(error).split('\n')[0]
  }
}

/** @param {Block[]} blocks @returns {Awaited<ReturnType<CheckPaste>>['modelGets']} */
function whatArrived(blocks) {
  if (imagesIn(blocks).length > 0) return 'image'
  const text = blocks.map((block) => block.text).join()
  if (text.includes(IMAGE.attachmentId)) return 'pointer'
  // DSH's own placeholder holds the id's first digits, which the tool also takes.
  return text.includes(IMAGE.attachmentId.slice(0, 15)) ? 'placeholder' : 'nothing'
}
