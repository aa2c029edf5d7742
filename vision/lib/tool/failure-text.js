// Words the failures of tool/ and images/ for the chat model. model/advice.js words those of a request.

import { PARAMETERS } from './arguments.js'
import { list, sizeText } from './differences.js'

const DOWNLOAD_FIRST = 'Download the file first and give its path.'
/** @type {Record<string, string>} */
const ARGUMENT_RULES = {
  image_path: 'image_path and each of compare_with must name an image, such as "latest".',
  model: 'model must be a string.',
  question: 'question must be a string or a list of strings.',
  region: 'region must be [x, y, width, height] in pixels, not in fractions, and at least 1 wide and high.',
}

/** @param {FailureData} failure */
export function failureText({ code, values }) {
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
      return values.cause === 'HEIC'
        ? `${values.label} is a HEIC photo, which DSH cannot decode. Convert it, on a Mac with \`sips -s format jpeg IN --out OUT\`.`
        : `${values.label} is not a PNG, JPEG, WebP, GIF, TIFF, AVIF or SVG image. Convert it first.`
    case 'BAD_IMAGE':
      return `${values.label} could not be read (${values.detail}). It may be damaged: save it again.`
    case 'TOO_LARGE':
      return tooLarge(values)
    case 'TOO_MANY_IMAGES':
      return `One call takes at most ${values.limit} images. Split it into several.`
    case 'TOO_SLOW':
      return `The measurement did not end in ${values.seconds} s, so nothing was judged. Crop the files and measure a part, or try again when the machine is less busy.`
    case 'DOWNLOAD':
      return downloadFailed(values)
    case 'DOWNLOAD_DENIED':
      return `The server answered ${values.status}: it wants a login. ${DOWNLOAD_FIRST}`
    case 'NOT_STORED':
      return `The image could not be stored (${values.detail}). Ask the user to check the disk.`
    case 'INTERNAL':
      return `The tool failed unexpectedly (${values.detail}). Tell the user.`
  }
}

/** @param {ToolFailures['BAD_ARGUMENTS']} values @returns {string} */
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
      return `One call takes at most ${values.questions} questions and ${values.characters.toLocaleString('en')} characters. Split them up.`
    case 'AS_FILE_LOOKS':
      return 'as_file only copies the whole image. Call again without region, measure and question.'
    case 'MEASURE_TAKES_TWO':
      return 'measure takes one image, or two. Give one in compare_with for each call.'
    case 'NOT_ATTACHED':
      return `as_file is for this conversation's images, and ${values.label} is not one. Use the shell.`
    case 'REGION_OUTSIDE':
      return `The region ${list(values.box)} lies outside ${values.label} (${sizeText(values.size)}). Give [x, y, width, height] from the top left.`
  }
}

/** @param {ToolFailures['UNREADABLE']} values @returns {string} */
function unreadable(values) {
  switch (values.cause) {
    case 'FILE': {
      const hasControlCharacter = /\p{Cc}/u.test(values.label) // in JSON, the \n of C:\new is a line break
      const step = hasControlCharacter ? 'Write it with forward slashes.' : 'Check the path.'
      return `Cannot read ${values.label}: ${values.detail}. ${step} ${listing(values)}`
    }
    case 'PRIVATE_TEMP':
      return (
        `Cannot read ${values.label}. The shell's sandbox gives each command a private temp folder, which is gone ` +
        'when the command ends. Save the file in the workspace, and give that path.'
      )
    case 'STORED_COPY':
      return `DSH's stored copy of ${values.label} is gone or damaged. Ask the user to paste it again.`
    case 'DATA_URL':
      return 'The data URL is malformed. Write it as data:image/png;base64,...'
    case 'REMOTE_WORKSPACE':
      return "This workspace cannot reach DSH's files. Ask the user to add the image to it."
  }
}

/** @param {ToolFailures['TOO_LARGE']} values */
function tooLarge({ cause, label, limit }) {
  return {
    BYTES: `${label} is over the limit of ${limit / 1e6} MB. Give the path of a smaller copy.`,
    PIXELS: `${label} has more than ${limit / 1e6} million pixels. Crop it first.`,
    BUDGET: `${label} does not fit in DSH's ${limit} bytes. Send fewer images, or a region.`,
  }[cause]
}

/** @param {ToolFailures['DOWNLOAD']} values */
function downloadFailed({ cause, detail }) {
  return {
    STATUS: `The server answered ${detail}. Check the URL.`,
    NETWORK: `The URL could not be fetched (${detail}). Check it. ${DOWNLOAD_FIRST}`,
    TIMEOUT: `The URL gave no complete answer in ${detail} s. ${DOWNLOAD_FIRST}`,
    REDIRECTS: `The URL redirects more than ${detail} times. Give the final address.`,
    NOT_HTTP: 'The URL leads to one that is not http(s).',
    PROXY: `Node ${detail} would bypass the proxy. ${DOWNLOAD_FIRST}`,
  }[cause]
}

/** @param {KnownImages} images */
function listing({ known, total }) {
  if (total === 0) return 'The conversation holds no image.'
  const heading = `Images that can be named, the latest last${total > known.length ? ` (${known.length} of ${total})` : ''}:`
  return [heading, ...known.map((image) => `attachment=${image.id} (${sizeText(image)})`)].join('\n')
}
