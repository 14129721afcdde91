//! The C library's standard output and its formatting of numbers, which a kernel's `printf` must match.

use std::ffi::{CString, c_int};

use crate::system::c_output::{snprintf, standard_output};

/// Going through the C library's buffer keeps the text in order with the application's own.
pub fn write(text: &[u8]) {
    let stream = standard_output();
    // SAFETY: `text` has the length given, and the C library keeps the stream valid.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stream);
        libc::fflush(stream);
    }
}

#[derive(Clone, Copy)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

/// Appends what `%<flags><width>.<precision><letter>` prints. That is nothing, unless the flags are C's and the letter
/// suits the number.
pub fn format(number: Number, flags: &[u8], width: usize, precision: Option<usize>, letter: u8, text: &mut Vec<u8>) {
    let (length, letters): (&[u8], &[u8]) = match number {
        Number::Integer(_) => (b"ll", b"diouxX"),
        Number::Float(_) => (b"", b"aAeEfFgG"),
    };
    if !letters.contains(&letter) || !flags.iter().all(|flag| b"-+ #0".contains(flag)) {
        return;
    }
    let format = CString::new([b"%", flags, b"*.*", length, &[letter]].concat()).unwrap_or_default();
    // The largest double has 309 digits before the point.
    let mut field = vec![0_u8; width + precision.unwrap_or(0) + 330];
    let (to, room) = (field.as_mut_ptr().cast(), field.len());
    // A negative precision means none.
    let (width, precision) = (width as c_int, precision.map_or(-1, |digits| digits as c_int));
    // SAFETY: the format has one conversion, which fits the argument's type, and `snprintf` writes at most `room` bytes.
    let written = unsafe {
        match number {
            Number::Integer(value) => snprintf(to, room, format.as_ptr(), width, precision, value),
            Number::Float(value) => snprintf(to, room, format.as_ptr(), width, precision, value),
        }
    };
    text.extend(field.iter().take(written.max(0) as usize));
}
