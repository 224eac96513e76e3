import { wellFormed } from "./keeping/typing.js";
import { showProgress } from "./notices.js";
import { page } from "./store.js";

function refusal(status) {
  const turnedAway = "The server wants its token. Open the address that it printed, in any tab of this browser.";
  return Object.assign(new Error(status === 403 ? turnedAway : `The server could not do that (${status}).`), { status });
}

/** Resolves to the answer's JSON, or to a blob for a file. Rejects with a message for users. */
export async function post(route, options) {
  const answer = await fetch(`_perturber/${route}`, { method: "POST", ...options }).catch(() => {
    throw new Error("The server does not answer. Is Perturber still running?");
  });
  if (!answer.ok) throw refusal(answer.status);
  if (answer.headers.get("content-type") !== "application/json") return answer.blob();
  const fields = await answer.json();
  if (fields.error) throw new Error(fields.error);
  return fields;
}

const mended = (_, value) => (typeof value === "string" ? wellFormed(value) : value);

export const ask = (route, fields) =>
  post(route, { headers: { "content-type": "application/json" }, body: JSON.stringify(fields, mended) });

/** Sends files as one stream, under a progress bar. Several go behind a line that lists them. */
export async function upload(route, files, listed = false) {
  const limit = page.config.maxFileBytes;
  const large = files.find(({ file }) => file.size > limit);
  if (large) throw new Error(`${large.path} is over the limit of ${limit / 2 ** 20} MB a file.`);
  const name = files[0].path + (files.length > 1 ? ` (with ${files.length - 1} more)` : "");
  const listing = `${JSON.stringify(files.map(({ path, file }) => [path, file.size]))}\n`;
  const body = new Blob([...(listed ? [listing] : []), ...files.map(({ file }) => file)]);
  // A browser hears no answer until it has sent everything, so the size is asked about first.
  await ask("upload/allowed", { name, size: body.size });

  // Unlike fetch, this reports how much has been sent.
  const request = new XMLHttpRequest();
  const progress = showProgress(`Uploading ${name}`, () => request.abort());
  request.upload.onprogress = ({ loaded, total }) => progress.advance(loaded / total);
  request.upload.onload = () => progress.stall(`Reading ${name}`);
  request.open("POST", `_perturber/${route}?${new URLSearchParams({ name })}`);
  request.responseType = "json";
  await new Promise((resolve, reject) => {
    request.onload = resolve;
    request.onerror = () => reject(new Error(`${name} could not be sent. Is Perturber still running?`));
    request.onabort = () => reject(new Error(`The upload of ${name} was cancelled.`));
    request.send(body);
  }).finally(progress.close);
  if (request.status !== 200) throw refusal(request.status);
  if (request.response.error) throw new Error(request.response.error);
  return request.response;
}
