// What outlasts a reload. It belongs to the tab and goes with it, so a shared computer keeps nothing.
const VERSION = 1;

export function load(name) {
  try {
    const { version, value } = JSON.parse(sessionStorage.getItem(name));
    return version === VERSION ? value : null;
  } catch {
    return null;
  }
}

// Gives false when the browser has no room, or stores nothing.
export function save(name, value) {
  try {
    sessionStorage.removeItem(name);
    if (value) sessionStorage.setItem(name, JSON.stringify({ version: VERSION, value }));
    return true;
  } catch {
    return false;
  }
}
