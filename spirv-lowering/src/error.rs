//! Why a program cannot be lowered. The text is written for a build log.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The words are not a well-formed OpenCL SPIR-V module.
    #[error("invalid SPIR-V: {0}")]
    Invalid(String),
    /// An undefined or twice-defined symbol, or recursion.
    #[error("link error: {0}")]
    Link(String),
    /// The program needs something that the device or this compiler lacks.
    #[error("not supported: {0}")]
    Unsupported(String),
    /// The program is past a documented limit.
    #[error("too large: {0}")]
    Limit(String),
}

impl Error {
    /// Says which function the fault is in.
    pub(crate) fn within(self, function: &str) -> Self {
        self.followed_by(&format!(" (in `{function}`)"))
    }

    /// Says where in the source the fault is, if that is known.
    pub(crate) fn at(self, location: Option<impl std::fmt::Display>) -> Self {
        self.followed_by(&location.map_or(String::new(), |location| format!(", at {location}")))
    }

    fn followed_by(mut self, more: &str) -> Self {
        let (Error::Invalid(text) | Error::Link(text) | Error::Unsupported(text) | Error::Limit(text)) = &mut self;
        text.push_str(more);
        self
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
