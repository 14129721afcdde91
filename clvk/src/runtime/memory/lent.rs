//! The application's memory while devices use it in place, as the contents of a `CL_MEM_USE_HOST_PTR` buffer.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use locks::RwLock;

/// The end of each loan, by its start and its number.
static LOANS: RwLock<BTreeMap<(u64, u64), u64>> = RwLock::new(BTreeMap::new());

/// It lasts until Vulkan has let go of the memory.
pub struct Loan((u64, u64));

impl Loan {
    pub fn new(addresses: Range<u64>) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let key = (addresses.start, COUNT.fetch_add(1, Relaxed));
        LOANS.write().insert(key, addresses.end);
        Self(key)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        LOANS.write().remove(&self.0);
    }
}

/// Whether commands on a device may be using any of these addresses. Loans that overlap can hide one another, but
/// OpenCL leaves such buffers undefined.
pub fn is_lent(addresses: &Range<u64>) -> bool {
    LOANS.read().range(..(addresses.end, 0)).next_back().is_some_and(|(_, &end)| addresses.start < end)
}
