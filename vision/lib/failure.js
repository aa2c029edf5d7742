/** A failure whose message tells the calling model what to do. Only its code goes into the trace. */
export class Failure extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message)
    this.code = code
  }
}
