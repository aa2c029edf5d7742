// Gives the agent a pasted image as a file. It copies that with its own shell, so DSH's sandbox decides where it may go.

import { chmodSync } from 'node:fs'
import { inHome } from '../host/choices.js'
import { Failure, messageOf } from '../host/failure.js'
import { replaceFile } from '../host/files.js'
import { withoutMetadata } from '../images/metadata.js'

/** @param {Job} job @param {Source} source @param {Picture} picture */
export async function asFile({ ctx, evidence }, source, { id, label, ref }) {
  if (!ref) throw new Failure('BAD_ARGUMENTS', { cause: 'NOT_ATTACHED', label })
  const file = inHome(ctx, 'dsh-patcher', 'files', `${id.replace('sha256:', '').slice(0, 16)}.${source.format}`)
  const files = ctx.get('fs')
  const path = files?.processPathFromHostPath ? files.processPathFromHostPath(file) : file
  if (!path) throw new Failure('UNREADABLE', { cause: 'REMOTE_WORKSPACE', label })
  const data = await withoutMetadata(ctx, source.bytes) // it may be about to be published
  try {
    replaceFile(file, data)
    chmodSync(file, 0o644) // a copy inherits the mode, and must be servable; the folder is private
  } catch (error) {
    throw new Failure('NOT_STORED', { detail: messageOf(error) })
  }
  // DSH does not record that it recompressed an image, but it never does so as a PNG.
  const mayHaveLost = source.format !== 'png' || source.notes.some(({ code }) => code === 'NO_ORIGINAL')
  if (!source.isOriginal && mayHaveLost)
    evidence.notes.push({ code: 'NO_ORIGINAL', label, from: ref.originalDimensions, to: source.nominal })
  return path
}
