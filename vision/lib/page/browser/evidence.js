// The Evidence view: every look of the conversation, oldest first.

import { Card, DescriptionCard } from './card.js'
import { callLooks, h, React, t } from './host.js'
import { Problem } from './parts.js'

const REFRESH_MS = 1000

/** @param {SessionProps} props */
export function EvidenceView({ sessionId, useSession }) {
  const running = useSession((session) => session.running)
  return h(Looks, { key: sessionId, sessionId, running })
}

/** @param {{sessionId: string, running: boolean}} props */
function Looks({ sessionId, running }) {
  const { looks, problem } = useLooks(sessionId, running)
  const cards = looks?.map((look, index) => {
    if ('image' in look) return h(DescriptionCard, { key: look.image.attachmentId, look, sessionId })
    return h(Card, { key: `${index} ${look.callId}`, block: look, sessionId, startsOpen: true })
  })
  return h(
    'div',
    { className: 'dpv-evidence' },
    problem && h(Problem, { code: problem === 'FAILED' ? 'logUnreadable' : problem }),
    !looks && !problem && h('p', { className: 'dpv-gist' }, t('loading')),
    looks?.length === 0 && h('p', { className: 'dpv-gist' }, t('noLooks')),
    cards,
    looks && h('p', { className: 'dpv-label' }, t('subagents')),
  )
}

/** Asks again for as long as a turn runs, or DSH is away. @param {string} sessionId @param {boolean} running */
function useLooks(sessionId, running) {
  const [looks, setLooks] = React.useState(/** @type {LoggedLook[] | undefined} */ (undefined))
  const [problem, setProblem] = React.useState(/** @type {Word | undefined} */ (undefined))
  React.useEffect(() => {
    let wanted = true
    /** @param {string} [version] */
    async function refresh(version) {
      const { value, problem } = await callLooks('list', { sessionId, version })
      if (!wanted) return
      setProblem(problem)
      if (value?.looks) setLooks(value.looks)
      if (running || problem === 'NO_CONNECTION') setTimeout(() => wanted && refresh(value?.version), REFRESH_MS)
    }
    refresh()
    return () => {
      wanted = false
    }
  }, [sessionId, running])
  return { looks, problem }
}
