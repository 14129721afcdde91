//! One finding, as text and as JSON.

use std::fmt::{self, Display, Write};

use serde::Serialize;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    NullPointer,
    Misaligned,
    UseAfterRelease,
    ReadOnly,
    Unwritten,
    Race,
    DivergentBarrier,
    DivisionByZero,
    Mapped,
    Unordered,
    Leak,
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    pub kernel: Option<String>,
    /// The global id of the first work-item to do it.
    pub work_item: Option<[u32; 3]>,
    /// The name of the argument or the variable, or what else the finding is about.
    pub object: Option<String>,
    pub offset: Option<i64>,
    pub size: Option<u64>,
    /// The place, and then the calls that lead to it.
    pub stack: Vec<Frame>,
}

#[derive(Serialize)]
pub struct Frame {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub text: Option<String>,
}

impl Finding {
    pub fn new(kind: Kind, message: String) -> Self {
        let (kernel, work_item, object, offset, size, stack) = Default::default();
        Finding { kind, message, kernel, work_item, object, offset, size, stack }
    }

    /// What a finding shares with its repeats.
    pub(super) fn identity(&self) -> String {
        let lines: Vec<_> = self.stack.iter().map(|frame| (&frame.file, frame.line, &frame.text)).collect();
        format!("{:?}", (self.kind, &self.kernel, &self.object, lines))
    }
}

/// Text from the user's program, with nothing in it that a terminal would obey.
pub struct Printable<'a>(pub &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter {
            '\t' => f.write_char(' '),
            _ if letter.is_control() => write!(f, "{}", letter.escape_default()),
            _ => f.write_char(letter),
        })
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", Printable(&self.message))?;
        if let (Some(kernel), Some([x, y, z])) = (&self.kernel, self.work_item) {
            write!(f, "\n  in kernel `{}`, work-item ({x}, {y}, {z})", Printable(kernel))?;
        }
        for (depth, Frame { function, file, line, column, text }) in self.stack.iter().enumerate() {
            let relation = if depth == 0 { "at" } else { "called from" };
            write!(f, "\n  {relation} {}:{line}:{column}, in {}", Printable(file), Printable(function))?;
            text.iter().try_for_each(|text| write!(f, "\n      {}", Printable(text)))?;
        }
        Ok(())
    }
}
