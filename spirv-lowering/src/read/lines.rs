//! Locations in the source, from a module's `OpLine`s, for the messages of faults.

use std::fmt;
use std::rc::Rc;

use super::Linker;
use super::Unit;
use super::module::Line;
use crate::checks::SourceLine;

#[derive(Clone)]
pub struct SourceLocation {
    file: Rc<str>,
    line: u32,
    column: u32,
}

impl SourceLocation {
    pub fn within(&self, function: String) -> SourceLine {
        SourceLine { function, file: self.file.to_string(), line: self.line, column: self.column }
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Linker<'_> {
    pub fn location(&mut self, unit: Unit, line: Option<Line>) -> Option<SourceLocation> {
        let Line { file, line, column } = line?;
        let name = self.module(unit).definition(file).ok()?;
        let file = self.file_names.entry((unit, file)).or_insert_with(|| name.string(1).into()).clone();
        Some(SourceLocation { file, line, column })
    }
}
