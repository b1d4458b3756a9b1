// Fetches the program, and starts the game as the page's address asks.

import init, { play, zipTrace } from './keyhole.js';
import { download, sleep, startWorkers } from './platform.js';
import * as screen from './screen.js';
import { recoverTraces } from './traces.js';

const STALL_S = 8;
// A byte more than the program takes, so that it can refuse the file.
const SETTINGS_BYTES = 4 * 2 ** 20 + 1;
const NO_WEBGPU = isSecureContext
  ? 'Keyhole draws with WebGPU, which this browser does not have, or has turned off for this graphics card. ' +
    'Try a recent Chrome, Edge, Firefox or Safari.'
  : 'Keyhole draws with WebGPU, which a browser offers only to https addresses and to localhost.';
const canvas = document.querySelector('canvas');

// It is gzipped here and not by the server, which may not know how. A name in .gz would have some servers undo that.
// It returns the program, or else a `trouble` that may pass.
async function fetchProgramOnce(cache) {
  const stop = new AbortController();
  let [bytes, timer, response] = [0];
  const watch = () => {
    clearTimeout(timer);
    timer = setTimeout(() => stop.abort(), STALL_S * 1000);
  };
  const counted = new TransformStream({
    transform(chunk, next) {
      watch();
      screen.noteProgramBytes((bytes += chunk.length));
      next.enqueue(chunk);
    },
    flush: () => clearTimeout(timer),
  });
  try {
    watch();
    response = await fetch(new URL('keyhole.wasm.gzip', location.href), { cache, signal: stop.signal });
    if (response.ok && !response.headers.get('Content-Type')?.includes('html')) {
      const unzipped = response.body.pipeThrough(counted).pipeThrough(new DecompressionStream('gzip'));
      const headers = { 'Content-Type': 'application/wasm' };
      return { program: await WebAssembly.compileStreaming(new Response(unzipped, { headers })) };
    }
  } catch (error) {
    if (error instanceof WebAssembly.CompileError) throw new Error(`this browser cannot run the program (${error.message}). Try a newer one`);
    if (stop.signal.aborted) return { trouble: `the server has sent nothing for ${STALL_S} s` };
    return { trouble: response ? 'it was cut short or damaged on the way' : 'the connection to the server failed' };
  } finally {
    clearTimeout(timer);
  }
  const trouble = `the server answers ${response.ok ? 'with a web page' : response.status}`;
  if ([408, 429].includes(response.status) || response.status >= 500) return { trouble, waitS: Number(response.headers.get('Retry-After')) };
  throw new Error(`cannot fetch the program: ${trouble}. The site needs every file that web/build wrote`);
}

async function fetchProgram() {
  for (let tries = 0; ; tries++) {
    const { program, trouble, waitS } = await fetchProgramOnce(tries ? 'reload' : 'default');
    screen.showTrouble(trouble && `cannot fetch the program: ${trouble}`);
    if (program) return program;
    await sleep(1000 * Math.min(waitS || 2 ** Math.min(tries, 3), 60));
  }
}

// A browser does not say how often it shows a frame, and in a mode that saves power that can be 30 times a second.
function measureDisplay() {
  const times = [];
  const note = (time) => times.push(time) < 30 && requestAnimationFrame(note);
  requestAnimationFrame(note);
  const gaps = () => times.slice(1).map((time, index) => time - times[index]).sort((a, b) => a - b);
  return { refreshHz: () => (times.length > 4 ? 1000 / gaps()[times.length >> 2] : undefined) };
}

async function start() {
  screen.showLoading('Fetching the program');
  if (!navigator.gpu) throw new Error(NO_WEBGPU);
  // Finding an adapter can take half a second, so the program is fetched meanwhile.
  const hasAdapter = navigator.gpu.requestAdapter().then((adapter) => adapter ?? Promise.reject(new Error(NO_WEBGPU)));
  const display = measureDisplay();
  const [program] = await Promise.all([fetchProgram(), hasAdapter]);
  startWorkers(program);
  await init({ module_or_path: program });
  const query = new URLSearchParams(location.search);
  const hasKeys = matchMedia('(any-pointer: fine)').matches || !matchMedia('(any-pointer: coarse)').matches;
  recoverTraces(async (name, files) => {
    if (await screen.offerTrace()) download(name, zipTrace(Object.keys(files), Object.values(files)));
  }).catch(console.error);
  const player = await play(canvas, query.get('vehicle'), query.get('route'), query.getAll('set'), hasKeys, display.refreshHz());
  screen.showLoading('Fetching the city');
  canvas.focus();
  return player;
}

let refusal;
// Returns whether `action` succeeded. One that does takes away the refusal of an earlier one, and no other message.
async function attempt(action) {
  try {
    if ((await action()) && refusal) screen.dismiss(refusal);
    return true;
  } catch (error) {
    screen.showFailure((refusal = error.message));
    return false;
  }
}

// Returns whether it was a pack, and opened.
async function useDropped(file, isFolder) {
  const [player, isSettings] = [await started, /\.toml$/i.test(file.name)];
  const isUsed = await attempt(async () => {
    if (isFolder) throw new Error(`${file.name} is a folder; drop a pack, or a file of settings`);
    if (!file.size) throw new Error(`${file.name} is empty; drop a pack, or a file of settings`);
    if (!isSettings) return player.open(URL.createObjectURL(file), file.name);
    player.useSettings(file.name, new Uint8Array(await file.slice(0, SETTINGS_BYTES).arrayBuffer()));
    return true;
  });
  return isUsed && !isSettings;
}

// What is dropped while the program loads comes before the page's own city.
async function openCity(player) {
  const hasDropped = async () => (await Promise.all(drops)).some(Boolean);
  if (await hasDropped()) return;
  const world = new URLSearchParams(location.search).get('world') ?? 'city.pack';
  try {
    await player.open(world, world);
  } catch (error) {
    screen.showFailure((refusal = error.message));
    if (!(await hasDropped())) screen.showNoGame();
  }
}

const drops = [];
for (const name of ['dragover', 'drop']) addEventListener(name, (event) => event.preventDefault());
addEventListener('drop', ({ dataTransfer: { files: [file], items } }) => {
  const entry = [...items].find((item) => item.kind === 'file')?.webkitGetAsEntry();
  if (file) drops.push(useDropped(file, entry?.isDirectory).catch(() => false));
});

// The game takes every key that reaches it, so that none scrolls the page. These stay the browser's.
addEventListener('keydown', (event) => {
  // The game's Alt+Enter fills the screen.
  const isWithAlt = event.altKey && !['AltLeft', 'AltRight', 'Enter'].includes(event.code);
  const isOwn = ['F5', 'F6', 'F11', 'F12'].includes(event.code) || event.code.startsWith('Browser');
  const isForBoxes = event.code === 'Tab' && document.querySelector('#boxes > div:not([hidden]), #loading:not([hidden])');
  const dismisses = event.code === 'Escape' && screen.isShowingFailure();
  if (dismisses) screen.dismiss();
  if (event.ctrlKey || event.metaKey || isWithAlt || isOwn || isForBoxes || dismisses) event.stopPropagation();
}, { capture: true });
const [dismissButton, reloadButton] = document.querySelectorAll('#failure button');
dismissButton.onclick = () => screen.dismiss();
reloadButton.onclick = () => location.reload();

const started = start();
started.then(openCity, (error) => screen.showEnd(error.message));
