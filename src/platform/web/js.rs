//! What the modules in web/ export for the program. Each is described there.

use wasm_bindgen::prelude::*;

#[wasm_bindgen(raw_module = "./platform.js")]
extern "C" {
    pub type RangeAnswer;
    #[wasm_bindgen(method, getter)]
    pub fn status(this: &RangeAnswer) -> Option<u16>;
    #[wasm_bindgen(method, getter = statusText)]
    pub fn status_text(this: &RangeAnswer) -> String;
    #[wasm_bindgen(method)]
    pub fn header(this: &RangeAnswer, name: &str) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    pub fn body(this: &RangeAnswer) -> Vec<u8>;
    #[wasm_bindgen(method, getter)]
    pub fn failure(this: &RangeAnswer) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    pub fn requests(this: &RangeAnswer) -> u32;

    #[wasm_bindgen(js_name = fetchRange)]
    pub async fn fetch_range(address: &str, start: f64, end: f64, timeout_ms: f64) -> JsValue;
    #[wasm_bindgen(js_name = fetchPiece)]
    pub async fn fetch_piece(address: &str, name: &str, bytes: f64, timeout_ms: f64) -> JsValue;
    #[wasm_bindgen(js_name = fetchFile)]
    pub async fn fetch_file(address: &str, uri: &str, bytes_max: f64, timeout_ms: f64) -> JsValue;
    pub async fn sleep(ms: f64);
    #[wasm_bindgen(js_name = decompressInWorker, catch)]
    pub async fn decompress_in_worker(frame: &[u8], bytes: usize) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(js_name = readStored, catch)]
    pub fn read_stored(name: &str) -> Result<Option<String>, JsValue>;
    #[wasm_bindgen(js_name = writeStored, catch)]
    pub fn write_stored(name: &str, text: &str) -> Result<(), JsValue>;
    #[wasm_bindgen(js_name = lockStored)]
    pub fn lock_stored(name: &str);
    pub fn download(name: &str, bytes: &[u8]);

    #[wasm_bindgen(js_name = mayPlaySound)]
    pub fn may_play_sound() -> bool;
    #[wasm_bindgen(js_name = showReport)]
    pub fn show_report(html: &str) -> bool;
}

#[wasm_bindgen(raw_module = "./screen.js")]
extern "C" {
    #[wasm_bindgen(js_name = showLoading)]
    pub fn show_loading(doing: &str, share: f32);
    #[wasm_bindgen(js_name = showGame)]
    pub fn show_game();
    #[wasm_bindgen(js_name = showTrouble)]
    pub fn show_trouble(message: Option<&str>);
    #[wasm_bindgen(js_name = showEnd)]
    pub fn show_end(message: &str);
}

#[wasm_bindgen(raw_module = "./traces.js")]
extern "C" {
    #[wasm_bindgen(js_name = keepTracePart)]
    pub fn keep_trace_part(trace: &str, file: &str, offset: f64, bytes: &[u8]);
    #[wasm_bindgen(js_name = forgetTrace)]
    pub fn forget_trace(trace: &str);
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    pub fn log(message: &str);
    /// On the timeline of the browser's profiler.
    #[wasm_bindgen(js_namespace = performance)]
    pub fn mark(name: &str);
}

pub fn error(thrown: JsValue) -> anyhow::Error {
    anyhow::anyhow!(
        thrown.dyn_ref::<web_sys::js_sys::Error>().map_or(format!("{thrown:?}"), |error| error.message().into())
    )
}
