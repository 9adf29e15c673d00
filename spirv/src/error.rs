//! Why a program couldn't be translated.

use crate::llvm::Value;

#[derive(Debug)]
pub struct Error {
    pub message: String,
    /// The file, line and column, known only where the module has line tables.
    pub location: Option<(String, u32, u32)>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn at(mut self, instruction: Value) -> Self {
        self.location = self.location.or_else(|| instruction.location());
        self
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self { message, location: None }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {
        if let Some((file, line, column)) = &self.location {
            write!(to, "{file}:{line}:{column}: ")?;
        }
        writeln!(to, "error: {}", self.message)
    }
}

macro_rules! error {
    ($($message:tt)+) => {
        $crate::error::Error::from(format!($($message)+))
    };
}

pub(crate) use error;
