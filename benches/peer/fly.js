// Flies plan.json over ./tiles with 3d-tiles-renderer, in real time and with no browser, and prints what it measured.
// benches/figures/peer.rs sets it up.

import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { basename } from 'node:path';
import { Worker, isMainThread, parentPort } from 'node:worker_threads';

const FRAME_MS = 1000 / 60;

// On a thread of its own, so that serving takes nothing from the peer's.
function serve() {
  const server = createServer((request, response) => {
    readFile(`tiles/${basename(request.url)}`).then(bytes => response.end(bytes), () => response.writeHead(404).end());
  });
  server.listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port));
}

// What it expects of a browser. Pictures are not decoded, which spares it that work.
function standIn(address) {
  globalThis.self = globalThis;
  globalThis.window = { location: { href: address } };
  globalThis.requestAnimationFrame = callback => setTimeout(callback, FRAME_MS - (performance.now() % FRAME_MS));
  globalThis.cancelAnimationFrame = clearTimeout;
  globalThis.ImageBitmap = class { width = 1; height = 1; close() {} };
  globalThis.createImageBitmap = async () => new ImageBitmap();
}

const cellOf = tile => basename(tile.content.uri).match(/^geometry_(-?\d+)_(-?\d+)/);
const mean = values => values.reduce((sum, value) => sum + value) / values.length;

// The share of the cells on the line ahead, within the finest level's distance, that are loaded. The path runs north.
function aheadReady(cells, resident, { eye, at }, finestM, cellM) {
  const ahead = cells.filter(({ x, z, box }) => {
    const [east, north, up, halfEast, , , , halfNorth, , , , halfUp] = box;
    const gaps = [[eye[0] - east, halfEast], [-eye[2] - north, halfNorth], [eye[1] - up, halfUp]];
    const near = Math.hypot(...gaps.map(([apart, half]) => Math.max(Math.abs(apart) - half, 0))) <= finestM;
    return near && x * cellM <= at[0] && at[0] <= (x + 1) * cellM && z * cellM <= at[2];
  });
  return mean(ahead.map(cell => Number(resident.has(cell.name))));
}

async function fly() {
  const [port] = await once(new Worker(new URL(import.meta.url)), 'message');
  standIn(`http://127.0.0.1:${port}/`);
  const { PerspectiveCamera } = await import('three');
  const { TilesRenderer } = await import('3d-tiles-renderer/three');
  const { poses, fov_deg, size, finest_m, cell_m, lean } = JSON.parse(readFileSync('plan.json'));
  const blocks = JSON.parse(readFileSync('tiles/tileset.json')).root.children.flatMap(district => district.children);
  const cells = blocks.flatMap(block => block.children).map(tile => {
    const [name, x, z] = cellOf(tile);
    return { name, x: Number(x), z: Number(z), box: tile.boundingVolume.box };
  }).filter(({ x }) => Math.abs(x * cell_m - poses[0].at[0]) <= cell_m);

  const tiles = new TilesRenderer(`http://127.0.0.1:${port}/tileset.json`);
  const camera = new PerspectiveCamera(fov_deg, size[0] / size[1], 0.25, 1e5);
  tiles.group.rotation.x = -Math.PI / 2;
  tiles.group.updateMatrixWorld(true);
  tiles.setCamera(camera);
  tiles.setResolution(camera, ...size);
  // The pixels that a block's error spans at the distance where the game swaps it for its cells.
  tiles.errorTarget = blocks[0].geometricError * size[1] / (2 * finest_m * Math.tan(fov_deg * Math.PI / 360));
  if (lean) Object.assign(tiles.lruCache, { minSize: 0, minBytesSize: 0, unloadPercent: 1 });

  const [loaded, resident] = [new Set(), new Set()];
  tiles.addEventListener('load-error', ({ error }) => { console.error(error); process.exit(1); });
  tiles.addEventListener('load-model', ({ tile }) => {
    if (cellOf(tile)) [loaded, resident].forEach(set => set.add(cellOf(tile)[0]));
  });
  tiles.addEventListener('dispose-model', ({ tile }) => resident.delete(cellOf(tile)?.[0]));
  const frame = async ({ eye, rotation }) => {
    await new Promise(requestAnimationFrame);
    camera.position.fromArray(eye);
    camera.quaternion.fromArray(rotation);
    camera.updateMatrixWorld();
    const started = performance.now();
    tiles.update();
    return performance.now() - started;
  };
  // Like the game, it starts once all that it wants is loaded.
  for (let idle = 0; idle < 30; idle = tiles.root && tiles.loadProgress === 1 ? idle + 1 : 0) await frame(poses[0]);

  const [times, residents, ready, started] = [[], [], [], performance.now()];
  for (let pose; (pose = poses.find(({ time_s }) => time_s * 1000 >= performance.now() - started));) {
    times.push(await frame(pose));
    residents.push(resident.size);
    ready.push(aheadReady(cells, resident, pose, finest_m, cell_m));
  }
  const select_ms = times.sort((a, b) => a - b)[Math.ceil(times.length / 2) - 1];
  console.log(JSON.stringify({ select_ms, loaded: loaded.size, resident: mean(residents), ahead_ready: mean(ready) }));
  process.exit(0);
}

await (isMainThread ? fly() : serve());
