//! Compares what a device gave with what the host worked out, and words the differences.

use std::fmt::Debug;

use anyhow::{Result, ensure};

/// The first few differences show the pattern, and keep the report short.
const SHOWN: usize = 8;

/// Fails if there are any `differences`, each of which is a line about one of `total` values.
pub fn none_wrong(what: &str, total: usize, mut differences: impl Iterator<Item = String>) -> Result<()> {
    let shown: Vec<String> = differences.by_ref().take(SHOWN).collect();
    let count = shown.len() + differences.count();
    ensure!(count == 0, "{what}: {count} of {total} values are wrong\n{}", shown.join("\n"));
    Ok(())
}

pub fn equal<T: PartialEq + Debug>(what: &str, found: &[T], expected: &[T]) -> Result<()> {
    if found == expected { Ok(()) } else { pairwise(what, found, expected, T::eq) }
}

pub fn within(tolerance: f32, what: &str, found: &[f32], expected: &[f32]) -> Result<()> {
    pairwise(what, found, expected, |found, expected| (found - expected).abs() <= tolerance)
}

fn pairwise<T: Debug>(what: &str, found: &[T], expected: &[T], agree: impl Fn(&T, &T) -> bool) -> Result<()> {
    ensure!(found.len() == expected.len(), "{what}: there are {} values, not {}", found.len(), expected.len());
    let wrong = (0..found.len()).filter(|&index| !agree(&found[index], &expected[index]));
    let describe = |index: usize| format!("value {index} is {:?}, not {:?}", found[index], expected[index]);
    none_wrong(what, found.len(), wrong.map(describe))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn differences_are_counted_and_the_first_are_shown() {
        assert!(equal("sums", &[1, 2], &[1, 2]).is_ok());
        assert!(equal("sums", &[1, 2], &[1]).is_err());
        let message = equal("sums", &[1, 5], &[1, 2]).unwrap_err().to_string();
        assert_eq!(message, "sums: 1 of 2 values are wrong\nvalue 1 is 5, not 2");
        let message = equal("sums", &[0; 100], &[1; 100]).unwrap_err().to_string();
        assert!(message.starts_with("sums: 100 of 100") && message.lines().count() == 1 + SHOWN, "{message}");
    }

    #[test]
    fn a_nan_is_within_no_tolerance() {
        assert!(within(0.1, "texels", &[1.05], &[1.0]).is_ok());
        assert!(within(0.1, "texels", &[1.2], &[1.0]).is_err());
        assert!(within(0.1, "texels", &[f32::NAN], &[1.0]).is_err());
    }
}
