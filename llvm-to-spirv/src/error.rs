//! Why a module cannot be translated. The text is written for a build log, in the form of Clang's diagnostics.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("Clang's output cannot be read: {0}")]
    Malformed(String),
    /// The source uses something that OpenCL SPIR-V cannot express.
    #[error("not supported: {0}")]
    Unsupported(String),
    /// The program is past a documented limit.
    #[error("too large: {0}")]
    Limit(String),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}error: {fault}", place.as_ref().map_or(String::new(), |place| format!("{place}: ")))]
pub struct Error {
    pub fault: Fault,
    /// `file:line:column`, or else the name of the function or variable.
    pub place: Option<String>,
}

impl Error {
    /// Says where the fault is, unless a more exact place is known.
    pub(crate) fn at(mut self, place: impl ToString) -> Self {
        self.place.get_or_insert_with(|| place.to_string());
        self
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Error { fault, place: None }
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn malformed<T>(message: impl Into<String>) -> Result<T> {
    Err(Fault::Malformed(message.into()).into())
}

pub(crate) fn unsupported<T>(message: impl Into<String>) -> Result<T> {
    Err(Fault::Unsupported(message.into()).into())
}

pub(crate) fn too_large<T>(message: impl Into<String>) -> Result<T> {
    Err(Fault::Limit(message.into()).into())
}
