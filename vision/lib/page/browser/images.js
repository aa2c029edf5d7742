// A look's images as the model saw them, with a measure call's differences outlined.

import { callLooks, h, React, t } from './host.js'
import { action, Dialog } from './parts.js'

/** The share of a thumbnail that a difference's number covers. */
const NEAR = 0.04

/** @param {{evidence: Pick<Evidence, 'images' | 'measured' | 'differences'>, sessionId: string}} props */
export function Images({ evidence: { images, measured, differences = [] }, sessionId }) {
  const figures = images.map((image, index) => {
    const name = t('image', { number: index + 1 })
    const boxes = differences.map(({ box, otherBox }) => (index === 0 ? box : otherBox))
    const outlines = measured && outlinesOf(image, boxes)
    const ids = shownIds(image)
    const pictures = ids.map((id, tile) => {
      const title = ids.length > 1 ? t('tile', { name, tile: tile + 1, tiles: ids.length }) : name
      return h(Picture, { key: tile, id, sessionId, title, outlines })
    })
    return h(
      'figure',
      { key: index },
      h('div', { className: 'dpv-tiles' }, pictures),
      h(
        'figcaption',
        { className: 'dpv-label' },
        h('b', null, name),
        h('span', { className: 'dpv-line', title: image.label }, image.label),
      ),
      image.region && h('div', { className: 'dpv-label' }, t('region', { box: image.region.join(', ') })),
      ids.length > 1 && h('div', { className: 'dpv-label' }, t('tiles', { tiles: ids.length })),
    )
  })
  return h('div', { className: `dpv-images ${images.length > 1 ? 'dpv-several' : ''}` }, figures)
}

/** Without a record of what was shown, there is only the conversation's own copy. @param {EvidenceImage} image */
function shownIds({ id, attached, shown }) {
  if (shown?.length) return shown.map((ref) => ref.attachmentId)
  return attached ? [id] : []
}

/** Placed in percent, since the copy may be scaled. @param {EvidenceImage} image @param {Box[]} boxes */
function outlinesOf({ width = 1, height = 1, region }, boxes) {
  /** @param {Box} box */
  const place = ([x, y, across, down]) => ({
    left: `${(100 * x) / width}%`,
    top: `${(100 * y) / height}%`,
    width: `${(100 * across) / width}%`,
    height: `${(100 * down) / height}%`,
  })
  /** Numbers at one corner go below each other. @param {Box} box @param {number} index */
  function outline(box, index) {
    const isNear = (/** @type {Box} */ [x, y]) => Math.hypot(x - box[0], y - box[1]) < NEAR * Math.max(width, height)
    const style = { '--dpv-above': boxes.slice(0, index).filter(isNear).length }
    return h('span', { key: index, className: 'dpv-box', style: place(box) }, h('span', { style }, index + 1))
  }
  return [region && h('span', { key: 'region', className: 'dpv-region', style: place(region) }), ...boxes.map(outline)]
}

/** @param {{id: string, sessionId: string, title: string, outlines: unknown}} props */
function Picture({ id, sessionId, title, outlines }) {
  const holder = React.useRef(/** @type {HTMLElement | null} */ (null))
  const { value: src, problem } = useImageOnceSeen(holder, sessionId, id)
  const [enlarged, setEnlarged] = React.useState(false)
  const drawn = h('span', { className: 'dpv-drawn' }, h('img', { src, alt: title }), outlines)
  const enlarge = {
    title: t('enlarge', { title }),
    'aria-label': t('enlarge', { title }),
    onClick: () => setEnlarged(true),
  }
  return h(
    'div',
    { ref: holder, className: 'dpv-picture' },
    src && h('button', { type: 'button', ...enlarge }, drawn),
    problem && h('span', { className: 'dpv-label' }, t(problem === 'REMOVED' ? problem : 'imageNotLoaded')),
    enlarged && h(Enlarged, { title, onClose: () => setEnlarged(false) }, drawn),
  )
}

/** @param {{title: string, onClose: () => void, children?: unknown}} props */
function Enlarged({ title, onClose, children }) {
  const [fitted, setFitted] = React.useState(true)
  const toggle = () => setFitted(!fitted)
  return h(
    Dialog,
    { label: title, className: 'dpv-enlarged', onClose },
    h('header', null, h('span', null, title), action(fitted ? 'actualSize' : 'fit', toggle), action('close', onClose)),
    h('div', { className: `dpv-stage ${fitted ? 'dpv-fitted' : ''}`, tabIndex: 0 }, children),
  )
}

/** Evidence may list hundreds. @param {{current: HTMLElement | null}} holder @param {string} sessionId @param {string} id */
function useImageOnceSeen(holder, sessionId, id) {
  const [reply, setReply] = React.useState(/** @type {Reply} */ ({}))
  React.useEffect(() => {
    const observer = new IntersectionObserver((entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return
      observer.disconnect()
      callLooks('image', { sessionId, id }).then(setReply)
    })
    if (holder.current) observer.observe(holder.current)
    return () => observer.disconnect()
  }, [sessionId, id])
  return reply
}
