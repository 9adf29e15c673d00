//! Why a program couldn't be translated.

use crate::llvm::Value;
use vulcl_interface::{Failure, Log};

#[derive(Debug)]
pub struct Error {
    pub message: String,
    /// The file, line and column, known only where the module has line tables.
    pub location: Option<(Vec<u8>, u32, u32)>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn at(mut self, instruction: Value) -> Self {
        self.location = self.location.or_else(|| instruction.location());
        self
    }

    pub fn to_log(&self) -> Log {
        let mut log = Log::default();
        if let Some((file, line, column)) = &self.location {
            log += file;
            log += format!(":{line}:{column}: ");
        }
        log += format!("error: {}\n", self.message);
        log
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self { message, location: None }
    }
}

macro_rules! error {
    ($($message:tt)+) => {
        $crate::error::Error::from(format!($($message)+))
    };
}

pub(crate) use error;

/// The log's line for a build that passed its limit of memory.
pub fn out_of_memory(limit: u64) -> String {
    format!("error: the build needs more than its limit of {} MiB of memory (VULCL_BUILD_MEMORY_MB)\n", limit >> 20)
}

/// Adds the reason for a failure to the log.
pub fn fail(log: &mut Log, why: impl std::fmt::Display, failure: Failure) -> Failure {
    *log += &format!("error: {why}\n");
    failure
}
