// A copy of each trace that is being recorded, in IndexedDB. A page that is closing cannot start a download, so the next
// one offers what it left. A key is [page, trace, file, offset].

let database, page;

const finished = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

async function parts(mode) {
  database ??= finished(Object.assign(indexedDB.open('keyhole'), {
    onupgradeneeded: ({ target }) => target.result.createObjectStore('traces'),
  }));
  return (await database).transaction('traces', mode).objectStore('traces');
}

// An array sorts after any text or number.
const under = (...key) => IDBKeyRange.bound(key, [...key, []]);
const remove = async (...key) => (await parts('readwrite')).delete(under(...key));

// The file has `view` from `offset` to its end.
export function keepTracePart(trace, file, offset, view) {
  if (!view.length) return;
  if (!page) {
    page = crypto.randomUUID();
    // Held until the page is closed, which is how others know that it is still recording.
    navigator.locks.request(page, () => new Promise(() => {}));
  }
  const bytes = view.slice();
  parts('readwrite').then((store) => store.put(bytes, [page, trace, file, offset])).catch(console.error);
}

export function forgetTrace(trace) {
  if (page) remove(page, trace).catch(console.error);
}

async function filesOf(owner, trace) {
  const [store, files] = [await parts('readonly'), {}];
  const [keys, values] = await Promise.all([store.getAllKeys(under(owner, trace)), store.getAll(under(owner, trace))].map(finished));
  keys.forEach(([, , file], index) => (files[file] ??= []).push(values[index]));
  const joined = async ([file, own]) => [file, new Uint8Array(await new Blob(own).arrayBuffer())];
  return Object.fromEntries(await Promise.all(Object.entries(files).map(joined)));
}

// Calls `handOver` with the name and the files of each trace whose page is gone, and forgets it once that has ended.
export async function recoverTraces(handOver) {
  const keys = await finished((await parts('readonly')).getAllKeys());
  for (const owner of new Set(keys.map(([owner]) => owner))) {
    navigator.locks.request(owner, async () => {
      const left = await finished((await parts('readonly')).getAllKeys(under(owner)));
      for (const trace of new Set(left.map(([, trace]) => trace))) {
        await handOver(trace, await filesOf(owner, trace));
        await remove(owner, trace);
      }
    });
  }
}
