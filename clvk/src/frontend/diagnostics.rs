//! Makes what Clang says fit for a build log: of a size that people can read, and free of stack dumps.

use std::path::Path;
use std::process::ExitStatus;

/// Clang quotes the source line of each diagnostic, and a generated source may be a single line.
const MAX_LINE_BYTES: usize = 400;
/// This much is kept from the start, and as much again from the first error on.
const MAX_PART_BYTES: usize = 24 << 10;

/// Whether a line of a log reports an error.
pub(super) fn is_error(line: &str) -> bool {
    line.starts_with("error: ") || line.contains(": error: ") || line.contains("fatal error: ")
}

/// Cuts long lines, and leaves out all but the first warnings and the first errors of a long log.
pub(super) fn shorten(log: &str) -> String {
    let mut shortened = String::new();
    let mut room = MAX_PART_BYTES;
    let (mut has_error, mut left_out) = (false, 0);
    for line in log.lines() {
        if !has_error && is_error(line) {
            (has_error, room) = (true, room + MAX_PART_BYTES);
        }
        if room == 0 {
            left_out += 1;
            continue;
        }
        note_omission(&mut shortened, std::mem::take(&mut left_out));
        let end = (0..=MAX_LINE_BYTES).rfind(|&end| line.is_char_boundary(end)).unwrap_or(0);
        shortened.extend([&line[..end], if end < line.len() { " ...\n" } else { "\n" }]);
        room = room.saturating_sub(end + 1);
    }
    note_omission(&mut shortened, left_out);
    shortened
}

fn note_omission(log: &mut String, lines: usize) {
    if lines > 0 {
        log.push_str(&format!("note: {lines} lines of this log are left out\n"));
    }
}

/// The log for a Clang that gave no result, unless it just refused the source.
pub(super) fn explain_breakdown(log: &str, clang: &Path, status: Option<ExitStatus>) -> Option<String> {
    const CRASH_MARKS: [&str; 4] = ["PLEASE submit a bug report", "Stack dump:", "Assertion `", "UNREACHABLE executed"];
    let is_crash_report = |line: &&str| CRASH_MARKS.iter().any(|mark| line.contains(mark));
    let has_crashed = log.lines().any(|line| is_crash_report(&line));
    if !has_crashed && log.lines().any(is_error) {
        return None;
    }
    let mut explanation: String =
        log.lines().take_while(|line| !is_crash_report(line)).flat_map(|line| [line, "\n"]).collect();
    let status = status.map_or(String::new(), |status| format!(" ({status})"));
    if !has_crashed {
        return Some(explanation + &format!("error: {} gave no result{status}\n", clang.display()));
    }
    // The dump's numbered lines say what Clang was doing, as in "1.\t<source>:3:9: current parser token ';'".
    let mut places = log.lines().filter_map(|line| line.split_once(".\t")?.1.split_once(": ")).map(|(place, _)| place);
    if let Some(place) = places.rfind(|place| place.ends_with(|last: char| last.is_ascii_digit())) {
        explanation += &format!("{place}: ");
    }
    let cure = "Another version, named by CLVK_CLANG, may build it";
    Some(explanation + &format!("error: {} crashed on this source{status}. {cure}\n", clang.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_warnings_does_not_hide_the_error() {
        let log = "a.cl:1:1: warning: é\n".repeat(100_000) + "a.cl:9:1: error: here\n" + &"é".repeat(1 << 20);
        let shortened = shorten(&log);
        assert!(shortened.len() < 2 * MAX_PART_BYTES, "{} bytes", shortened.len());
        assert!(shortened.contains("are left out\na.cl:9:1: error: here\né") && shortened.ends_with("é ...\n"));
        assert_eq!(shorten("one\n\ntwo\n"), "one\n\ntwo\n");
    }
}
