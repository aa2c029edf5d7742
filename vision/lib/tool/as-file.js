// Gives the agent a pasted image as a file. It copies that with its own shell, so DSH's sandbox decides where it may go.

import { chmodSync } from 'node:fs'
import { inHome } from '../host/choices.js'
import { Failure } from '../host/failure.js'
import { replaceFile } from '../host/files.js'
import { bestCopy, withPixels } from '../images/decode.js'
import { encode } from '../images/encode.js'
import { sizeText } from '../images/geometry.js'

/** @param {Context} ctx @param {Picture} picture @param {AbortSignal} signal @returns {Promise<string>} where it is */
export async function asFile(ctx, picture, signal) {
  if (!picture.ref) {
    const advice = 'Use it as it is, or download it with the shell.'
    throw new Failure(
      'BAD_ARGUMENTS',
      `as_file is for this conversation's images, and ${picture.label} is not one. ${advice}`,
    )
  }
  const source = await bestCopy(ctx, picture)
  // It may be about to be published, so a photo's position must not come along.
  const { data, mediaType } = source.hasMetadata
    ? await withPixels(ctx, [source], signal, () => encode(source.open(), source, Infinity))
    : { data: source.bytes, mediaType: `image/${source.format}` }

  const digits = picture.id.replace('sha256:', '').slice(0, 16)
  const file = inHome(ctx, 'dsh-patcher', 'files', `${digits}.${mediaType.replace('image/', '')}`)
  const files = ctx.get('fs')
  const path = files?.processPathFromHostPath ? files.processPathFromHostPath(file) : file
  if (!path)
    throw new Failure('UNREADABLE', "This workspace cannot reach DSH's files. Ask the user to add the image to it.")
  try {
    replaceFile(file, data)
    chmodSync(file, 0o644) // a copy inherits it, and must be servable; the folder is private
  } catch (error) {
    throw new Failure('NOT_STORED', `${file} could not be written (${error}). Ask the user to check the disk.`)
  }
  const lost = source.hasMetadata ? source.notes.map((note) => `[${note}]\n`).join('') : ''
  return `${lost}${picture.label} (${sizeText(source)}) is now a file. Copy it with the shell to where you need it:\n${path}`
}
