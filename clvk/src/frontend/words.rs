//! Splits an option string into words.
//!
//! The specification says only that options are separated by spaces, and that a path with spaces may be quoted.
//! Applications write both what a shell would take (`-D SUM='1 + 2'`) and text that no shell has seen (`-DT='T'`,
//! `-I /home/o'brien`), so quotes group only where they cannot be plain text.

use super::{Error, Result};

/// What the next bytes of a word are, which decides what an apostrophe or a backslash means there.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The folder after `-I`.
    Path,
    /// What follows the `=` of a `-D`.
    MacroBody,
    Other,
}

pub(super) fn split(text: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut words: Vec<Vec<u8>> = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let previous = words.last().map_or(&[][..], Vec::as_slice);
        let word = take_word(&mut rest, previous)?;
        // A line that holds only a continuation is no word.
        if !word.is_empty() || matches!(previous, b"-I" | b"-D" | b"-U") {
            words.push(word);
        }
        rest = rest.trim_ascii_start();
    }
    Ok(words)
}

fn take_word(rest: &mut &[u8], previous: &[u8]) -> Result<Vec<u8>> {
    let mut word = Vec::new();
    let mut has_equals_sign = false;
    while rest.first().is_some_and(|byte| !byte.is_ascii_whitespace()) {
        let flag = if matches!(previous, b"-I" | b"-D") { previous } else { word.get(..2).unwrap_or_default() };
        let role = match flag {
            b"-I" => Role::Path,
            b"-D" if has_equals_sign => Role::MacroBody,
            _ => Role::Other,
        };
        let known = word.len();
        let length = match rest {
            [b'"', ..] => double_quoted(rest, role, &mut word)?,
            [b'\'', ..] => apostrophe(rest, role, &mut word),
            [b'\\', b'\n', ..] => 2,
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', after @ ..] if is_escape(after, role) => {
                word.push(after[0]);
                2
            }
            _ => {
                word.push(rest[0]);
                1
            }
        };
        has_equals_sign |= word[known..].contains(&b'=');
        *rest = &rest[length..];
    }
    Ok(word)
}

/// Whether a backslash outside quotes only protects the first byte of `after`.
fn is_escape(after: &[u8], role: Role) -> bool {
    match (role, after) {
        (_, []) => false,
        // A folder's name ends in a backslash, and the next option follows.
        (Role::Path, [b' ', b'-', ..]) => false,
        (Role::Path, [next, ..]) => b" \t\"'()".contains(next),
        (_, [next, ..]) => !is_letter(*next),
    }
}

/// Adds what is between the double quotes that `text` starts with, and returns how many bytes that took.
fn double_quoted(text: &[u8], role: Role, word: &mut Vec<u8>) -> Result<usize> {
    let mut at = 1;
    loop {
        match &text[at..] {
            [] => return Err(Error::Options("a quotation mark is not closed".into())),
            [b'"', ..] => return Ok(at + 1),
            [b'\\', b'\n', ..] => at += 2,
            [b'\\', escaped @ (b'"' | b'\\' | b'$' | b'`'), ..] if role != Role::Path => {
                word.push(*escaped);
                at += 2;
            }
            [byte, ..] => {
                word.push(*byte);
                at += 1;
            }
        }
    }
}

/// Adds the character constant, the quoted text or the lone apostrophe that `text` starts with, and returns how many
/// bytes that took.
fn apostrophe(text: &[u8], role: Role, word: &mut Vec<u8>) -> usize {
    if role == Role::MacroBody
        && let Some(length) = character_constant(text)
    {
        word.extend(&text[..length]);
        return length;
    }
    // As in prose, a quotation does not open right after a letter, or close right before one.
    let follows_letter = !matches!(word.as_slice(), [b'-', _]) && word.last().is_some_and(|&byte| is_letter(byte));
    let closing = text.iter().skip(1).position(|&byte| byte == b'\'').map(|distance| distance + 1);
    match closing.filter(|&at| !follows_letter && !text.get(at + 1).is_some_and(|&byte| is_letter(byte))) {
        Some(at) => {
            word.extend(&text[1..at]);
            at + 1
        }
        None => {
            word.push(b'\'');
            1
        }
    }
}

/// The length of the constant that `text` starts with, if it is one character or one escape sequence of C.
fn character_constant(text: &[u8]) -> Option<usize> {
    let count = |digits: &[u8], radix| digits.iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    let inside = match &text[1..] {
        [] | [b'\'', ..] => return None,
        [b'\\', b'x', digits @ ..] => 2 + count(digits, 16),
        [b'\\', digits @ ..] => 1 + count(digits, 8).clamp(1, 3),
        _ => 1,
    };
    (text.get(inside + 1) == Some(&b'\'')).then_some(inside + 2)
}

/// Bytes past ASCII are parts of letters, in whatever encoding.
fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &[&str]) {
        let words = split(text.as_bytes()).unwrap();
        assert_eq!(words.iter().map(|word| str::from_utf8(word).unwrap()).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn character_constants_keep_their_quotes() {
        for body in ["'T'", "' '", r"'\n'", r"'\''", r"'\\'", "'\"'", r"'\x41'", r"'\101'", "{'a','b'}", "'a'+'b'"] {
            check(&format!("-DT={body} -D U={body}"), &[&format!("-DT={body}"), "-D", &format!("U={body}")]);
        }
        check(r#"-DA="'T'" -DB=\'T\' -I 'a'"#, &["-DA='T'", "-DB='T'", "-I", "a"]);
    }

    #[test]
    fn quotes_group() {
        check(
            r#"-DT='unsigned int' -DU='float' -DV='"s"' -DW=''"#,
            &["-DT=unsigned int", "-DU=float", "-DV=\"s\"", "-DW="],
        );
        check(r"-I'a b' -I /a/'b c'/d -I 'it'\''s here'", &["-Ia b", "-I", "/a/b c/d", "-I", "it's here"]);
        check(r#"'-DF(x)=2 * x' -DS="\"a b\"" -I my\ headers"#, &["-DF(x)=2 * x", "-DS=\"a b\"", "-I", "my headers"]);
        check("-DA \\\n -DB\\\r\n -DF\\(x\\)=x", &["-DA", "-DB", "-DF(x)=x"]);
    }

    #[test]
    fn paths_are_text() {
        for path in ["/o'brien/a", "'90s", "#1", "a/#b", r"C:\new\_x", r"..\..\inc", r"\\server\share", r"dir\"] {
            check(&format!("-I {path} -I{path} -DT='T'"), &["-I", path, &format!("-I{path}"), "-DT='T'"]);
        }
        check(r#"-I "C:\my dir\" -DS=\"a\n\""#, &["-I", r"C:\my dir\", r#"-DS="a\n""#]);
    }

    #[test]
    fn any_text_splits_or_is_refused() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let pieces = ["-D", "-I", "=", " ", "'", "\"", "\\", "x", "1", "\n", "\r"];
            let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            match split(text.as_bytes()) {
                Ok(words) => {
                    assert_eq!(words.concat().iter().filter(|&&b| b == b'x').count(), text.matches('x').count())
                }
                Err(_) => assert!(text.contains('"'), "{text}"),
            }
        }
    }
}
