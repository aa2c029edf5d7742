// Sends each caller the right way: one that can see to its own eyes, one that cannot from read_image to our tool.

import { earlierCalls, imagesIn } from '../host/conversation.js'
import { modelInfo, takesImages } from '../host/models.js'

/** @param {Context} ctx @param {Execution} exec */
async function callerSees(ctx, exec) {
  const caller = exec.agent?.session.requestHeader()?.config
  return caller ? modelInfo(ctx, caller).then(takesImages, () => false) : false
}

/** How a caller that takes images can see all of these without us, if it can. @param {Context} ctx @param {Execution} exec @param {Picture[]} pictures */
export async function callersOwnWay(ctx, exec, pictures) {
  const session = exec.agent?.session
  // A call from inside a program leaves no record, so a second one could not be told from the first.
  if (!session || exec.parent || !(await callerSees(ctx, exec))) return undefined
  // Only once for an image, so that a caller whose own look failed is not left with neither way.
  if (earlierCalls(session, pictures).some((call) => call.steppedAside || call.model)) return undefined
  const inView = new Set(
    session
      .deriveMessages()
      .flatMap((message) => imagesIn(message.content))
      .map((ref) => ref.attachmentId),
  )
  const unseen = pictures.filter((picture) => !inView.has(picture.id))
  if (unseen.length === 0) return 'it is already in this conversation'
  const readable = ctx.tools.get('read_image', exec.agent) && unseen.every((picture) => picture.path)
  return readable ? `call read_image on ${unseen.map((picture) => picture.path).join(' and ')}` : undefined
}

/** DSH's refusal only says to switch models, which the agent cannot do. @param {Context} ctx */
export function redirectReadImage(ctx) {
  ctx.on('tools/post-execute', async (exec, result, next) => {
    const decision = await next()
    if (exec.name !== 'read_image' || !result.isError || decision.kind !== 'accept') return decision
    if (!ctx.tools.get('deepseek_vision', exec.agent) || (await callerSees(ctx, exec))) return decision
    const path = JSON.stringify(exec.arguments?.file_path ?? '')
    const text = `\nThere is no need to switch models: call deepseek_vision with image_path=${path}.`
    const feedback = [...(decision.content ?? result.content), { type: 'text', text }]
    // Unlike new content, this also changes the error that a program's call gets.
    return { ...decision, kind: 'block', feedback }
  })
}
