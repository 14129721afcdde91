//! Zero-length arrays, which older Clangs accept in OpenCL and the newest refuse, with no flag to allow them.
//!
//! The type itself still exists: it is that of an array with an empty initialiser. So each declaration that Clang
//! refuses is written another way, on the same lines:
//!
//! ```text
//! uint rest[0];    =>    __typeof_unqual__(__builtin_choose_expr((0) == 0, (uint[]){}, (void)0)) rest;
//! ```
//!
//! The test of the length makes it an error if the same text is also used with another length, as in a template.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

const ERROR: &str = ": error: zero-length arrays are not permitted in OpenCL";

/// These belong to the declaration and not to the type of its elements.
const STORAGE_CLASSES: [&str; 3] = ["static", "extern", "typedef"];
/// So do these, unless the elements are pointers.
const QUALIFIERS: [&str; 6] = ["const", "volatile", "private", "local", "global", "constant"];

/// The files that have been rewritten, by their names in diagnostics.
pub(super) type Rewritten = BTreeMap<String, Vec<u8>>;

/// Rewrites the arrays that `log` refuses, and says whether there were any. `read` gives a file's own text.
pub(super) fn rewrite(files: &mut Rewritten, log: &str, read: impl Fn(&str) -> Option<Vec<u8>>) -> bool {
    let mut places = BTreeMap::<&str, BTreeSet<(usize, usize)>>::new();
    for (file, line, column) in log.lines().filter_map(refused_place) {
        places.entry(file).or_default().insert((line, column));
    }
    let mut has_changed = false;
    for (file, places) in places {
        let Some(mut text) = files.get(file).cloned().or_else(|| read(file)) else { continue };
        // From the last to the first, so that no change moves a place that is still to come.
        for &(line, column) in places.iter().rev() {
            let lines_before = text.split_inclusive(|&byte| byte == b'\n').take(line.saturating_sub(1));
            let length_start = lines_before.map(<[u8]>::len).sum::<usize>() + column.saturating_sub(1);
            if let Some((range, declaration)) = new_declaration(&only_code(&text), length_start) {
                text.splice(range, declaration.into_bytes());
                files.insert(file.to_owned(), text.clone());
                has_changed = true;
            }
        }
    }
    has_changed
}

fn refused_place(line: &str) -> Option<(&str, usize, usize)> {
    let (rest, column) = line.strip_suffix(ERROR)?.rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    Some((file, line.parse().ok()?, column.parse().ok()?))
}

/// The text in ASCII and of the same length, with spaces for comments, and semicolons for literals and directives.
fn only_code(text: &[u8]) -> String {
    let mut code = String::new();
    let mut rest = text;
    while let Some(&first) = rest.first() {
        let unescaped = |end: u8| {
            let mut is_escaped = false;
            let position = rest[1..].iter().position(|&byte| {
                let was_escaped = is_escaped;
                is_escaped = if byte == b'\r' { was_escaped } else { byte == b'\\' && !was_escaped };
                !was_escaped && (byte == end || byte == b'\n')
            });
            position.map_or(rest.len(), |position| position + 2)
        };
        let (length, filler) = match rest {
            [b'/', b'*', body @ ..] => {
                (body.windows(2).position(|end| end == b"*/").map_or(rest.len(), |position| position + 4), ' ')
            }
            [b'/', b'/', ..] => (unescaped(b'\n'), ' '),
            [b'#', ..] => (unescaped(b'\n'), ';'),
            [b'"' | b'\'', ..] => (unescaped(first), ';'),
            _ => (1, if first.is_ascii() { first as char } else { ' ' }),
        };
        code.extend(rest[..length].iter().map(|&byte| if byte == b'\n' { '\n' } else { filler }));
        rest = &rest[length..];
    }
    code
}

/// What to replace, and by what, for the array whose length starts at this offset. `None` if its declaration is not a
/// plain `TYPE NAME[...]`.
fn new_declaration(code: &str, length_start: usize) -> Option<(Range<usize>, String)> {
    let before = code.get(..length_start)?.trim_end().strip_suffix('[')?;
    let length_end = length_start + code[length_start..].find(']')?;
    let length = &code[length_start..length_end];
    let mut end = length_end + 1;
    while code[end..].trim_start().starts_with('[') {
        end += code[end..].find(']')? + 1;
    }
    let inner_lengths = &code[length_end + 1..end];

    let start = before.rfind([';', '{', '}', '(', ')', ',', ':']).map_or(0, |position| position + 1);
    let start = before.len() - before[start..].trim_start().len();
    let outer_lengths = before[start..].find('[').map_or(before.len(), |position| start + position);
    let is_in_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let specifiers = before[start..outer_lengths].trim_end().trim_end_matches(is_in_name);
    let declarator = &before[start + specifiers.len()..];

    let is_pointer = specifiers.contains('*');
    let (kept, element): (Vec<_>, Vec<_>) = specifiers.split_whitespace().partition(|word| {
        STORAGE_CLASSES.contains(word) || !is_pointer && QUALIFIERS.contains(&word.trim_start_matches("__"))
    });
    if element.is_empty() || declares_more(&code[end..]) {
        return None;
    }
    let (kept, element, lines) = (kept.join(" "), element.join(" "), "\n".repeat(specifiers.matches('\n').count()));
    let ty = format!("__builtin_choose_expr(({length}) == 0, ({element}[]{inner_lengths}){{}}, (void)0)");
    Some((start..end, format!("{kept} __typeof_unqual__({ty}) {lines}{declarator}")))
}

/// Whether another name shares the declaration's type, as in `int none[0], count;`. A list of parameters is no such case.
fn declares_more(rest: &str) -> bool {
    let (mut depth, mut has_comma) = (0, false);
    for character in rest.chars() {
        match character {
            ')' if depth == 0 => return false,
            ';' if depth == 0 => break,
            ',' if depth == 0 => has_comma = true,
            '(' | '{' => depth += 1,
            ')' | '}' => depth -= 1,
            _ => {}
        }
    }
    has_comma
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The source after the array of length `0` is rewritten, with the type shortened to `T(...)`.
    fn rewritten(source: &str) -> Option<String> {
        let code = only_code(source.as_bytes());
        let (range, declaration) = new_declaration(&code, code.find("[0")? + 1)?;
        let declaration = declaration.replace("__typeof_unqual__(__builtin_choose_expr((0) == 0, ", "T");
        Some([&source[..range.start], declaration.replace("{}, (void)0))", "").trim(), &source[range.end..]].concat())
    }

    #[test]
    fn only_the_elements_type_moves() {
        let cases = [
            ("int a; /* ; */ unsigned\nint b[0]; // [0]", "int a; /* ; */ T(unsigned int[]) \nb; // [0]"),
            ("#if 1\nstatic __constant int a[2][0][3] = {};", "#if 1\nstatic __constant T(int[][3]) a[2] = {};"),
            ("void f(global int *a[0], int n);", "void f(T(global int *[]) a, int n);"),
        ];
        for (source, expected) in cases {
            assert_eq!(rewritten(source).unwrap(), expected);
        }
    }

    #[test]
    fn a_shared_type_is_left_alone() {
        for source in ["int a[0], b;", "int a, b[0];", "int (*a)[0];", "#define PAD int a[0];"] {
            assert_eq!(rewritten(source), None, "{source}");
        }
    }
}
