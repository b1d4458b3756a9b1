// What the program asks of the browser. src/platform/web/js.rs declares each of these.
//
// Bytes from the program are a view of its memory, and must be copied before a function returns.

const WORKERS = 2;
const workers = [];
const openRequests = new Set();
const refusedLocks = new Set();
const askedLocks = new Set();

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// It never rejects: `failure` names what went wrong, and there is no `status` if that was before the answer began.
export async function fetchRange(address, start, end, timeoutMs) {
  const [body, request, stop] = [new Uint8Array(end - start + 1), { done: 0, all: end - start }, new AbortController()];
  let answer = {};
  // A timer runs late when the page has been busy, and what came meanwhile must be heard of first.
  const watch = async (step) => {
    let timer = setTimeout(() => (timer = setTimeout(() => stop.abort(), 200)), timeoutMs);
    return step.finally(() => clearTimeout(timer));
  };
  openRequests.add(request);
  try {
    // With its cache, a browser sends one request at a time to each address.
    const options = { headers: { Range: `bytes=${start}-${end - 1}` }, cache: 'no-store', signal: stop.signal };
    const response = await watch(fetch(address, options));
    answer = { status: response.status, statusText: response.statusText, header: (name) => response.headers.get(name) };
    const reader = response.status === 206 && response.body.getReader();
    while (reader && request.done < body.length) {
      const { value } = await watch(reader.read());
      if (!value) break;
      const part = value.subarray(0, body.length - request.done);
      body.set(part, request.done);
      request.done += part.length;
    }
  } catch (error) {
    answer.failure = error.name;
  }
  stop.abort();
  openRequests.delete(request);
  return { ...answer, body: body.subarray(0, request.done) };
}

// How much has come of the requests that are open, if any is.
export function openRequestsShare() {
  const sum = (name) => [...openRequests].reduce((total, request) => total + request[name], 0);
  return openRequests.size ? sum('done') / sum('all') : undefined;
}

export function startWorkers(program) {
  while (workers.length < WORKERS) {
    const [worker, jobs] = [new Worker(new URL('worker.js', import.meta.url), { type: 'module' }), []];
    worker.onmessage = ({ data: { payload, failure } }) => {
      const [resolve, reject] = jobs.shift();
      payload ? resolve(payload) : reject(new Error(failure));
    };
    worker.onerror = () => showFailure('a worker has failed, so nothing more will load. Reload the page');
    worker.postMessage(program);
    workers.push({ worker, jobs });
  }
}

export function decompressInWorker(view, bytes) {
  const [frame, { worker, jobs }] = [view.slice(), workers.reduce((a, b) => (b.jobs.length < a.jobs.length ? b : a))];
  worker.postMessage({ frame, bytes }, [frame.buffer]);
  return new Promise((...settlers) => jobs.push(settlers));
}

export const readStored = (name) => localStorage.getItem(name);

export function writeStored(name, text) {
  if (refusedLocks.has(name)) throw new Error('another tab was using it, so this one saves only once it is reloaded');
  localStorage.setItem(name, text);
}

// The lock is held until the page is closed.
export function lockStored(name) {
  if (askedLocks.has(name)) return;
  askedLocks.add(name);
  navigator.locks.request(name, { ifAvailable: true }, (lock) => (lock ? new Promise(() => {}) : refusedLocks.add(name)));
}

export function download(name, bytes) {
  const href = URL.createObjectURL(new Blob([bytes]));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Sound that is started before a key, a click or a touch stays off.
export const mayPlaySound = () => navigator.userActivation.hasBeenActive;

// Returns whether it could.
export const showReport = (html) => !!open(URL.createObjectURL(new Blob([html], { type: 'text/html' })));

export function showFailure(message) {
  document.querySelector('#loading').hidden = true;
  document.querySelector('#failure').hidden = false;
  document.querySelector('#failure p').textContent = message;
}
