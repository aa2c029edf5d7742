// Words a call's evidence for the chat model.

import { adviceFor } from '../model/advice.js'
import { numbered } from '../model/prompt.js'
import { PARAMETERS } from './arguments.js'
import { coloursText, comparisonText } from './differences.js'

/** @param {Size} size */
const sized = ({ width, height }) => `${width}x${height}`
/** @param {number[]} numbers */
const list = (numbers) => `[${numbers.join(', ')}]`

const DOWNLOAD_FIRST = 'Download the file first and give its path.'
const SVG_PARTS = {
  html: 'HTML, such as the labels of a Mermaid chart',
  colours: 'colours given by var() or oklch(), which come out black',
  images: 'linked images, and WebP ones',
}
/** @type {Record<string, string>} */
const COLOUR_NAMES = { '#ffffff': 'white', '#000000': 'black' }
/** @type {Record<string, string>} */
const ARGUMENT_RULES = {
  image_path: 'image_path and each of compare_with must name an image, such as "latest".',
  model: 'model must be a string.',
  question: 'question must be a string or a list of strings.',
  region: 'region must be [x, y, width, height] in pixels, not in fractions, and at least 1 wide and high.',
}

/** @type {{[Code in Note['code']]: (note: Note & {code: Code}) => string}} */
const NOTES = {
  TEXT: ({ text }) => text,
  MAY_BE_CUT_OFF: () => 'The answer came with no sign that it was finished, so it may be cut off.',
  NO_ORIGINAL: ({ label, from, to }) =>
    from
      ? `DSH scaled ${label} from ${sized(from)} to ${sized(to)}, and no original is kept. The user's file has more detail.`
      : `No original of ${label} is kept. This is DSH's copy (${sized(to)}), which may be scaled or recompressed.`,
  FIRST_FRAME: ({ label, count }) => `${label} has ${count ?? 'several'} frames. Only the first was used.`,
  FIRST_PAGE: ({ label, count }) => `${label} has ${count} pages. Only the first was used.`,
  NOT_DRAWN: ({ label, parts }) =>
    `${label} has parts that could not be drawn: ${parts.map((part) => SVG_PARTS[part]).join('; ')}. A browser's screenshot would show them.`,
  FLATTENED: ({ label, colour }) =>
    `What is transparent in ${label} was made ${COLOUR_NAMES[colour] ?? 'grey'} (${colour}).`,
  SCALED: ({ label, zoomed, from, to, named }) =>
    `${zoomed ? 'The region of ' : ''}${label} (${sized(from)}) was scaled to ${sized(to)}. To read small detail, ` +
    `zoom: give it as image_path with region=[x, y, w, h], in pixels of ${sized(named)}.`,
  ENLARGED: ({ label, from, to }) => `The region of ${label} (${sized(from)}) was enlarged to ${sized(to)}.`,
  TILED: ({ label, count, vertical }) =>
    `${label} was cut into ${count} overlapping tiles, ${vertical ? 'top to bottom' : 'left to right'}.`,
  PADDED: ({ label, side }) => `${label} was padded to at least ${side} px a side.`,
  CLIPPED: ({ label, size, box }) =>
    `The region runs over the edge of ${label} (${sized(size)}), and was clipped to ${list(box)}.`,
  SAME_PART: ({ label, size, box }) => `In ${label} (${sized(size)}) the same part is ${list(box)}.`,
  SAME_POSITION: ({ label, size, box }) =>
    `${label} (${sized(size)}) could not be aligned with the first image. It was cut at the same position, ${list(box)}.`,
  MEASURED_AS_PASTED: ({ label, pasted, named, shifts }) =>
    `${label} was measured as it was pasted, at ${sized(pasted)}, and is reported in its pointer's ${sized(named)} pixels.` +
    shifts.map(({ number, by }) => ` At the pasted size, line ${number} is shift=${list(by)}.`).join(''),
  CLOSE_UPS: ({ count, total }) =>
    `The vision model was shown ${count < total ? `the first ${count} differences` : 'each difference'}, as a pair of close-ups.`,
}

/**
 * @typedef {KnownImages & Record<'label' | 'detail' | 'name', string> & {names: string[], size: Size, box: Box} &
 *   Record<'limit' | 'status' | 'questions' | 'characters', number>} FailureFields
 * @typedef {{[Code in keyof ToolFailures]: ToolFailures[Code] extends {cause: infer Cause} ? Cause : Code}} Causes
 */

