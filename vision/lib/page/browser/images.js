// A call's images as the vision model got them. Each is loaded once it is in view, and can be enlarged.

import { h, React, t } from './host.js'
import { button, Dialog, label } from './parts.js'
import { useServer } from './rpc.js'

/** @param {{images: EvidenceImage[], sessionId: string}} props */
export function Images({ images, sessionId }) {
  const figures = images.map((image, index) => figure(image, t('image', { number: index + 1 }), sessionId))
  return images.length > 0 && h('div', { className: 'dpv-images' }, ...figures)
}

/**
 * An image, or its tiles, with a caption. If nothing was sent, the conversation's own copy is shown.
 * @param {Partial<EvidenceImage>} image
 * @param {string} name
 * @param {string} sessionId
 */
export function figure({ id = '', label: source, attached, shown = [], region }, name, sessionId) {
  const ids = shown.length === 0 && attached ? [id] : shown.map((ref) => ref.attachmentId)
  const thumbnails = ids.map((id, index) => {
    const title = ids.length > 1 ? t('tile', { name, tile: index + 1, tiles: ids.length }) : name
    return h(Thumbnail, { key: `${index} ${id}`, id, sessionId, title })
  })
  const caption = [h('b', null, name), h('span', { className: 'dpv-line', title: source }, source)]
  return h(
    'figure',
    null,
    h('div', { className: 'dpv-tiles' }, thumbnails),
    h('figcaption', { className: 'dpv-label' }, ...caption),
    region && label(t('region', { box: region.join(', ') })),
  )
}

/** @param {{id: string, sessionId: string, title: string}} props */
function Thumbnail({ id, sessionId, title }) {
  const { ref, src, failure } = useImage(sessionId, id)
  const [enlarged, setEnlarged] = React.useState(false)
  const image = h('img', { src, alt: title })
  const enlarge = { type: 'button', 'aria-label': t('enlarge', { title }), onClick: () => setEnlarged(true) }
  return h(
    'div',
    { ref, className: 'dpv-picture' },
    src && h('button', enlarge, image),
    failure && label(t('imageNotLoaded')),
    enlarged && h(Enlarged, { title, onClose: () => setEnlarged(false) }, image),
  )
}

/** @param {{title: string, onClose: () => void, children?: ReactNode}} props */
function Enlarged({ title, onClose, children }) {
  const [fitted, setFitted] = React.useState(true)
  const toggle = button(fitted ? 'actualSize' : 'fit', () => setFitted(!fitted))
  return h(
    Dialog,
    { name: title, className: 'dpv-enlarged', onClose },
    h('header', null, h('span', null, title), toggle, button('close', onClose)),
    h('div', { className: 'dpv-stage', 'data-fitted': fitted, tabIndex: 0 }, children),
  )
}

/**
 * Loads an image when the element that gets `ref` scrolls into view. The Evidence view may list hundreds.
 * @param {string} sessionId
 * @param {string | undefined} id
 */
export function useImage(sessionId, id) {
  const ref = React.useRef(/** @type {HTMLElement | null} */ (null))
  const [seen, setSeen] = React.useState(false)
  React.useEffect(() => {
    const observer = new IntersectionObserver((entries) => entries.some((each) => each.isIntersecting) && setSeen(true))
    if (ref.current) observer.observe(ref.current)
    return () => observer.disconnect()
  }, [])
  const { value, failure } = useServer('image', { sessionId, id }, { enabled: seen })
  return { ref, src: value, failure }
}
