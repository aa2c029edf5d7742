/**
 * A failure whose message tells the calling model what to do. Only its code goes into the trace.
 * The page has nothing but that message, so its last lines have a fixed form.
 */
export class Failure extends Error {
  /**
   * @param {string} code
   * @param {string} advice
   * @param {{said?: string, partial?: string}} more the provider's own words; the answer before it was cut off
   */
  constructor(code, advice, { said = '', partial = '' } = {}) {
    const lines = [advice]
    if (said) lines.push(`The provider said: ${said.replace(/\s+/g, ' ')}`)
    super([...lines, `(code: ${code})`].join('\n'))
    this.code = code
    this.partial = partial
  }
}
