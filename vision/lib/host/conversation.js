// Reads a conversation's own log, which outlasts compaction and restarts and is copied into forks.

import { storedCall } from './formats.js'

/** @param {Block[] | undefined} blocks @returns {ImageRef[]} */
export function imagesIn(blocks) {
  if (!Array.isArray(blocks)) return []
  return blocks.flatMap((block) =>
    block?.type === 'image' && block.attachment ? [block.attachment] : imagesIn(block?.content),
  )
}

/** @param {ImageRef} ref @returns {Picture} */
export function attached(ref) {
  return { id: ref.attachmentId, label: ref.name ?? ref.attachmentId.slice(0, 15), ref }
}

/** @param {Session} session */
export function logOf(session) {
  return (
    session.snapshotEvents?.() ?? session.events ?? session.deriveMessages().map((data) => ({ type: 'message', data }))
  )
}

/**
 * Each image once, the latest last. A subagent also reaches the images of the conversation that started it.
 * @param {Context} ctx
 * @param {Session | undefined} session
 * @returns {ImageRef[]}
 */
export function conversationImages(ctx, session) {
  if (!session) return []
  // A fork names a parent too, but must not see what was pasted there afterwards.
  const parent =
    session.header.origin === 'subagent' ? ctx.get('sessions')?.get(session.header.parentSession) : undefined
  const own = logOf(session).flatMap(({ data }) => imagesIn(data?.message?.content ?? data?.content))
  const byId = new Map()
  for (const ref of [...conversationImages(ctx, parent), ...own]) {
    byId.delete(ref.attachmentId)
    byId.set(ref.attachmentId, ref)
  }
  return [...byId.values()]
}

/** @param {Session | undefined} session @param {{id: string}[]} images */
export function earlierCalls(session, images) {
  const calls = (session ? logOf(session) : []).flatMap(({ data }) => storedCall({ meta: data?.meta }) ?? [])
  return calls.filter((call) => call.images.some((image) => images.some(({ id }) => id === image.id)))
}
