// Mounts the player on the Compare page, and keeps the displayed pair in the page's URL.
import { loadTemplate } from "./dom.js";
import { Player } from "./player.js";
import { updateQuery } from "./url_query.js";

const EMPTY_QUERY = { a: null, b: null, order: null, source: null, system: null };

export async function mount({ element, props, watch, trigger }) {
  const root = await loadTemplate("player");
  element.after(root); // Gradio rebuilds the children of `element` for each new value.
  const player = new Player(root, {
    previousPair: [["p"], "Previous pair", () => trigger("clear")],
    nextPair: [["n"], "Next pair", () => trigger("submit")],
  });
  const scrollToPlayer = () => root.scrollIntoView({ behavior: "smooth", block: "nearest" });
  const applyState = () => {
    const state = JSON.parse(props.value || "{}");
    player.load(state.sources ?? [], state.max_difference_seconds ?? null);
    updateQuery({ ...EMPTY_QUERY, ...state.query });
    if (state.scroll_into_view) scrollToPlayer();
  };
  watch("value", applyState);
  if (props.value) applyState();
  // Typing in a filter starts a new search, instead of appending to the selected option's title.
  document.addEventListener("focusin", (event) => event.target.matches(".toolbar input[role=combobox]") && event.target.select());
  document.addEventListener("click", (event) => {
    const target = event.target.closest("[data-seek]");
    if (!target || !player.clock) return;
    player.pauseAt(Number(target.dataset.seek));
    scrollToPlayer();
  });
}
