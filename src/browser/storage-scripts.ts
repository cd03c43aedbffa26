/** What runs inside a page to read or write its origin's storage. Values of IndexedDB are encoded as Playwright does. */

/** In characters of JSON. A larger database is a cache, and would slow down every capture. */
const MAX_DATABASE = 5_000_000;

const SHARED = `
  const resultOf = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  const ARRAYS = {
    i8: Int8Array, ui8: Uint8Array, ui8c: Uint8ClampedArray, i16: Int16Array, ui16: Uint16Array, i32: Int32Array,
    ui32: Uint32Array, f32: Float32Array, f64: Float64Array, bi64: BigInt64Array, bui64: BigUint64Array,
  };`;

/** Resolves to JSON: a `SiteStorage`, and in `leftOut` the names of the databases that it lacks. */
export const READ_STORAGE = `(async () => {
  ${SHARED}
  const base64Of = (...view) => btoa(Array.from(new Uint8Array(...view), (byte) => String.fromCharCode(byte)).join(''));
  const encode = (value, seen = new Map()) => {
    if (Object.is(value, -0)) return { v: '-0' };
    if (value == null || (typeof value === 'number' && !Number.isFinite(value))) return { v: String(value) };
    if (typeof value === 'bigint') return { bi: String(value) };
    if (typeof value !== 'object') return value;
    if (value instanceof Date) return { d: value.toJSON() };
    if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
    if (value.byteLength > ${MAX_DATABASE}) throw new RangeError();
    if (value instanceof ArrayBuffer) return { ab: { b: base64Of(value) } };
    const k = Object.keys(ARRAYS).find((kind) => value instanceof ARRAYS[kind]);
    if (k) return { ta: { k, b: base64Of(value.buffer, value.byteOffset, value.byteLength) } };
    if (seen.has(value)) return { ref: seen.get(value) };
    seen.set(value, seen.size + 1);
    const inner = (item) => encode(item, seen);
    if (Array.isArray(value)) return ['a', ...Array.from(value, inner)];
    if (value instanceof Set) return ['s', ...Array.from(value, inner)];
    if (value instanceof Map) return ['m', ...[...value].flat().map(inner)];
    // A file, or a CryptoKey, which by design cannot leave its browser.
    if (Object.getPrototypeOf(value) !== Object.prototype) throw new TypeError();
    return ['o', ...Object.entries(value).flat().map(inner)];
  };
  const pathOf = ({ keyPath }) => (Array.isArray(keyPath) ? { keyPathArray: keyPath } : { keyPath: keyPath ?? undefined });

  const readDatabase = async (name) => {
    const opening = indexedDB.open(name);
    // The page has just deleted it, and opening it would make an empty one.
    opening.onupgradeneeded = () => opening.transaction.abort();
    const database = await resultOf(opening);
    try {
      const stores = [];
      let size = 0;
      for (const name of database.objectStoreNames) {
        const store = database.transaction(name).objectStore(name);
        const indexes = Array.from(store.indexNames, (name) => store.index(name)).map((index) => ({
          name: index.name, ...pathOf(index), unique: index.unique, multiEntry: index.multiEntry,
        }));
        const [keys, values] = await Promise.all([store.getAllKeys(), store.getAll()].map(resultOf));
        const records = values.map((value, at) => {
          const record = { keyEncoded: store.keyPath === null ? encode(keys[at]) : undefined, valueEncoded: encode(value) };
          if ((size += JSON.stringify(record).length) > ${MAX_DATABASE}) throw new RangeError();
          return record;
        });
        stores.push({ name, ...pathOf(store), autoIncrement: store.autoIncrement, indexes, records });
      }
      return { name, version: database.version, stores };
    } finally {
      database.close();
    }
  };

  const databases = [];
  const leftOut = [];
  for (const { name } of await indexedDB.databases())
    await readDatabase(name).then((database) => databases.push(database), () => leftOut.push(name));
  const itemsOf = (storage) =>
    Array.from({ length: storage.length }, (_, at) => storage.key(at)).map((name) => ({ name, value: storage.getItem(name) }));
  return JSON.stringify({
    origin: location.origin,
    localStorage: itemsOf(localStorage),
    sessionStorage: itemsOf(sessionStorage),
    indexedDB: databases,
    leftOut,
  });
})()`;

/** A function of a `SiteStorage` in JSON, for an origin that has stored nothing yet. */
export const WRITE_STORAGE = `async (json) => {
  ${SHARED}
  const bufferOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)).buffer;
  const decode = (value, seen = new Map()) => {
    if (typeof value !== 'object' || value === null) return value;
    if ('ref' in value) return seen.get(value.ref);
    if ('v' in value) return value.v === 'undefined' ? undefined : value.v === 'null' ? null : Number(value.v);
    if ('bi' in value) return BigInt(value.bi);
    if ('d' in value) return new Date(value.d ?? NaN);
    if ('r' in value) return new RegExp(value.r.p, value.r.f);
    if ('e' in value) return Object.assign(new Error(value.e.m), { name: value.e.n, stack: value.e.s });
    if ('ab' in value) return bufferOf(value.ab.b);
    if ('ta' in value) return new ARRAYS[value.ta.k](bufferOf(value.ta.b));
    // Older versions of Playwright write { o: [{ k, v }], id } where newer ones write ['o', k, v].
    const tag = Array.isArray(value) ? value[0] : ['a', 's', 'm', 'o'].find((each) => each in value);
    const hasKeys = tag === 'm' || tag === 'o';
    const encoded = Array.isArray(value) ? value.slice(1) : hasKeys ? value[tag].flatMap(({ k, v }) => [k, v]) : value[tag];
    const result = { a: [], s: new Set(), m: new Map(), o: {} }[tag];
    seen.set(value.id ?? seen.size + 1, result);
    const items = encoded.map((item) => decode(item, seen));
    for (let at = 0; at < items.length; at += hasKeys ? 2 : 1) {
      if (tag === 'a') result.push(items[at]);
      else if (tag === 's') result.add(items[at]);
      else if (tag === 'm') result.set(items[at], items[at + 1]);
      else result[items[at]] = items[at + 1];
    }
    return result;
  };
  const fieldOf = (record, name) => (name in record ? record[name] : decode(record[name + 'Encoded']));

  const site = JSON.parse(json);
  for (const { name, value } of site.localStorage) localStorage.setItem(name, value);
  for (const { name, value } of site.sessionStorage) sessionStorage.setItem(name, value);
  for (const { name, version, stores } of site.indexedDB) {
    const opening = indexedDB.open(name, version);
    opening.onupgradeneeded = () => {
      for (const { name, keyPath, keyPathArray, autoIncrement, indexes, records } of stores) {
        const store = opening.result.createObjectStore(name, { keyPath: keyPathArray ?? keyPath, autoIncrement });
        for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath, index);
        for (const record of records) store.put(fieldOf(record, 'value'), fieldOf(record, 'key'));
      }
    };
    (await resultOf(opening)).close();
  }
}`;
