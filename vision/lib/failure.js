/** A failure whose message tells the calling model what to do. Only its code goes into the trace. */
export class Failure extends Error {
  /** @param {string} code @param {string} message @param {string} partial what the model said before it was cut off */
  constructor(code, message, partial = '') {
    super(message)
    this.code = code
    this.partial = partial
  }
}
