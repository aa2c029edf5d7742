// Words a call's evidence for the chat model.

import * as advice from '../model/advice.js' // TEMPORARY
import { numbered } from '../model/prompt.js'
import { PARAMETERS } from './arguments.js'
import { coloursText, comparisonText } from './differences.js'

/** @param {Size} size */
const sized = ({ width, height }) => `${width}x${height}`
/** @param {number[]} numbers */
const list = (numbers) => `[${numbers.join(', ')}]`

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

/** @param {Context} ctx @param {Evidence} evidence */
export function worded(ctx, evidence) {
  const { failure, reading, answer, steppedAside, images } = evidence
  const notes = evidence.notes.map((note) => /** @type {(note: Note) => string} */ (NOTES[note.code])(note))
  const measurement = measurementText(evidence)
  if (failure) {
    if (typeof failure.values === 'string') return { notes: [], answer: `${failure.values}\n(code: ${failure.code})` } // TEMPORARY
    const text = `${advice.adviceFor?.(ctx, failure) ?? failureText(failure)}\n(code: ${failure.code})`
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
  const list = numbered(answers.map((answer) => answer.replaceAll('\n', '\n   ')))
  const sections = {
    Summary: summary,
    Answers: list,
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
  switch (code) {
    case 'BAD_ARGUMENTS':
      return badArguments(values)
    case 'NO_IMAGE':
      return 'This conversation holds no image. Give a path or a URL.'
    case 'UNKNOWN_ID':
      return `No image in this conversation has the id ${values.label}. ${listing(values)}`
    case 'AMBIGUOUS_ID':
      return `${values.label} is the start of several ids. ${listing(values)}`
    case 'UNREADABLE':
      return unreadable(values)
    case 'NOT_AN_IMAGE':
      return values.cause
        ? `${values.label} is a HEIC photo, which DSH cannot decode. Convert it to JPEG, on a Mac with \`sips -s format jpeg IN --out OUT\`.`
        : `${values.label} is not a PNG, JPEG, WebP, GIF, TIFF, AVIF or SVG image, so it was not sent. Convert it first.`
    case 'BAD_IMAGE':
      return `${values.label} could not be read (${values.detail}). It may be damaged: save it again.`
    case 'TOO_LARGE':
      return {
        BYTES: `${values.label} is larger than the limit of ${values.limit / 1e6} MB. Make a smaller copy and give its path.`,
        PIXELS: `${values.label} has more than ${values.limit / 1e6} million pixels. Crop it first.`,
        BUDGET: `${values.label} does not fit in the ${Math.floor(values.limit / 1e3)} kB that DSH allows it. Send fewer images, or a region.`,
      }[values.cause]
    case 'TOO_MANY_IMAGES':
      return `One call takes at most ${values.limit} images. Split it into several.`
    case 'DOWNLOAD':
      return {
        STATUS: `The server answered ${values.detail}. Check the URL.`,
        NETWORK: `The URL could not be fetched (${values.detail}). Check it, or download the file and give its path.`,
        TIMEOUT: `The URL gave no complete answer in ${values.detail} s. Download the file and give its path.`,
        REDIRECTS: `The URL redirects more than ${values.detail} times. Give the final address.`,
        NOT_HTTP: 'The URL leads to one that is not http(s).',
        PROXY: `Node ${values.detail} would bypass the proxy. Download the file first and give its path.`,
      }[values.cause]
    case 'DOWNLOAD_DENIED':
      return `The server answered ${values.status}: it wants a login. Download the file first and give its path.`
    case 'NOT_STORED':
      return `The image could not be stored (${values.detail}). Ask the user to check the disk.`
    default:
      return `The tool failed unexpectedly (${'detail' in values ? values.detail : code}). Tell the user.`
  }
}

/** @param {ToolFailures['BAD_ARGUMENTS']} values */
function badArguments(values) {
  switch (values.cause) {
    case 'UNKNOWN_ARGUMENT':
      return (
        `There is no argument ${values.names.join(' or ')}, so nothing was done. The arguments are ` +
        `${Object.keys(PARAMETERS.properties).join(', ')}. To crop or zoom, use region=[x, y, width, height].`
      )
    case 'WRONG_TYPE':
      return ARGUMENT_RULES[values.name] ?? `${values.name} must be true or false.`
    case 'TOO_MANY_QUESTIONS':
      return `One call takes at most ${values.questions} questions and ${values.characters.toLocaleString('en')} characters. Split them over several calls.`
    case 'AS_FILE_LOOKS':
      return 'as_file gives the whole image and does not look at it. Call again without region, measure and question.'
    case 'MEASURE_TAKES_TWO':
      return 'measure takes one image, or two. Give one in compare_with for each call.'
    case 'NOT_ATTACHED':
      return `as_file is for this conversation's images, and ${values.label} is not one. Use it as it is, or download it with the shell.`
    case 'REGION_OUTSIDE':
      return `The region ${list(values.box)} lies outside ${values.label} (${sized(values.size)}). Give [x, y, width, height] in pixels, from the top left corner.`
  }
}

/** @param {ToolFailures['UNREADABLE']} values */
function unreadable(values) {
  switch (values.cause) {
    case 'STORED_COPY':
      return `DSH's stored copy of ${values.label} is gone or damaged. Ask the user to paste it again.`
    case 'DATA_URL':
      return 'The data URL is malformed. Write it as data:image/png;base64,...'
    case 'REMOTE_WORKSPACE':
      return "This workspace cannot reach DSH's files. Ask the user to add the image to it."
    case 'PRIVATE_TEMP':
      return (
        `Cannot read ${values.label}. The shell's sandbox gives each command a private temp folder, which is gone ` +
        'when the command ends. Save the file in the workspace, and give that path.'
      )
    case 'FILE': {
      // In JSON, the \n of C:\new is a line break.
      const advice = /\p{Cc}/u.test(values.label) ? 'Write the path with forward slashes.' : 'Check the path.'
      return `Cannot read ${values.label}: ${values.detail}. ${advice} ${listing(values)}`
    }
  }
}

/** @param {KnownImages} images */
function listing({ known, total }) {
  if (total === 0) return 'The conversation holds no image.'
  const heading = `Images that can be named, the latest last${total > known.length ? ` (${known.length} of ${total})` : ''}:`
  return [heading, ...known.map((image) => `attachment=${image.id} (${sized(image)})`)].join('\n')
}
