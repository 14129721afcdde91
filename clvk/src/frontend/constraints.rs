//! The output constraints of inline PTX, such as `"=l"` for a 64-bit register, which Clang knows only when it compiles
//! for NVIDIA. Each becomes `"=r"`, which takes any type here and has the same length, so that no column moves.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::rewrites::Rewritten;

/// Rewrites every file of a program whose `log` shows that it has assembly, and says whether any changed. `included`
/// are the files that it has read, and `read` gives a file's own text.
pub(super) fn rewrite(
    files: &mut Rewritten,
    log: &str,
    included: &BTreeSet<PathBuf>,
    read: impl Fn(&str) -> Option<Vec<u8>>,
) -> bool {
    if !log.contains("invalid output constraint") && !log.contains("undeclared identifier 'asm'") {
        return false;
    }
    let named = log.lines().filter_map(|line| line.split_once(": error: ").or(line.split_once(": note: ")));
    let named = named.filter_map(|(place, _)| place.rsplitn(3, ':').nth(2));
    let mut has_changed = false;
    for name in named.chain(included.iter().filter_map(|path| path.to_str())).collect::<BTreeSet<_>>() {
        if let Some(mut text) = files.get(name).cloned().or_else(|| read(name))
            && replace_constraints(&mut text)
        {
            files.insert(name.to_owned(), text);
            has_changed = true;
        }
    }
    has_changed
}

/// Only in an `asm` statement is a string followed by a parenthesis.
fn replace_constraints(text: &mut [u8]) -> bool {
    let is_constraint = |at: &usize| {
        let (before, rest) = text.split_at(*at);
        let before = before.strip_suffix(b"&").unwrap_or(before);
        matches!(rest, [b'h' | b'l' | b'f' | b'd', b'"', after @ ..] if after.trim_ascii_start().starts_with(b"("))
            && (before.ends_with(b"\"=") || before.ends_with(b"\"+"))
    };
    let places: Vec<_> = (0..text.len()).filter(is_constraint).collect();
    places.iter().for_each(|&at| text[at] = b'r');
    !places.is_empty()
}
