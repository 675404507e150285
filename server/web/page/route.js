// All of a view's state is in the address, such as #/batch?id=k3v9qx2m7hbd4&ranked=2.

export function currentRoute() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view: view || "farm", parameters: Object.fromEntries(new URLSearchParams(query)) };
}

// Parameters that are null are left out.
export function linkTo(view, parameters = {}) {
  const query = new URLSearchParams(
    Object.entries(parameters).filter(([, value]) => value != null),
  );
  return `#/${view}${String(query) && "?"}${query}`;
}

export function linkHere(changes) {
  const { view, parameters } = currentRoute();
  return linkTo(view, { ...parameters, ...changes });
}
