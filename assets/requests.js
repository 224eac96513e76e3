import { page } from "./store.js";

/** Resolves to the answer's JSON, or to a blob for a file. Rejects with a message for users. */
async function post(route, options) {
  const answer = await fetch(`_perturber/${route}`, { method: "POST", ...options }).catch(() => {
    throw new Error("The server does not answer. Is Perturber still running?");
  });
  if (!answer.ok) throw new Error(`The server could not do that (${answer.status}).`);
  if (answer.headers.get("content-type") !== "application/json") return answer.blob();
  const fields = await answer.json();
  if (fields.error) throw new Error(fields.error);
  return fields;
}

export const ask = (route, fields) =>
  post(route, { headers: { "content-type": "application/json" }, body: JSON.stringify(fields) });

export async function upload(route, file) {
  const limit = page.config.maxFileBytes;
  if (file.size > limit) {
    throw new Error(`${file.name} is over the limit of ${limit / 2 ** 20} MB a file.`);
  }
  const headers = { "content-type": "application/octet-stream" };
  return post(`${route}?${new URLSearchParams({ name: file.name })}`, { headers, body: file });
}
