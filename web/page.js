// Fetches the program, and starts the game as the page's address asks.

import init, { play } from './keyhole.js';
import { showFailure, startWorkers } from './platform.js';

const NO_WEBGPU = isSecureContext
  ? 'Keyhole draws with WebGPU, which this browser does not have, or has turned off for this graphics card. ' +
    'Try a recent Chrome, Edge, Firefox or Safari.'
  : 'Keyhole draws with WebGPU, which a browser offers only to https addresses and to localhost.';
const [canvas, loading, failure] = ['canvas', '#loading', '#failure'].map((name) => document.querySelector(name));

// It is gzipped here and not by the server, which may not know how. A name in .gz would have some servers undo that.
async function fetchProgram() {
  const response = await fetch('keyhole.wasm.gzip');
  if (!response.ok) throw new Error(`cannot fetch the program: the server answers ${response.status}`);
  const bar = loading.querySelector('progress');
  bar.max = response.headers.get('Content-Length');
  const counted = new TransformStream({
    transform(chunk, next) {
      bar.value += chunk.length;
      next.enqueue(chunk);
    },
  });
  const program = response.body.pipeThrough(counted).pipeThrough(new DecompressionStream('gzip'));
  return WebAssembly.compileStreaming(new Response(program, { headers: { 'Content-Type': 'application/wasm' } }));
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
  loading.querySelector('p').textContent = 'Fetching the program';
  if (!navigator.gpu) throw new Error(NO_WEBGPU);
  // Finding an adapter can take half a second, so the program is fetched meanwhile.
  const hasAdapter = navigator.gpu.requestAdapter().then((adapter) => adapter ?? Promise.reject(new Error(NO_WEBGPU)));
  const display = measureDisplay();
  const [program] = await Promise.all([fetchProgram(), hasAdapter]);
  startWorkers(program);
  await init({ module_or_path: program });
  const query = new URLSearchParams(location.search);
  const hasKeys = matchMedia('(any-pointer: fine)').matches || !matchMedia('(any-pointer: coarse)').matches;
  const player = await play(canvas, query.get('vehicle'), query.get('route'), query.getAll('set'), hasKeys, display.refreshHz());
  loading.hidden = true;

  canvas.focus();

  // A pack that opens takes away the refusal of an earlier one, and no other message.
  let refusal;
  const open = (address, name) => player.open(address, name).then(
    () => failure.querySelector('p').textContent === refusal && dismiss(),
    (error) => showFailure((refusal = error.message)),
  );
  addEventListener('drop', ({ dataTransfer: { files: [file] } }) => file && open(URL.createObjectURL(file), file.name));
  const world = query.get('world') ?? 'city.pack';
  await open(world, world);
}

function dismiss() {
  failure.hidden = true;
  canvas.focus();
}

// The game takes every key that reaches it, so that none scrolls the page. These stay the browser's.
addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || ['F5', 'F6', 'F11', 'F12'].includes(event.code)) event.stopPropagation();
}, { capture: true });
for (const name of ['dragover', 'drop']) addEventListener(name, (event) => event.preventDefault());
failure.querySelector('button').onclick = dismiss;
start().catch((error) => showFailure(error.message));
