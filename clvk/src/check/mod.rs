//! What `CLVK_CHECK` has found in this process, and how the user hears of it. docs/debugging.md is the manual.
//!
//! A finding is printed when it first occurs, so that a later crash loses nothing. Repeats are counted. Test
//! runners such as pytest divert standard error during a test and drop what a passing one wrote, so the exit prints again
//! what went elsewhere.

mod finding;
pub mod leaks;

use std::collections::BTreeMap;
use std::io::Write;

use locks::Mutex;

pub use self::finding::{Finding, Frame, Kind, Printable};
use crate::settings;

struct Tally {
    number: usize,
    count: u64,
    text: String,
    /// Where standard error led when the text was printed.
    printed_to: Option<os::files::Identity>,
}

/// By [`Finding::identity`].
static FOUND: Mutex<BTreeMap<String, Tally>> = Mutex::new(BTreeMap::new());

/// Notes that something has occurred `count` more times.
pub fn report(finding: &Finding, count: u64) {
    let mut found = FOUND.lock();
    let number = found.len() + 1;
    let tally = found.entry(finding.identity()).or_insert_with(|| Tally {
        number,
        count: 0,
        text: format!("clvk check: #{number} {finding}\n"),
        printed_to: os::files::standard_error(),
    });
    tally.count += count;
    if tally.number == number {
        let line =
            serde_json::json!({ "process": std::process::id(), "number": number, "count": count, "finding": finding });
        write(&tally.text, &line);
    }
}

/// Call this as the process exits. If anything was found, it gives the totals and ends the process with status 1.
pub fn conclude() {
    if settings::get().check.leaks {
        leaks::report();
    }
    let found = std::mem::take(&mut *FOUND.lock());
    let mut totals: Vec<_> = found.into_values().collect();
    if totals.is_empty() {
        return;
    }
    totals.sort_unstable_by_key(|tally| tally.number);
    let now = os::files::standard_error();
    let diverted: String = totals.iter().filter(|tally| tally.printed_to != now).map(|tally| &*tally.text).collect();
    let list: Vec<_> = totals.iter().map(|tally| format!("#{} x {}", tally.number, tally.count)).collect();
    let counts: Vec<_> = totals.iter().map(|tally| tally.count).collect();
    let line = serde_json::json!({ "process": std::process::id(), "totals": counts });
    write(&format!("{diverted}clvk check: in all, {}\n", list.join(", ")), &line);
    os::exit_handlers::end_now(1);
}

fn write(text: &str, json: &serde_json::Value) {
    os::messages::to_system_log(text);
    // A closed standard error must not fail the application's call.
    let _ = std::io::stderr().write_all(text.as_bytes());
    let Some(path) = &settings::get().check_json else { return };
    // One appending write for each line lets several processes share the file.
    let file = std::fs::File::options().append(true).create(true).open(path);
    if let Err(cause) = file.and_then(|mut file| file.write_all(format!("{json}\n").as_bytes())) {
        log::warn!("CLVK_CHECK_JSON: {} was not written: {cause}", path.display());
    }
}
