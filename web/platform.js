// What the program asks of the browser. src/platform/web/js.rs declares each of these.
//
// Bytes from the program are a view of its memory, and must be copied before a function returns.

import { notePackBytes, showEnd, showTrouble } from './screen.js';

const WORKERS = 2;
const WORKER_START_MS = 8000;
// Of an answer that is not what was asked for, enough is read to tell what it is.
const START_BYTES = 1024;
const workers = [];
// For each address that has been answered, where its redirects led.
const answered = new Map();
const refusedLocks = new Set();
const askedLocks = new Set();

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// A browser refuses an address with a password in it.
function requestFor(address, headers) {
  const url = new URL(address, location.href);
  if (url.username || url.password) {
    const bytes = `${url.username}:${url.password}`.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(`0x${hex}`));
    headers.Authorization = `Basic ${btoa(bytes)}`;
    url.username = url.password = '';
  }
  return [url, headers];
}

// A browser says where a redirect led without the password, which it sent on if that was to the same server.
function withPasswordOf(from, to) {
  const [before, after] = [new URL(from, location.href), new URL(to)];
  return Object.assign(after, before.origin === after.origin && { username: before.username, password: before.password }).href;
}

const headOf = (response) => ({ status: response.status, statusText: response.statusText, header: (name) => response.headers.get(name) });

// A browser gives a page one error for every request that fails. Asking for the headers alone tells the causes apart.
async function explainFailure(address, timeoutMs) {
  if (address.startsWith('blob:')) return { failure: 'file' };
  let url, headers;
  try {
    [url, headers] = requestFor(address, {});
  } catch {
    return { failure: 'address' };
  }
  if (!/^https?:$/.test(url.protocol)) return { failure: 'address' };
  if (answered.has(address)) return { failure: 'connection' };
  const ask = (options) => fetch(url, { method: 'HEAD', cache: 'no-store', signal: AbortSignal.timeout(timeoutMs), ...options }).catch(() => {});
  const head = await ask({ headers });
  // A range of a compressed file cannot be decompressed, and the browser then keeps even its headers.
  if (head?.ok && head.headers.has('Content-Encoding')) return { ...headOf(head), failure: 'cut' };
  if (head || url.origin === location.origin) return { failure: 'connection' };
  // What may not be read is still answered, if the server is there.
  if (await ask({ mode: 'no-cors' })) return { failure: 'cors' };
  const isLocal = /^(localhost|127\.[\d.]+|\[::1\])$/.test(url.hostname);
  return { failure: location.protocol === 'https:' && url.protocol === 'http:' && !isLocal ? 'insecure' : 'connection' };
}

// It asks for so many `bytes` from `start`, or with no start for all of a file of at most that many.
async function fetchOnce(address, from, start, bytes, timeoutMs) {
  const isRange = start !== undefined;
  const stop = new AbortController();
  const parts = [];
  let [answer, length] = [{ requests: 1 }, 0];
  // A timer runs late when the page has been busy, and what came meanwhile must be heard of first.
  const watch = async (step) => {
    let timer = setTimeout(() => (timer = setTimeout(() => stop.abort(), 200)), timeoutMs);
    return step.finally(() => clearTimeout(timer));
  };
  try {
    const [url, headers] = requestFor(from, isRange ? { Range: `bytes=${start}-${start + bytes - 1}` } : {});
    // With its cache, a browser sends one request at a time to each address. A piece has its own, and never changes.
    const response = await watch(fetch(url, { headers, cache: isRange ? 'no-store' : 'default', signal: stop.signal }));
    const { status, redirected } = response;
    answer = { ...headOf(response), requests: redirected ? 2 : 1 };
    const isGiven = status === (isRange ? 206 : 200);
    if ((isRange || from === address) && response.ok) answered.set(address, redirected ? withPasswordOf(from, response.url) : from);
    const most = isGiven ? bytes + 1 : START_BYTES;
    const reader = response.body?.getReader();
    while (reader && length < most) {
      const { value } = await watch(reader.read());
      if (!value) break;
      const part = value.subarray(0, most - length);
      parts.push(part);
      length += part.length;
      if (isGiven) notePackBytes(part.length);
    }
  } catch (error) {
    if (error.name === 'AbortError') answer.failure = 'timeout';
    else if (answer.status && !address.startsWith('blob:')) answer.failure = 'cut';
    else Object.assign(answer, await explainFailure(address, timeoutMs));
  }
  stop.abort();
  const body = new Uint8Array(length);
  parts.reduce((at, part) => (body.set(part, at), at + part.length), 0);
  return { ...answer, body };
}

