//! Changes a source's text at the places where Clang reports an error that no flag can lift. Lines keep their numbers.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The files that have been rewritten, by their names in diagnostics.
pub(super) type Rewritten = BTreeMap<String, Vec<u8>>;

/// A part of a text, and what replaces it.
pub(super) type Edit = (Range<usize>, String);

/// The cure for one of Clang's errors.
#[derive(Clone, Copy)]
pub(super) struct Rewrite {
    pub error: &'static str,
    /// Is given the file's text, and the offset of the error in it.
    pub edit: fn(&[u8], usize) -> Option<Edit>,
}

/// Turns `const int table[] = ...` at program scope into `const int __constant table[] = ...`. Clang then refuses any
/// store to it.
pub(super) const CONSTANT_GLOBALS: Rewrite = Rewrite {
    error: "program scope variable must reside in constant address space",
    edit: |text, name| {
        // The later names of a declaration share what the first one gets.
        let is_first = !text.get(..name)?.trim_ascii_end().ends_with(b",");
        is_first.then(|| (name..name, "__constant ".to_owned()))
    },
};

impl Rewrite {
    pub(super) fn is_called_for(self, log: &str) -> bool {
        log.lines().any(|line| self.place(line).is_some())
    }

    /// The file, line and column of a line of a log, if it has this error.
    fn place(self, line: &str) -> Option<(&str, usize, usize)> {
        let (rest, column) = line.strip_suffix(self.error)?.strip_suffix(": error: ")?.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Some((file, line.parse().ok()?, column.parse().ok()?))
    }
}

/// Applies `rewrites` wherever `log` calls for them, and says whether that was anywhere. `read` gives a file's own text.
pub(super) fn apply(
    rewrites: &[Rewrite],
    log: &str,
    files: &mut Rewritten,
    read: impl Fn(&str) -> Option<Vec<u8>>,
) -> bool {
    let mut places = BTreeMap::<&str, BTreeSet<_>>::new();
    for (index, rewrite) in rewrites.iter().enumerate() {
        for (file, line, column) in log.lines().filter_map(|line| rewrite.place(line)) {
            places.entry(file).or_default().insert((line, column, index));
        }
    }
    let mut has_changed = false;
    for (file, places) in places {
        let Some(mut text) = files.get(file).cloned().or_else(|| read(file)) else { continue };
        // From the last to the first, so that no change moves a place that is still to come.
        let mut changed_from = usize::MAX;
        for &(line, column, index) in places.iter().rev() {
            let offset = line_start(&text, line).saturating_add(column.saturating_sub(1));
            if let Some((range, new)) = (offset < changed_from).then(|| (rewrites[index].edit)(&text, offset)).flatten()
            {
                changed_from = range.start;
                text.splice(range, new.into_bytes());
            }
        }
        if changed_from != usize::MAX {
            files.insert(file.to_owned(), text);
            has_changed = true;
        }
    }
    has_changed
}

/// As in Clang, a line ends with a line feed, a carriage return, or both.
fn line_start(text: &[u8], line: usize) -> usize {
    let ends_line = |&at: &usize| text[at] == b'\n' || text[at] == b'\r' && text.get(at + 1) != Some(&b'\n');
    let later_starts = (0..text.len()).filter(ends_line).map(|end| end + 1);
    [0].into_iter().chain(later_starts).nth(line.saturating_sub(1)).unwrap_or(text.len())
}
