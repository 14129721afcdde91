//! Runs a released memory object's destructor callbacks. They free the application's memory, so they wait until the
//! commands that use the object have finished, and Vulkan has let go of that memory.

use std::sync::Weak;
use std::time::Duration;

use vk_backend::{Frontier, Streams};

use super::Memory;
use super::lent::Loan;
use crate::object::{Destructors, Ref};
use crate::runtime::context::Context;
use crate::runtime::process::workers;

/// Dropping it runs the callbacks, or has a background thread wait and run them.
pub(super) struct Finalizer {
    /// With the parent and the context, whose own callbacks come later.
    remains: Option<(Destructors, Option<Ref<Memory>>, Ref<Context>)>,
    last_uses: Vec<(&'static Streams, Frontier)>,
    loan: Weak<Loan>,
}

impl Finalizer {
    pub(super) fn of(memory: &mut Memory) -> Self {
        Self {
            loan: if memory.parent.is_none() { memory.storage.loan.clone() } else { Weak::new() },
            last_uses: memory.storage.last_uses().collect(),
            remains: Some((std::mem::take(&mut memory.destructors), memory.parent.clone(), memory.context.clone())),
        }
    }
}

impl Drop for Finalizer {
    fn drop(&mut self) {
        // Once the Vulkan driver is shutting down, nothing more is given back to it.
        let is_lent = |loan: &Weak<Loan>| loan.strong_count() > 0 && !vk_backend::is_exiting();
        if self.last_uses.iter().all(|(streams, frontier)| streams.device.is_all_completed(frontier))
            && !is_lent(&self.loan)
        {
            return;
        }
        let (remains, last_uses, loan) = (self.remains.take(), std::mem::take(&mut self.last_uses), self.loan.clone());
        workers::BACKGROUND.push(move || {
            for (streams, frontier) in &last_uses {
                // A lost device has finished with the memory too.
                let _ = streams.wait(frontier);
            }
            while is_lent(&loan) && last_uses.iter().all(|(streams, _)| streams.device.check().is_ok()) {
                last_uses.iter().for_each(|(streams, _)| streams.collect());
                if is_lent(&loan) {
                    std::thread::sleep(Duration::from_millis(1));
                }
            }
            drop(remains);
        });
    }
}