// It never rejects: `failure` names what went wrong, and there is no `status` if that was before the answer began.
//
// A page is not told whether a redirect was permanent. So it goes straight to where one led, for as long as that works.
export async function fetchRange(address, start, end, timeoutMs) {
  const from = answered.get(address) ?? address;
  const answer = await fetchOnce(address, from, start, end - start, timeoutMs);
  if (from === address || answer.status === 206) return answer;
  answered.set(address, address);
  // A server that is in trouble is given its pause first.
  if (answer.status === 429 || answer.status >= 500) return answer;
  const again = await fetchOnce(address, address, start, end - start, timeoutMs);
  return { ...again, requests: answer.requests + again.requests };
}

// It lies beside wherever the pack's address led, and has the same query, which may be what lets it in.
export async function fetchPiece(address, name, bytes, timeoutMs) {
  if (address.startsWith('blob:')) return { failure: 'dropped', requests: 0 };
  const list = new URL(answered.get(address) ?? address, location.href);
  return fetchOnce(address, new URL(name + list.search, list).href, undefined, bytes, timeoutMs);
}

// A tileset's file. With no `uri` it is the root, whose query and password go on to the others at the same server.
export async function fetchFile(address, uri, bytesMax, timeoutMs) {
  if (!uri) return fetchOnce(address, address, undefined, bytesMax, timeoutMs);
  const [root, url] = [new URL(address, location.href), URL.parse(uri, new URL(answered.get(address) ?? address, location.href))];
  if (!/^https?:$/.test(url?.protocol)) return { failure: 'address', requests: 0 };
  if (url.origin === root.origin) {
    const lacking = root.search.slice(1).split('&').filter((pair) => pair && !url.searchParams.has(pair.split('=')[0]));
    url.search = [url.search.slice(1), ...lacking].filter(Boolean).join('&');
  }
  return fetchOnce(address, withPasswordOf(root.href, url.href), undefined, bytesMax, timeoutMs);
}

// A worker says when it is ready. Until then it can only have failed to fetch its scripts.
async function startWorker(program, jobs) {
  for (let tries = 0; ; tries++) {
    // A browser would queue a second request for an address behind the first, which has stalled.
    const worker = new Worker(new URL(tries ? `worker.js?try=${tries}` : 'worker.js', import.meta.url), { type: 'module' });
    worker.postMessage(program);
    const isReady = new Promise((resolve) => Object.assign(worker, { onmessage: () => resolve(true), onerror: () => resolve(false) }));
    // A slow machine gets longer each time.
    if (await Promise.race([isReady, sleep(WORKER_START_MS * (tries + 1))])) {
      worker.onmessage = ({ data: { payload, failure } }) => {
        const [resolve, reject] = jobs.shift();
        payload ? resolve(payload) : reject(new Error(failure));
      };
      worker.onerror = () => showEnd('a worker has failed, so nothing more would load');
      showTrouble(undefined, jobs);
      return worker;
    }
    worker.terminate();
    showTrouble('cannot fetch worker.js', jobs);
    await sleep(2000);
  }
}

export function startWorkers(program) {
  while (workers.length < WORKERS) {
    const jobs = [];
    workers.push({ ready: startWorker(program, jobs), jobs });
  }
}

export function decompressInWorker(view, bytes) {
  const [frame, { ready, jobs }] = [view.slice(), workers.reduce((a, b) => (b.jobs.length < a.jobs.length ? b : a))];
  ready.then((worker) => worker.postMessage({ frame, bytes }, [frame.buffer]));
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
