//! Where a set's files come from, and how code that cannot wait reads them.

use super::files::{self, Files, Name, is_json};
use crate::pack::HttpUse;
use anyhow::Result;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

pub type Fetching<'a> = Pin<Box<dyn Future<Output = Result<Vec<u8>>> + 'a>>;

/// A folder or a server.
pub trait Source: Send + Sync {
    /// Fails with [`Missing`](super::Missing) if there is no such file. It is a future for the browser's sake, where no
    /// thread may wait. Elsewhere it blocks.
    fn fetch(&self, name: Name, bytes_max: u64) -> Fetching<'_>;

    /// `None` if it is no server.
    fn http_use(&self) -> Option<HttpUse> {
        None
    }

    /// Why its server's last answer was of no use, if it was not.
    fn outage(&self) -> Option<String> {
        None
    }
}

/// A failure that is not the file's fault, so that asking again may help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

/// Hears of each file that has come, and of its size.
pub type Traffic<'a> = &'a dyn Fn(u64);

struct Reader<'a> {
    source: &'a dyn Source,
    traffic: Traffic<'a>,
    /// The files that had to be waited for. It is only ever looked up.
    waited_for: RefCell<HashMap<Name, Result<Vec<u8>>>>,
    /// The file that the present attempt has failed for.
    pending: Cell<Option<(Name, Fetching<'a>)>>,
}

impl Files for Reader<'_> {
    fn read(&self, name: &Name, bytes_max: u64) -> Result<Vec<u8>> {
        let mut waited_for = self.waited_for.borrow_mut();
        if let Some(Ok(bytes)) = waited_for.get(name) {
            return Ok(bytes.clone());
        }
        if let Some(failure) = waited_for.remove(name) {
            return failure;
        }
        let mut fetching = self.source.fetch(name.clone(), bytes_max);
        match fetching.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => outcome.inspect(|bytes| (self.traffic)(bytes.len() as u64)),
            Poll::Pending => {
                self.pending.set(Some((name.clone(), fetching)));
                Err(Unavailable("it has not come yet".into()).into())
            }
        }
    }
}

/// Runs `job`, and again from its start whenever a file that it asked for had to be waited for. A model says what else
/// it needs only half-way through its parsing.
pub async fn read_with<T>(
    source: &dyn Source,
    traffic: Traffic<'_>,
    job: impl Fn(&dyn Files) -> Result<T>,
) -> Result<T> {
    let reader = Reader { source, traffic, waited_for: RefCell::default(), pending: Cell::default() };
    loop {
        let outcome = job(&reader);
        let Some((name, fetching)) = reader.pending.take() else { return outcome };
        let fetched = fetching.await.inspect(|bytes| traffic(bytes.len() as u64));
        reader.waited_for.borrow_mut().insert(name, fetched);
    }
}

/// Whether its root is JSON, or else something that cannot be a tileset.
pub async fn is_set(source: &dyn Source) -> bool {
    read_with(source, &|_| (), |files| files::read(files, &Name::default())).await.is_ok_and(|root| is_json(&root.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file holds the name of the next, and none is there when it is first asked for.
    struct Slow;

    impl Source for Slow {
        fn fetch(&self, name: Name, _: u64) -> Fetching<'_> {
            let mut is_first = true;
            Box::pin(std::future::poll_fn(move |_| match std::mem::take(&mut is_first) {
                true => Poll::Pending,
                false if name.uri() == "aaa" => Poll::Ready(Err(super::super::Missing.into())),
                false => Poll::Ready(Ok(format!("{}a", name.uri()).into())),
            }))
        }
    }

    #[test]
    fn files_that_must_be_waited_for_are_each_fetched_once() {
        let bytes = Cell::new(0);
        let follow = |files: &dyn Files| -> Result<()> {
            let mut name = Name::default();
            loop {
                name = name.join(str::from_utf8(&files.read(&name, 9)?)?);
            }
        };
        let error = pollster::block_on(read_with(&Slow, &|more| bytes.update(|all| all + more), follow)).unwrap_err();
        assert_eq!((error.is::<super::super::Missing>(), bytes.get()), (true, 1 + 2 + 3));
    }
}
