//! Being asked to stop: by Ctrl-C, by `kill`, or by a terminal that closes.

use signal_hook::consts::signal;
use signal_hook::flag;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

/// One that was ignored when the program started, as under `nohup`, is left so.
#[cfg(unix)]
fn signals() -> impl Iterator<Item = c_int> {
    [signal::SIGINT, signal::SIGTERM, signal::SIGHUP, signal::SIGQUIT].into_iter().filter(|&number| {
        // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only fills that in.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(number, std::ptr::null(), &mut action) != 0 || action.sa_sigaction != libc::SIG_IGN
        }
    })
}

#[cfg(not(unix))]
fn signals() -> impl Iterator<Item = c_int> {
    [signal::SIGINT, signal::SIGTERM].into_iter()
}

/// Whether a signal ends the program at once, and the last one that came, or 0. A handler cannot be taken away again.
static FLAGS: LazyLock<(Arc<AtomicBool>, Arc<AtomicUsize>)> = LazyLock::new(|| {
    let (is_fatal, received) = (Arc::new(AtomicBool::new(true)), Arc::default());
    for number in signals() {
        _ = flag::register_conditional_default(number, is_fatal.clone());
        _ = flag::register_usize(number, Arc::clone(&received), number as usize);
    }
    (is_fatal, received)
});

/// How many pieces of work are keeping a signal from ending the program.
static HOLDS: Mutex<usize> = Mutex::new(0);

fn end_if_asked(clean_up: impl FnOnce()) {
    if let number @ 1.. = FLAGS.1.load(SeqCst) {
        clean_up();
        _ = signal_hook::low_level::emulate_default_handler(number as c_int);
    }
}

fn holding<T>(work: impl FnOnce() -> T, clean_up: impl FnOnce()) -> T {
    let change = |by| {
        let mut holds = HOLDS.lock().unwrap_or_else(PoisonError::into_inner);
        *holds = holds.saturating_add_signed(by);
        FLAGS.0.store(*holds == 0, SeqCst);
        *holds
    };
    change(1);
    let outcome = work();
    if change(-1) == 0 {
        end_if_asked(clean_up);
    }
    outcome
}

/// Runs `work`, which is brief. If the program is asked to stop meanwhile, it does so afterwards.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    holding(work, || ())
}

/// Runs `work`. If the program is asked to stop meanwhile, `clean_up` runs before it ends.
pub fn with_cleanup<T>(clean_up: impl Fn() + Sync, work: impl FnOnce() -> T) -> T {
    let ((working, ended), clean_up) = (channel::<()>(), &clean_up);
    let watched = || {
        std::thread::scope(|scope| {
            let _working = working;
            scope.spawn(move || {
                while ended.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
                    end_if_asked(clean_up);
                }
            });
            work()
        })
    };
    holding(watched, clean_up)
}
