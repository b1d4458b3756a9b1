// What the page shows besides the game: the loading page, and what has gone wrong.
//
// A worker imports this too, so nothing here may touch the document until it is called.

// About what a start fetches of any pack.
const START_BYTES = 3.6 * 2 ** 20;
// The share of each that is done. The bar's last twentieth is for compiling the shaders.
const done = { program: 0, bytes: 0, tiles: 0 };
const WEIGHTS = { program: 0.5, bytes: 0.35, tiles: 0.1 };
// What the loading page says while there is no trouble, and whether it has its bar.
let doing = '';
let isLoading = true;
// For each thing that is being tried again, what is wrong. The last of them is shown.
const troubles = new Map();
let trouble;
let hasEnded = false;

const find = (selector) => document.querySelector(selector);
const isShown = (selector) => !find(selector).hidden;

function show(text, { isBusy }) {
  find('#loading').hidden = false;
  find('#loading p').textContent = text;
  find('#loading progress').hidden = !isBusy;
  find('#loading nav').hidden = isBusy;
  find('#loading nav span').hidden = !location.search;
}

function advance(part, share) {
  if (!isShown('#loading')) return;
  done[part] = Math.min(1, Math.max(done[part], share));
  find('#loading progress').value = Object.keys(done).reduce((sum, own) => sum + done[own] * WEIGHTS[own], 0);
}

export const noteProgramBytes = (bytes) => advance('program', bytes / find('#loading').dataset.programBytes);
export const notePackBytes = (bytes) => advance('bytes', done.bytes + bytes / START_BYTES);

// `share` is of the tiles that the first frame waits for.
export function showLoading(text, share = 0) {
  if (hasEnded) return;
  [doing, isLoading] = [text, true];
  show(trouble ?? doing, { isBusy: true });
  advance('tiles', share);
}

export function showGame() {
  if (hasEnded) return;
  find('#loading').hidden = true;
  done.bytes = done.tiles = 0;
}

export function showNoGame() {
  if (hasEnded) return;
  [doing, isLoading] = ['No city is open. You can drop a pack of your own here.', false];
  show(doing, { isBusy: false });
}

export function showFailure(message) {
  find('#failure').hidden = false;
  find('#failure p').textContent = message;
  find('#failure button').focus();
}

export const isShowingFailure = () => isShown('#failure');

// With a message, it takes away that one and no other.
export function dismiss(message) {
  if (message !== undefined && find('#failure p').textContent !== message) return;
  find('#failure').hidden = true;
  find('canvas').focus();
}

// For what is being tried again. With no message, the trouble with `subject` is over.
export function showTrouble(message, subject = 'download') {
  message ? troubles.set(subject, `${message}. Keyhole keeps trying.`) : troubles.delete(subject);
  const text = [...troubles.values()].at(-1);
  if (hasEnded || text === trouble) return;
  if (trouble) dismiss(trouble);
  trouble = text;
  if (trouble && !isShowingFailure()) showFailure(trouble);
  if (isShown('#loading')) show(trouble ?? doing, { isBusy: isLoading });
}

// For what only a reload can mend.
export function showEnd(message) {
  if (hasEnded) return;
  hasEnded = true;
  show(message, { isBusy: false });
  showFailure(`${message.replace(/\.$/, '')}. Reload the page to start again.`);
}

// Returns whether the player wants it.
export function offerTrace() {
  const box = find('#boxes').appendChild(find('#boxes template').content.firstElementChild.cloneNode(true));
  const [download, discard] = box.querySelectorAll('button');
  const answered = new Promise((resolve) => {
    download.onclick = () => resolve(true);
    discard.onclick = () => resolve(false);
  });
  return answered.finally(() => {
    box.remove();
    find('canvas').focus();
  });
}
