// The browser half starts here. Before 0.2.1 DSH's loader serves a plugin one script and no more, so the rest is in
// lib/page/browser/, as ordinary modules that lib/page/server.js serves.
// DSH joins this file to other plugins' scripts, so it declares nothing at the top level.

window.__ModuleLoader__.load({
  id: 'dsh-patcher-vision',
  factory: (fromHost) => ({
    // DSH shows no page at all while a plugin waits for a service, or after one has thrown. So nothing here does either.
    /** @param {PageContext} ctx */
    apply(ctx) {
      import(new URL('dsh-patcher-vision-browser/main.js', document.baseURI).href)
        .then((main) => main.start(ctx, fromHost))
        .catch((error) => console.warn('dsh-patcher-vision could not load its part of the page.', error))
    },
  }),
})
