// What the server told this page about the site: its zone, its words and the CSRF token.

export const site = JSON.parse(document.querySelector('meta[name="fogward"]').content);

/** Return an address that, on a site's page at the hub, stays with that site. */
export function here(path) {
  if (!site.copy_of) return path;
  const url = new URL(path, location.origin);
  url.searchParams.set("site", site.copy_of.id);
  return url.pathname + url.search + url.hash;
}
