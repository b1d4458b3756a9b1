//! Ctrl-C.

use signal_hook::consts::SIGINT;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// Whether Ctrl-C ends the program at once, and whether it has been pressed. A handler cannot be taken away again.
static FLAGS: LazyLock<[Arc<AtomicBool>; 2]> = LazyLock::new(|| {
    let [is_fatal, is_pressed] = [true, false].map(|flag| Arc::new(AtomicBool::new(flag)));
    _ = signal_hook::flag::register_conditional_default(SIGINT, is_fatal.clone());
    _ = signal_hook::flag::register(SIGINT, is_pressed.clone());
    [is_fatal, is_pressed]
});

/// Runs `work`. If Ctrl-C is pressed meanwhile, `clean_up` runs before the program ends.
pub fn with_cleanup<T>(clean_up: impl Fn() + Sync, work: impl FnOnce() -> T) -> T {
    let ([is_fatal, is_pressed], (working, ended)) = (&*FLAGS, channel::<()>());
    let end_if_pressed = || {
        if is_pressed.load(SeqCst) {
            clean_up();
            _ = signal_hook::low_level::emulate_default_handler(SIGINT);
        }
    };
    is_fatal.store(false, SeqCst);
    let outcome = std::thread::scope(|scope| {
        let _working = working;
        scope.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
                end_if_pressed();
            }
        });
        work()
    });
    is_fatal.store(true, SeqCst);
    end_if_pressed();
    outcome
}
