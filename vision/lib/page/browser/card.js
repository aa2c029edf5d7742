// The card of one look: a line when closed, and the images, the question and the answer when open.

import { h, primitives, React, t } from './host.js'
import { Images } from './images.js'
import { icon, Markdown, Problem } from './parts.js'
import { descriptionIn, numbered, readCall } from './read.js'
import { hasWords } from './words.js'

/** @param {{block: CallBlock, sessionId: string, startsOpen?: boolean}} props */
export function Card({ block, sessionId, startsOpen }) {
  const call = readCall(block)
  const { evidence, state, question } = call
  const gist = question || t(call.task)
  const status = state === 'answered' ? evidence?.model : t(state)
  return h(
    Frame,
    { gist, status, failed: state === 'failed', startsOpen },
    evidence && h(Images, { evidence, sessionId }),
    h(
      'div',
      { className: 'dpv-sections' },
      section('question', plain(question)),
      state === 'answered' && answerOf(call),
      state === 'failed' && failureOf(call),
      state === 'stopped' && section('stopped', plain(t('stoppedHint'))),
      evidence && h('div', { className: 'dpv-label dpv-cost' }, costOf(evidence)),
    ),
  )
}

/** In describe mode there is no call: the stored text stands in for the image. @param {{look: Description, sessionId: string}} props */
export function DescriptionCard({ look: { image, description }, sessionId }) {
  const images = [{ id: image.attachmentId, label: image.name ?? '', attached: true }]
  const text = description ? markdown(descriptionIn(description)) : plain(t('notDescribedHint'))
  return h(
    Frame,
    { gist: t('describeMode'), status: description ? '' : t('notDescribed'), startsOpen: true },
    h(Images, { evidence: { images }, sessionId }),
    h('div', { className: 'dpv-sections' }, section('description', text)),
  )
}

/** @param {{gist: string, status?: string, failed?: boolean, startsOpen?: boolean, children?: unknown}} props */
function Frame({ gist, status, failed, startsOpen = false, children }) {
  const [open, setOpen] = React.useState(startsOpen)
  const collapsedContent = h(
    React.Fragment,
    null,
    h('span', { className: 'dpv-dot' }),
    h('span', { className: 'dpv-gist dpv-line' }, gist),
    status && h('span', { className: 'dpv-dot' }),
    h('span', { className: `dpv-status dpv-line ${failed ? 'dpv-error' : ''}`, title: status }, status),
  )
  const row = { icon: icon('eye'), title: t('vision'), collapsedContent, open, onToggle: () => setOpen(!open) }
  return h(
    primitives.DisclosureRow,
    { ...row, className: 'dpv-card', expandable: true, expandOnRowClick: true, keepContentWhenOpen: true },
    h('div', { className: 'dpv-body' }, children),
  )
}

/** Before 0.2.1, a call from inside a program leaves only its text. @param {CardCall} call */
function answerOf({ evidence, text }) {
  if (!evidence) return section('answer', markdown(text))
  const { answer, notes } = evidence
  const reading = evidence.measured ? undefined : evidence.reading // a reading leaves out what was measured
  return h(
    React.Fragment,
    null,
    reading && section('summary', markdown(reading.summary)),
    section('answer', markdown(reading ? numbered(reading.answers) : answer)),
    reading && section('text', plain(reading.text || t('none'))),
    reading && section('uncertainties', plain(reading.uncertainties.join('\n') || t('none'))),
    section('notes', plain(notes.join('\n'))),
  )
}

/** The stored text speaks to the model, in English. Its code gives the words for the person. @param {CardCall} call */
function failureOf({ code, said, text }) {
  if (!hasWords(code)) return h(React.Fragment, null, section('failed', plain(text)), section('said', plain(said)))
  return h(
    React.Fragment,
    null,
    section('failed', h(Problem, { code })),
    section('said', plain(said)),
    h('details', null, h('summary', { className: 'dpv-label' }, t('toldModel')), plain(text)),
  )
}

/** @param {Evidence} evidence */
function costOf({ durationMs, usage, measured, model }) {
  const parts = []
  if (durationMs !== undefined) parts.push(t('seconds', { seconds: Math.max(durationMs / 1000, 0.1).toFixed(1) }))
  if (usage)
    parts.push(t('tokens', { input: usage.inputTokens.toLocaleString(), output: usage.outputTokens.toLocaleString() }))
  if (measured && !model) parts.push(t('noModel'))
  return parts.join(' · ')
}

/** Nothing, if there is no content. @param {Word} title @param {unknown} content */
function section(title, content) {
  return content && h('section', { 'aria-label': t(title) }, h('div', { className: 'dpv-label' }, t(title)), content)
}

/** @param {string | undefined} text */
function plain(text) {
  return text && h('div', { className: 'dpv-text' }, text)
}

/** @param {string} text */
function markdown(text) {
  return text && h(Markdown, { text })
}
