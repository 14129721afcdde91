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

use super::rewrites::{Edit, Rewrite};

pub(super) const REWRITE: Rewrite = Rewrite {
    error: "zero-length arrays are not permitted in OpenCL",
    edit: |text, length_start| new_declaration(&only_code(text), length_start),
};

/// These belong to the declaration and not to the type of its elements.
const STORAGE_CLASSES: [&str; 3] = ["static", "extern", "typedef"];
/// So do these, unless the elements are pointers.
const QUALIFIERS: [&str; 6] = ["const", "volatile", "private", "local", "global", "constant"];

/// The text in ASCII and of the same length, with spaces for comments, and semicolons for literals and directives.
fn only_code(text: &[u8]) -> String {
    let mut code = String::new();
    let mut rest = text;
    while let Some(&first) = rest.first() {
        let unescaped = |end: u8| {
            let mut is_escaped = false;
            let position = rest[1..].iter().enumerate().position(|(at, &byte)| {
                let was_escaped = is_escaped;
                let is_half_a_line_end = byte == b'\r' && rest.get(at + 2) == Some(&b'\n');
                is_escaped = if is_half_a_line_end { was_escaped } else { byte == b'\\' && !was_escaped };
                !was_escaped && !is_half_a_line_end && (byte == end || is_line_end(byte.into()))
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
        code.extend(rest[..length].iter().map(|&byte| if is_line_end(byte.into()) { byte.into() } else { filler }));
        rest = &rest[length..];
    }
    code
}

fn is_line_end(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

/// What to replace, and by what, for the array whose length starts at this offset. `None` if its declaration is not a
/// plain `TYPE NAME[...]`.
fn new_declaration(code: &str, length_start: usize) -> Option<Edit> {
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
    let (kept, element, lines) =
        (kept.join(" "), element.join(" "), String::from_iter(specifiers.matches(is_line_end)));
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
            ("int a; // one\rint b[0];", "int a; // one\rT(int[]) b;"),
            ("#define A \\\r\n int\r\nint b[0];", "#define A \\\r\n int\r\nT(int[]) b;"),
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
