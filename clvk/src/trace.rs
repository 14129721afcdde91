//! `CLVK_TRACE`: a timeline in the Trace Event format, which Perfetto opens. The format needs no closing bracket, so
//! a trace is usable however the process ends.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

use locks::Mutex;
use os::clock::host_time;
use serde_json::{Value, json};
use vk_backend::{STREAMS, StreamId};

use crate::settings;

/// Thread ids stay below this, which leaves the rest for the devices' tracks.
const FIRST_DEVICE_TRACK: usize = 1 << 24;

static FILE: LazyLock<Option<Mutex<File>>> = LazyLock::new(|| {
    let path = settings::get().trace.as_ref()?;
    let path = if path.is_dir() { path.join(format!("{}.json", std::process::id())) } else { path.clone() };
    let file = File::create(&path).and_then(|mut file| file.write_all(b"[\n").map(|()| file));
    file.inspect_err(|cause| log::warn!("CLVK_TRACE: {} is not written: {cause}", path.display())).ok().map(Mutex::new)
});

/// What a slice of the timeline stands for.
pub struct Label {
    pub category: &'static str,
    pub name: String,
    pub details: Value,
}

impl Label {
    pub fn new(category: &'static str, name: &str) -> Self {
        Label { category, name: name.into(), details: json!({}) }
    }
}

#[inline]
pub fn is_on() -> bool {
    FILE.is_some()
}

/// Runs `body`, and shows it on this thread's track.
#[inline]
pub fn span<T>(label: impl FnOnce() -> Label, body: impl FnOnce() -> T) -> T {
    let start = is_on().then(host_time);
    let value = body();
    if let Some(start) = start {
        on_thread(&label(), [start, host_time()]);
    }
    value
}

pub fn on_thread(label: &Label, times: [u64; 2]) {
    slice(os::threads::current_id() as usize, label, times);
}

fn track_of(device: usize, stream: StreamId) -> usize {
    FIRST_DEVICE_TRACK + device * STREAMS + stream.index()
}

pub fn on_stream(device: usize, stream: StreamId, label: &Label, times: [u64; 2]) {
    slice(track_of(device, stream), label, times);
}

pub fn name_device(device: usize, name: &str) {
    for stream in StreamId::general().chain([StreamId::TRANSFER]) {
        let name = if stream == StreamId::TRANSFER {
            format!("{name}, transfers")
        } else {
            format!("{name}, stream {}", stream.index())
        };
        write(
            track_of(device, stream),
            format_args!(r#""ph":"M","name":"thread_name","args":{}"#, json!({ "name": name })),
        );
    }
}

fn slice(track: usize, Label { category, name, details }: &Label, [start, end]: [u64; 2]) {
    let [start, length] = [start, end.saturating_sub(start)].map(|nanoseconds| nanoseconds as f64 / 1000.0);
    let name = json!(name);
    write(
        track,
        format_args!(r#""ph":"X","cat":"{category}","name":{name},"ts":{start:.3},"dur":{length:.3},"args":{details}"#),
    );
}

fn write(track: usize, fields: std::fmt::Arguments) {
    if let Some(file) = &*FILE {
        let line = format!("{{\"pid\":{},\"tid\":{track},{fields}}},\n", std::process::id());
        // A full disk must not fail the application's call.
        let _ = file.lock().write_all(line.as_bytes());
    }
}
