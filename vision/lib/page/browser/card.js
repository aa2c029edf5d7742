// The card of one call: a line when closed, and the images, the questions and the answer when open.

import { readCall } from './call.js'
import { h, primitives, React, t } from './host.js'
import { Images, regionText } from './images.js'
import { Measurement } from './measurement.js'
import { exactText, icon, label, Problem } from './parts.js'
import { useServer } from './rpc.js'
import { asText } from './words.js'

/** @param {{block: CallBlock, sessionId: string, startsOpen?: boolean}} props */
export function Card({ block, sessionId, startsOpen }) {
  const { state, args, names, evidence: stored } = readCall(block)
  // Of a call that has not ended, DSH gives only the arguments. The server knows which images and model they stand for.
  const enabled = state === 'looking' || state === 'interrupted'
  const call = { sessionId, callId: block.callId, args }
  const unfinished = useServer('unfinished', call, { enabled, poll: state === 'looking' })
  const evidence = (enabled && unfinished.value?.evidence) || stored
  const { images, comparison, model } = evidence
  const heading = [evidence.questions.join(' ') || t(evidence.task), model, state === 'answered' ? '' : t(state)]
  return h(
    Frame,
    { heading, failed: state === 'failed', startsOpen },
    !comparison && h(Images, { key: state, images, sessionId }), // a comparison shows them itself
    h(
      'div',
      { className: 'dpv-sections' },
      images.length < names.length && section('askedAbout', exactText(names.join('\n'))),
      evidence.task === 'measure' && h(Measurement, { key: state, evidence, sessionId }),
      ...answerSections(evidence),
      state === 'failed' && section('failed', failureOf(evidence)),
      state === 'stopped' && section('stopped', exactText(t('stoppedHint'))),
      state === 'interrupted' && section('interrupted', exactText(t('interruptedHint'))),
      section('files', copyable(images.flatMap(({ file }) => file ?? []).join('\n'))),
      section('notes', exactText(evidence.notes.map((note) => t(note.code, asText(note))).join('\n'))),
      label(costOf(evidence)),
    ),
  )
}

/**
 * In describe mode there is no call: a stored description stands in for the image.
 * @param {{look: DescribedImage, sessionId: string}} props
 */
export function DescriptionCard({ look: { image, description }, sessionId }) {
  const images = [{ id: image.attachmentId, label: image.name ?? '', attached: true }]
  const text = description ? copyable(description.text) : exactText(t('notDescribed'))
  return h(
    Frame,
    { heading: [t('describeMode')], startsOpen: true },
    h(Images, { images, sessionId }),
    h(
      'div',
      { className: 'dpv-sections' },
      section('description', text),
      (description?.cutOff || description?.mayBeCutOff) && label(t('MAY_BE_CUT_OFF')),
    ),
  )
}

/** @param {{heading: string[], failed?: boolean, startsOpen?: boolean, children?: ReactNode}} props */
function Frame({ heading, failed, startsOpen = false, children }) {
  const [open, setOpen] = React.useState(startsOpen)
  const parts = heading.filter(Boolean).map((text) => h('span', { className: 'dpv-line', title: text }, text))
  const collapsedContent = h('span', { className: 'dpv-heading', 'data-failed': failed }, ...parts)
  const row = { icon: icon('eye'), title: t('vision'), collapsedContent, open, onToggle: () => setOpen(!open) }
  return h(
    primitives.DisclosureRow,
    { ...row, className: 'dpv-card', expandable: true, expandOnRowClick: true, keepContentWhenOpen: true },
    h('div', { className: 'dpv-body' }, children),
  )
}

/**
 * Each answer stands under its own question, unless their counts differ: pairing them would then be a guess.
 * @param {Evidence} evidence
 */
function answerSections({ questions, answer, reading, failure }) {
  const answers = reading?.answers ?? [failure?.code === 'TRUNCATED' ? failure.values.partial : answer]
  const asked = questions.map((question, index) => section('question', exactText(question), questions.length, index))
  const given = answers.map((text, index) => section('answer', copyable(text), answers.length, index))
  const isPaired = asked.length === given.length
  const exchange = isPaired ? asked.flatMap((question, index) => [question, given[index]]) : [...asked, ...given]
  if (!reading) return exchange
  return [
    section('summary', copyable(reading.summary)),
    ...exchange,
    section('textFound', copyable(reading.text)),
    section('uncertainties', exactText(reading.uncertainties.join('\n'))),
  ]
}

/**
 * Earlier releases, and DSH when it refuses a call itself, leave English text in place of data.
 * @param {Evidence} evidence
 */
function failureOf({ failure, legacy, images }) {
  if (failure?.code === 'BAD_ARGUMENTS' && failure.values.cause === 'REGION_OUTSIDE') {
    const { label, size, box } = failure.values
    const image = images.find((each) => each.label === label && each.width === size.width)
    const values = { ...failure.values, detail: regionText({ ...size, ...image }, box) }
    return h(Problem, { failure: { ...failure, values } })
  }
  if (failure) return h(Problem, { failure })
  const { code, text, said } = legacy?.failure ?? {}
  return code ? h(Problem, { failure: { code, values: { detail: text, said } } }) : exactText(text)
}

/** @param {Evidence} evidence */
function costOf({ durationMs, usage, model }) {
  const parts = []
  if (durationMs !== undefined) parts.push(t('seconds', { seconds: Math.max(durationMs / 1000, 0.1).toFixed(1) }))
  if (usage)
    parts.push(t('tokens', { in: usage.inputTokens.toLocaleString(), out: usage.outputTokens.toLocaleString() }))
  if (durationMs !== undefined && !model) parts.push(t('noModel'))
  return parts.join(' · ')
}

/**
 * A titled block, or nothing if it has no content. One of several is numbered.
 * @param {Word} word
 * @param {ReactNode} content
 */
function section(word, content, count = 1, index = 0) {
  const title = count > 1 ? `${t(word)} ${index + 1}` : t(word)
  return content && h('section', { 'aria-label': title }, label(title), content)
}

/** @param {string} text */
function copyable(text) {
  return text && h('div', { className: 'dpv-copyable' }, exactText(text), h(CopyButton, { text }))
}

/** @param {{text: string}} props */
function CopyButton({ text }) {
  const [copied, setCopied] = React.useState(false)
  const title = t(copied ? 'copied' : 'copy')
  const events = { onClick: () => primitives.writeClipboard(text).then(setCopied), onBlur: () => setCopied(false) }
  return h('button', { type: 'button', title, 'aria-label': title, ...events }, icon(copied ? 'check' : 'copy'))
}
