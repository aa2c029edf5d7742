// The Evidence view: every look of the conversation, oldest first.

import { Card, DescriptionCard } from './card.js'
import { h, t } from './host.js'
import { label, Problem } from './parts.js'
import { useServer } from './rpc.js'

/** @param {SessionProps} props */
export function EvidenceView({ sessionId, useSession }) {
  const running = useSession((session) => session.running)
  return h(Looks, { key: sessionId, sessionId, running })
}

/** @param {{sessionId: string, running: boolean}} props */
function Looks({ sessionId, running }) {
  const { value, failure } = useServer('list', { sessionId }, { poll: running })
  const cards = value?.looks.map((look, index) => {
    if ('image' in look) return h(DescriptionCard, { key: look.image.attachmentId, look, sessionId })
    return h(Card, { key: `${index} ${look.callId}`, block: look, sessionId, startsOpen: true })
  })
  const footer = cards && (cards.length > 0 ? 'subagents' : 'noLooks')
  return h(
    'div',
    { className: 'dpv-evidence' },
    cards,
    failure ? h(Problem, { failure }) : label(t(footer ?? 'loading')),
  )
}
