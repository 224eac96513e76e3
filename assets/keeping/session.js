// What a tab keeps over a reload.

/** A browser that blocks cookies refuses its storage too. */
export function memory() {
  try {
    return sessionStorage;
  } catch {
    return null;
  }
}
