//! Tells the user when a program asks for a GPU, and there is only a software device.
//!
//! ICD loaders count each platform's GPUs too, as they start. So a first such count is told only at the exit, and only
//! if the program has not gone on to find a device of another type.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_COUNTED: AtomicBool = AtomicBool::new(false);
static IS_UNANSWERED: AtomicBool = AtomicBool::new(false);

pub fn note_refusal(only_counts: bool) {
    if !only_counts || HAS_COUNTED.swap(true, Relaxed) {
        return tell();
    }
    IS_UNANSWERED.store(true, Relaxed);
    os::exit_handlers::register(at_exit);
}

pub fn note_found_device() {
    IS_UNANSWERED.store(false, Relaxed);
}

extern "C" fn at_exit() {
    if IS_UNANSWERED.load(Relaxed) {
        tell();
    }
}

fn tell() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        log::warn!(
            "the program asked for a GPU, and Vulkan has only a software device. CLVK_AS_GPU=on offers it as one"
        );
    });
}
