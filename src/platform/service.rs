//! Work that is done again and again beside the frames.

use super::{IS_BROWSER, Task, system::sleep};
use anyhow::Result;
use async_channel::{Receiver, Sender};
use std::time::Duration;

/// A task that turns one input at a time into an output. It ends when this is dropped.
pub struct Service<I, O> {
    inputs: Sender<I>,
    outputs: Receiver<O>,
}

impl<I: Send + 'static, O: Send + 'static> Service<I, O> {
    pub fn spawn(name: &str, mut work: impl FnMut(I) -> O + Send + 'static) -> Result<Self> {
        let ((inputs, taken), (given, outputs)) = (async_channel::bounded(1), async_channel::bounded(1));
        Task::run(name, async move || {
            while let Ok(input) = taken.recv().await {
                // Otherwise a browser would do the work in the task of the frame that asked for it, and hold that frame up.
                if IS_BROWSER {
                    sleep(Duration::from_millis(1)).await;
                }
                _ = given.send(work(input)).await;
            }
            Ok(())
        })?;
        Ok(Self { inputs, outputs })
    }

    /// The last input's output must have been taken.
    pub fn send(&self, input: I) {
        _ = self.inputs.try_send(input);
    }

    /// Whether its work has panicked.
    pub fn has_ended(&self) -> bool {
        self.outputs.is_closed()
    }

    /// The output, if it is ready or `wait` is set.
    pub fn receive(&self, wait: bool) -> Option<O> {
        if wait { pollster::block_on(self.outputs.recv()).ok() } else { self.outputs.try_recv().ok() }
    }
}
