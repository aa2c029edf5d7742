// Words a call's evidence for the chat model.

import { adviceFor } from '../model/advice.js'
import { numbered } from '../model/prompt.js'
import { coloursText, comparisonText, list, sizeText } from './differences.js'
import { failureText } from './failure-text.js'

const SVG_PARTS = {
  html: 'HTML, such as the labels of a Mermaid chart',
  colours: 'colours given by var() or oklch(), which come out black',
  images: 'linked images, and WebP ones',
}
/** @type {Record<string, string>} */
const COLOUR_NAMES = { '#ffffff': 'white', '#000000': 'black' }

/** @type {{[Code in Note['code']]: (note: Note & {code: Code}) => string}} */
const NOTES = {
  TEXT: ({ text }) => text,
  MAY_BE_CUT_OFF: () => 'The answer came with no sign that it was finished, so it may be cut off.',
  NO_ORIGINAL: ({ label, from, to }) =>
    from
      ? `DSH scaled ${label} from ${sizeText(from)} to ${sizeText(to)}, and no original is kept. The user's file has more detail.`
      : `No original of ${label} is kept. This is DSH's copy (${sizeText(to)}), which may be scaled or recompressed.`,
  FIRST_FRAME: ({ label, count }) => `${label} has ${count ?? 'several'} frames. Only the first was used.`,
  FIRST_PAGE: ({ label, count }) => `${label} has ${count} pages. Only the first was used.`,
  NOT_DRAWN: ({ label, parts }) =>
    `${label} has parts that could not be drawn: ${parts.map((part) => SVG_PARTS[part]).join('; ')}. A browser's screenshot would show them.`,
  FLATTENED: ({ label, colour }) =>
    `What is transparent in ${label} was made ${COLOUR_NAMES[colour] ?? 'grey'} (${colour}).`,
  SCALED: ({ label, zoomed, from, to, nominal }) =>
    `${zoomed ? 'The region of ' : ''}${label} (${sizeText(from)}) was scaled to ${sizeText(to)}. To read small detail, ` +
    `zoom: give it as image_path with region=[x, y, w, h], in pixels of ${sizeText(nominal)}.`,
  ENLARGED: ({ label, from, to }) => `The region of ${label} (${sizeText(from)}) was enlarged to ${sizeText(to)}.`,
  TILED: ({ label, count, vertical }) =>
    `${label} was cut into ${count} overlapping tiles, ${vertical ? 'top to bottom' : 'left to right'}.`,
  PADDED: ({ label, side }) => `${label} was padded to at least ${side} px a side.`,
  CLIPPED: ({ label, size, box }) =>
    `The region runs over the edge of ${label} (${sizeText(size)}), and was clipped to ${list(box)}.`,
  SAME_PART: ({ label, size, box }) => `In ${label} (${sizeText(size)}) the same part is ${list(box)}.`,
  SAME_POSITION: ({ label, size, box }) =>
    `${label} (${sizeText(size)}) could not be aligned with the first image. It was cut at the same position, ${list(box)}.`,
  MEASURED_AS_PASTED: ({ label, pasted, nominal, shifts }) =>
    `${label} was measured as it was pasted, at ${sizeText(pasted)}, and is reported in its pointer's ${sizeText(nominal)} pixels.` +
    shifts.map(({ number, by }) => ` At the pasted size, line ${number} is shift=${list(by)}.`).join(''),
  SHRUNK: ({ factor }) =>
    `Each image was shrunk to 1/${factor} of its size to be measured, so lengths can be off by ${factor} px, and fine detail can be missed. To avoid that, crop the files.`,
  SENT_SMALLER: () =>
    'The provider refused the first request, so each image was sent again whole and smaller. Small detail may be lost.',
  CLOSE_UPS: ({ count, total }) =>
    `The vision model was shown ${count < total ? `the first ${count} differences` : 'each difference'}, as a pair of close-ups.`,
}

/**
 * The notes and the answer that the chat model gets. For a failed call, the answer holds the whole error.
 * @param {Context} ctx
 * @param {Evidence} evidence
 */
export function evidenceInWords(ctx, evidence) {
  const { failure, reading, answer, steppedAside, images } = evidence
  const notes = evidence.notes.map((note) => /** @type {(note: Note) => string} */ (NOTES[note.code])(note))
  const measurement = measurementText(evidence)
  if (failure) {
    const text = `${adviceFor(ctx, failure) ?? failureText(failure)}\n(code: ${failure.code})`
    if (!measurement) return { notes: [], answer: text }
    const stands = resultText({ notes, answer: measurement })
    return { notes: [], answer: `The question was not answered, but the measurement stands:\n${stands}\n\n${text}` }
  }
  if (steppedAside) {
    const { paths } = steppedAside
    const way = paths.length > 0 ? `call read_image on ${paths.join(' and ')}` : 'it is already in this conversation'
    const retry = 'If that fails, call deepseek_vision again with the same arguments, and the vision model will answer.'
    return { notes, answer: `Your model takes images, so look yourself: ${way}. ${retry}` }
  }
  if (evidence.task === 'asFile') {
    const lines = images.map(
      ({ label, file }) => `${label} is now a file. Copy it with the shell to where you need it:\n${file}`,
    )
    return { notes, answer: lines.join('\n') }
  }
  const reply = reading ? readingText(reading) : answer
  return { notes, answer: [measurement, reply].filter(Boolean).join('\n\nThe vision model says:\n') }
}

/** @param {{notes: string[], answer: string}} words */
export function resultText({ notes, answer }) {
  return [...notes.map((note) => `[${note}]`), answer].join('\n')
}

/** @param {Evidence} evidence */
export function measurementPrompt(evidence) {
  const text = measurementText(evidence)
  if (!text) return ''
  const legend = []
  for (const [index, { shownAs }] of (evidence.comparison?.differences ?? []).entries()) {
    if (!shownAs) continue
    legend.push(
      `Difference ${index + 1}: Image ${shownAs} is from the first picture, Image ${shownAs + 1} from the second.`,
    )
  }
  if (legend.length > 0) legend.unshift('The images are close-ups, in pairs. Say in words what changed in each pair.')
  return ['Arithmetic on the pixels found this:', text, ...legend].join('\n')
}

/** @param {Reading} reading */
function readingText({ summary, answers, text, uncertainties }) {
  // Indented, so that a list inside one answer is not taken for the next answers.
  const indented = numbered(answers.map((answer) => answer.replaceAll('\n', '\n   ')))
  const sections = {
    Summary: summary,
    Answers: indented,
    'Text in the image': text,
    Uncertainties: uncertainties.join('\n'),
  }
  return Object.entries(sections)
    .map(([title, body]) => `${title}:\n${body || '(none)'}`)
    .join('\n\n')
}

/** @param {Evidence} evidence */
function measurementText({ comparison, colours, images }) {
  const { region, width = 0, height = 0 } = images[0] ?? {}
  if (comparison) return comparisonText(comparison, region)
  return colours ? coloursText(colours, { width, height }, region) : ''
}
