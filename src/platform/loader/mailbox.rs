//! A queue between threads that one side can use without ever waiting.
//!
//! A channel cannot promise that: it locks or spins for a moment, and a worker of low priority can be put to sleep
//! in just that moment, for many frames.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

struct Contents<T> {
    items: VecDeque<T>,
    is_closed: bool,
}

pub(super) struct Mailbox<T> {
    contents: Mutex<Contents<T>>,
    arrived: Condvar,
}

impl<T> Mailbox<T> {
    pub fn with_capacity(capacity: usize) -> Self {
        let contents = Contents { items: VecDeque::with_capacity(capacity), is_closed: false };
        Self { contents: Mutex::new(contents), arrived: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, Contents<T>> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn send(&self, items: impl IntoIterator<Item = T>) {
        self.deliver(self.lock(), items);
    }

    /// Takes all of `items`, or none if another thread is at the queue.
    pub fn try_send(&self, items: &mut Vec<T>) {
        if let Ok(contents) = self.contents.try_lock() {
            self.deliver(contents, items.drain(..));
        }
    }

    /// It wakes one receiver, which wakes the next, so that a sender pays for one however many there are.
    fn deliver(&self, mut contents: MutexGuard<Contents<T>>, items: impl IntoIterator<Item = T>) {
        contents.items.extend(items);
        let has_more = !contents.items.is_empty();
        drop(contents);
        if has_more {
            self.arrived.notify_one();
        }
    }

    /// Waits for an item. `None` once it is closed and empty.
    pub fn receive(&self) -> Option<T> {
        let waited = self.arrived.wait_while(self.lock(), |contents| contents.items.is_empty() && !contents.is_closed);
        let mut contents = waited.unwrap_or_else(PoisonError::into_inner);
        let item = contents.items.pop_front();
        self.deliver(contents, None);
        item
    }

    /// `None` if it is empty, or if another thread is at the queue.
    pub fn try_receive(&self) -> Option<T> {
        self.contents.try_lock().ok()?.items.pop_front()
    }

    pub fn close(&self) {
        self.lock().is_closed = true;
        self.arrived.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_stops_at_the_queue_holds_up_nobody_who_will_not_wait_and_loses_nothing() {
        let (mailbox, mut items) = (Mailbox::with_capacity(2), vec![2]);
        mailbox.send([1]);
        let stopped = mailbox.lock();
        mailbox.try_send(&mut items);
        assert_eq!((mailbox.try_receive(), items.len()), (None, 1));
        drop(stopped);
        mailbox.try_send(&mut items);
        assert_eq!([(); 3].map(|()| mailbox.try_receive()), [Some(1), Some(2), None]);
    }
}
