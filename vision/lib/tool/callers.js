// If the chat model gets images, tell it to look itself. If not, redirect its failed read_image call to our tool.

import { getsImages } from '../consent/recipients.js'
import { earlierCalls, imagesIn } from '../host/conversation.js'
import { modelInfo, takesImages } from '../host/models.js'

/** @param {Context} ctx @param {Execution} exec */
async function callerSees(ctx, exec) {
  const caller = exec.agent?.session.requestHeader()?.config
  if (!caller || !(await getsImages(ctx, caller))) return false
  return modelInfo(ctx, caller).then(takesImages, () => false) // read_image refuses a model that declares nothing
}

/**
 * How a chat model that gets images can see all of these pictures without us. Undefined if it cannot.
 * @param {Context} ctx
 * @param {Execution} exec
 * @param {Picture[]} pictures
 * @returns {Promise<Evidence['steppedAside']>}
 */
export async function callersOwnWay(ctx, exec, pictures) {
  const session = exec.agent?.session
  // A call from inside a program may leave no record, so a second one could not be told from the first.
  if (!session || exec.parent || !(await callerSees(ctx, exec))) return undefined
  // Only once for an image, so that a caller whose own look failed can still use the vision model.
  if (earlierCalls(session, pictures).some((call) => call.steppedAside || call.model)) return undefined
  const inView = session.deriveMessages().flatMap((message) => imagesIn(message.content))
  const unseen = pictures.filter(({ id }) => !inView.some((ref) => ref.attachmentId === id))
  const paths = ctx.tools.get('read_image', exec.agent) ? unseen.flatMap(({ path }) => path ?? []) : []
  return paths.length === unseen.length ? { paths } : undefined
}

/** @param {Context} ctx */
export function redirectReadImage(ctx) {
  ctx.on('tools/post-execute', async (exec, result, next) => {
    const decision = await next()
    if (exec.name !== 'read_image' || !result.isError || decision.kind !== 'accept') return decision
    // In code mode, a later DSH lists only run_code, and not the tools that a program can call.
    const isOffered = ['deepseek_vision', 'run_code'].some((name) => ctx.tools.get(name, exec.agent))
    if (!isOffered || (await callerSees(ctx, exec))) return decision
    const path = JSON.stringify(exec.arguments?.file_path ?? '')
    const text = `\nThere is no need to switch models: call deepseek_vision with image_path=${path}.`
    // Unlike new content, a block also changes the error that a program's call gets.
    return { ...decision, kind: 'block', feedback: [...(decision.content ?? result.content), { type: 'text', text }] }
  })
}
