// A rater's requests to the server.
const RETRY_DELAY_MS = 1500;
const TIMEOUT_MS = 15_000;

/** The server received the request and rejected it, so a retry would not help. */
export class RequestRejectedError extends Error {}

/** Retries until the server responds, which is safe because every action is idempotent. Calls `onRetry` before each retry. */
export async function postAction(studyPath, action, body, onRetry = () => {}) {
  for (;;) {
    try {
      const response = await fetch(`${studyPath}/${action}`, { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) });
      const payload = await response.json();
      if (response.ok) return payload;
      if (payload.error) throw new RequestRejectedError(payload.error);
    } catch (error) {
      if (error instanceof RequestRejectedError) throw error;
    }
    onRetry();
    await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MS));
  }
}
