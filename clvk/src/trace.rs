//! `CLVK_TRACE`: a timeline in the Trace Event format, which Perfetto opens. The format needs no closing bracket, so
//! a trace is usable however the process ends.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

use locks::Mutex;
use os::clock::host_time;

use vk_backend::{STREAMS, StreamId};

use crate::settings;

/// Thread ids stay below this, which leaves the rest for the devices' tracks.
const FIRST_DEVICE_TRACK: usize = 1 << 24;

static FILE: LazyLock<Option<Mutex<File>>> = LazyLock::new(|| {
    let path = settings::get().trace.as_ref()?;
    let file = File::create(path).and_then(|mut file| file.write_all(b"[\n").map(|()| file));
    file.inspect_err(|cause| log::warn!("CLVK_TRACE: {} is not written: {cause}", path.display())).ok().map(Mutex::new)
});

#[inline]
pub fn is_on() -> bool {
    FILE.is_some()
}

/// Runs `body`, and shows it on this thread's track.
#[inline]
pub fn span<T>(category: &str, name: &str, body: impl FnOnce() -> T) -> T {
    let start = is_on().then(host_time);
    let value = body();
    if let Some(start) = start {
        on_thread(category, name, [start, host_time()]);
    }
    value
}

pub fn on_thread(category: &str, name: &str, times: [u64; 2]) {
    slice(os::threads::current_id() as usize, category, name, times);
}

fn track_of(device: usize, stream: StreamId) -> usize {
    FIRST_DEVICE_TRACK + device * STREAMS + stream.index()
}

pub fn on_stream(device: usize, stream: StreamId, name: &str, times: [u64; 2]) {
    slice(track_of(device, stream), "device", name, times);
}

pub fn name_device(device: usize, name: &str) {
    for stream in StreamId::general() {
        let (name, number) = (plain(name), stream.index());
        let fields = format_args!(r#""ph":"M","name":"thread_name","args":{{"name":"{name}, stream {number}"}}"#);
        write(track_of(device, stream), fields);
    }
}

fn slice(track: usize, category: &str, name: &str, [start, end]: [u64; 2]) {
    let [start, length] = [start, end.saturating_sub(start)].map(|nanoseconds| nanoseconds as f64 / 1000.0);
    write(
        track,
        format_args!(r#""ph":"X","cat":"{category}","name":"{}","ts":{start:.3},"dur":{length:.3}"#, plain(name)),
    );
}

/// A name with nothing that JSON would need escaped.
fn plain(name: &str) -> String {
    name.replace(|letter: char| letter.is_control() || matches!(letter, '"' | '\\'), "_")
}

fn write(track: usize, fields: std::fmt::Arguments) {
    if let Some(file) = &*FILE {
        let line = format!("{{\"pid\":{},\"tid\":{track},{fields}}},\n", std::process::id());
        // A full disk must not fail the application's call.
        let _ = file.lock().write_all(line.as_bytes());
    }
}
