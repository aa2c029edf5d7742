// The entry point in the browser. Before 0.2.1 DSH's loader serves only one script for each plugin, so the rest is in
// lib/page/browser/, as ordinary modules that lib/page/server.js serves.
// DSH concatenates this file with other plugins' scripts, so it declares nothing at the top level.

window.__ModuleLoader__.load({
  id: 'dsh-patcher-vision',
  factory: (requireFromDsh) => ({
    // DSH shows no page while a plugin waits for a service, or after one has thrown, so this does neither.
    apply(ctx) {
      import(new URL('dsh-patcher-vision-browser/page/browser/main.js', document.baseURI).href)
        .then((main) => main.start(ctx, requireFromDsh))
        .catch((error) => console.warn('dsh-patcher-vision could not load its part of the page.', error))
    },
  }),
})
