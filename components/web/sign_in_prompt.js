// Asks the user to sign in when the server denies a request, for example after a sign-out in another tab.
// Gradio's client has no hook for such a response, so `fetch` is wrapped.
import { loadTemplate } from "./dom.js";

const SIGN_IN_HEADER = "X-ClipJury-Sign-In";

const dialog = await loadTemplate("sign_in_prompt");
const originalFetch = window.fetch;

window.fetch = async (...fetchArguments) => {
  const response = await originalFetch(...fetchArguments);
  if (response.headers.has(SIGN_IN_HEADER) && !dialog.open) document.querySelector("#jury").appendChild(dialog).showModal();
  return response;
};
