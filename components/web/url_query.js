// Stores page state in the URL, so that it survives a reload and can be shared.

const initialTabName = new URL(location.href).searchParams.get("tab");

/** Sets each of `parameters` without adding a history entry. A null value deletes its parameter. */
export function updateQuery(parameters) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(parameters)) {
    if (value === null) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  if (url.href !== location.href) history.replaceState(history.state, "", url);
}

/** Clicks the tab that the URL named, as soon as the user's role has made it visible. */
export function restoreTab() {
  if (!initialTabName) return;
  const observer = new MutationObserver(clickTab);
  function clickTab() {
    const buttons = document.querySelectorAll("#jury [role=tablist] button, #jury .overflow-dropdown button");
    const button = [...buttons].find((candidate) => candidate.textContent.trim() === initialTabName);
    if (!button) return;
    observer.disconnect();
    button.click();
  }
  observer.observe(document.body, { childList: true, subtree: true });
  clickTab();
}
