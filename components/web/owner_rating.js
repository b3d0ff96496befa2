// The Rate page: the owner's blind ratings and votes over the whole library.
import { loadTemplate } from "./dom.js";
import { RatingScreen } from "./rating.js";
import { postAction } from "./study_client.js";

const NAME_STORAGE_KEY = "clipjury rater";

export async function mount({ element }) {
  const ratingScreen = new RatingScreen(await loadTemplate("rating"));
  element.after(ratingScreen.root);
  const [nameInput, notice] = [element.querySelector("[name=rater]"), element.querySelector(".notice")];
  nameInput.value = localStorage.getItem(NAME_STORAGE_KEY) ?? "me";
  let latestRequestId = 0;

  function showNotice(text, isError) {
    Object.assign(notice, { hidden: false, textContent: text }).classList.toggle("error", isError);
  }

  async function startSession() {
    const studyPath = element.querySelector("[name=protocol]:checked").value;
    const requestId = ++latestRequestId;
    ratingScreen.root.hidden = true;
    showNotice("Loading the clips…", false);
    try {
      const session = await postAction(studyPath, "join", { name: nameInput.value });
      if (requestId !== latestRequestId) return;
      localStorage.setItem(NAME_STORAGE_KEY, session.name);
      notice.hidden = true;
      ratingScreen.startSession(studyPath, session);
    } catch (error) {
      showNotice(error.message, true);
    }
  }

  element.addEventListener("change", (event) => {
    event.target.blur(); // A focused input would capture the answer keys.
    startSession();
  });
  // The library may have changed, so the session restarts whenever the tab becomes visible.
  let wasVisible = false;
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width && !wasVisible) startSession();
    wasVisible = contentRect.width > 0;
  }).observe(element);
}
