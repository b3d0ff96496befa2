// A study's page: joins with a name or participant id, or resumes with a cookie or personal link.
import { loadTemplate } from "./dom.js";
import { RatingScreen } from "./rating.js";
import { postAction } from "./study_client.js";

const form = document.querySelector("form");
const { studyPath, linkToken } = form.dataset;
const [notice, submitButton] = [form.querySelector(".notice"), form.querySelector("button")];
const ratingScreen = new RatingScreen(document.querySelector("main").appendChild(await loadTemplate("rating")));
const nonce = crypto.getRandomValues(new Uint32Array(4)).join("-");

const showNotice = (text) => Object.assign(notice, { hidden: false, textContent: text });

submitButton.disabled = false;
form.addEventListener("input", () => (notice.hidden = true));
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  submitButton.disabled = true;
  try {
    const credentials = { name: form.elements.name.value, resume_token: linkToken, nonce };
    const session = await postAction(studyPath, "join", credentials, () => showNotice("The server doesn't answer. Trying again…"));
    // The cookie now has the token. In the address bar it could be shared by accident.
    if (linkToken) history.replaceState(null, "", studyPath);
    const personalLink = document.querySelector(".personal-link");
    personalLink.querySelector("code").textContent = new URL(session.personal_path, document.baseURI);
    [form.hidden, personalLink.hidden] = [true, false];
    ratingScreen.startSession(studyPath, session);
    scrollTo(0, 0);
  } catch (error) {
    showNotice(error.message);
  } finally {
    submitButton.disabled = false;
  }
});
