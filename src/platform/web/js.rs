//! What web/platform.js exports. Each is described there.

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

    #[wasm_bindgen(js_name = fetchRange)]
    pub async fn fetch_range(address: &str, start: f64, end: f64, timeout_ms: f64) -> JsValue;
    #[wasm_bindgen(js_name = openRequestsShare)]
    pub fn open_requests_share() -> Option<f32>;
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
    #[wasm_bindgen(js_name = showFailure)]
    pub fn show_failure(message: &str);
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