/** @type {Record<Causes[keyof Causes] | 'HEIC', (values: FailureFields) => string>} by cause, or else by code */
const FAILURES = {
  UNKNOWN_ARGUMENT: ({ names }) =>
    `There is no argument ${names.join(' or ')}, so nothing was done. The arguments are ` +
    `${Object.keys(PARAMETERS.properties).join(', ')}. To crop or zoom, use region=[x, y, width, height].`,
  WRONG_TYPE: ({ name }) => ARGUMENT_RULES[name] ?? `${name} must be true or false.`,
  TOO_MANY_QUESTIONS: ({ questions, characters }) =>
    `One call takes at most ${questions} questions and ${characters.toLocaleString('en')} characters. Split them up.`,
  AS_FILE_LOOKS: () => 'as_file only copies the whole image. Call again without region, measure and question.',
  MEASURE_TAKES_TWO: () => 'measure takes one image, or two. Give one in compare_with for each call.',
  NOT_ATTACHED: ({ label }) => `as_file is for this conversation's images, and ${label} is not one. Use the shell.`,
  REGION_OUTSIDE: ({ box, label, size }) =>
    `The region ${list(box)} lies outside ${label} (${sized(size)}). Give [x, y, width, height] from the top left.`,
  NO_IMAGE: () => 'This conversation holds no image. Give a path or a URL.',
  UNKNOWN_ID: (values) => `No image in this conversation has the id ${values.label}. ${listing(values)}`,
  AMBIGUOUS_ID: (values) => `${values.label} is the start of several ids. ${listing(values)}`,
  FILE({ label, detail, ...images }) {
    const hasEscape = /\p{Cc}/u.test(label) // in JSON, the \n of C:\new is a line break
    return `Cannot read ${label}: ${detail}. ${hasEscape ? 'Write it with forward slashes.' : 'Check the path.'} ${listing(images)}`
  },
  PRIVATE_TEMP: ({ label }) =>
    `Cannot read ${label}. The shell's sandbox gives each command a private temp folder, which is gone when the ` +
    'command ends. Save the file in the workspace, and give that path.',
  STORED_COPY: ({ label }) => `DSH's stored copy of ${label} is gone or damaged. Ask the user to paste it again.`,
  DATA_URL: () => 'The data URL is malformed. Write it as data:image/png;base64,...',
  REMOTE_WORKSPACE: () => "This workspace cannot reach DSH's files. Ask the user to add the image to it.",
  NOT_AN_IMAGE: ({ label }) => `${label} is not a PNG, JPEG, WebP, GIF, TIFF, AVIF or SVG image. Convert it first.`,
  HEIC: ({ label }) =>
    `${label} is a HEIC photo, which DSH cannot decode. Convert it, on a Mac with \`sips -s format jpeg IN --out OUT\`.`,
  BAD_IMAGE: ({ label, detail }) => `${label} could not be read (${detail}). It may be damaged: save it again.`,
  BYTES: ({ label, limit }) => `${label} is over the limit of ${limit / 1e6} MB. Give the path of a smaller copy.`,
  PIXELS: ({ label, limit }) => `${label} has more than ${limit / 1e6} million pixels. Crop it first.`,
  BUDGET: ({ label, limit }) => `${label} does not fit in DSH's ${limit} bytes. Send fewer images, or a region.`,
  TOO_MANY_IMAGES: ({ limit }) => `One call takes at most ${limit} images. Split it into several.`,
  STATUS: ({ detail }) => `The server answered ${detail}. Check the URL.`,
  NETWORK: ({ detail }) => `The URL could not be fetched (${detail}). Check it. ${DOWNLOAD_FIRST}`,
  TIMEOUT: ({ detail }) => `The URL gave no complete answer in ${detail} s. ${DOWNLOAD_FIRST}`,
  REDIRECTS: ({ detail }) => `The URL redirects more than ${detail} times. Give the final address.`,
  NOT_HTTP: () => 'The URL leads to one that is not http(s).',
  PROXY: ({ detail }) => `Node ${detail} would bypass the proxy. ${DOWNLOAD_FIRST}`,
  DOWNLOAD_DENIED: ({ status }) => `The server answered ${status}: it wants a login. ${DOWNLOAD_FIRST}`,
  NOT_STORED: ({ detail }) => `The image could not be stored (${detail}). Ask the user to check the disk.`,
  INTERNAL: ({ detail }) => `The tool failed unexpectedly (${detail}). Tell the user.`,
}

/** @param {Context} ctx @param {Evidence} evidence */
export function worded(ctx, evidence) {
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

/** @param {{notes: string[], answer: string}} worded */
export function resultText({ notes, answer }) {
  return [...notes.map((note) => `[${note}]`), answer].join('\n')
}

/** @param {Evidence} evidence @returns {string} what the vision model is told of a measurement, if there is one */
export function measurementPrompt(evidence) {
  const text = measurementText(evidence)
  const legend = (evidence.comparison?.differences ?? []).flatMap(({ shownAs: number }, index) =>
    number
      ? `Difference ${index + 1}: Image ${number} is from the first picture, Image ${number + 1} from the second.`
      : [],
  )
  if (legend.length > 0) legend.unshift('The images are close-ups, in pairs. Say in words what changed in each pair.')
  return text && ['Arithmetic on the pixels found this:', text, ...legend].join('\n')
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

/** @param {FailureData} failure one that tool/ or images/ raised */
function failureText({ code, values }) {
  const key = /** @type {keyof typeof FAILURES} */ (('cause' in values && values.cause) || code)
  return FAILURES[key](/** @type {FailureFields} */ (values))
}

/** @param {KnownImages} images */
function listing({ known, total }) {
  if (total === 0) return 'The conversation holds no image.'
  const heading = `Images that can be named, the latest last${total > known.length ? ` (${known.length} of ${total})` : ''}:`
  return [heading, ...known.map((image) => `attachment=${image.id} (${sized(image)})`)].join('\n')
}
