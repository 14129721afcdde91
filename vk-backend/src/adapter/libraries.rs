//! Which of the process's shared libraries belong to Vulkan: the loader, its layers, the drivers and what those use.

use locks::Mutex;
use os::libraries::Library;

#[derive(Default)]
struct Known {
    libraries: Vec<Library>,
    /// An address in the driver of each open device, or in the layer above it.
    functions: Vec<usize>,
}

static KNOWN: Mutex<Known> = Mutex::new(Known { libraries: Vec::new(), functions: Vec::new() });

/// Runs Vulkan calls that may load libraries.
pub(crate) fn noting<T>(calls: impl FnOnce() -> T) -> T {
    let (result, loaded) = os::libraries::loaded_by(calls);
    // A forked child takes this lock as it exits, so a compilation in the background does best to leave it alone.
    if !loaded.is_empty() {
        KNOWN.lock().libraries.extend(loaded);
    }
    result
}

/// Runs Vulkan calls that may also start threads, which must not take the application's signals.
pub(crate) fn starting_drivers<T>(calls: impl FnOnce() -> T) -> T {
    os::signals::blocked(|| noting(calls))
}

pub(crate) fn note_driver_function(address: usize) {
    KNOWN.lock().functions.push(address);
}

/// `None` if they are not all known, because the application had loaded a driver before this crate did.
pub fn driver_libraries() -> Option<Vec<Library>> {
    let known = KNOWN.lock();
    // The loader unloads the drivers that have no device, and another library may take such a place.
    let libraries: Vec<_> = os::libraries::loaded().into_iter().filter(|one| known.libraries.contains(one)).collect();
    let is_known = |function| libraries.iter().any(|library| library.addresses.contains(function));
    known.functions.iter().all(is_known).then_some(libraries)
}
