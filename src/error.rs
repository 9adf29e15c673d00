//! The driver's one error type: an OpenCL code and a sentence on the cause.

/// Made once, where the cause is known. The entry point returns the code and logs the sentence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: i32,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

/// `error!(CL_INVALID_VALUE, "offset {offset} is past the end")` makes an [`Error`].
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::error::Error { code: opencl_sys::$code, message: format!($($message)+) }
    };
}

/// Returns an [`Error`] from the enclosing function.
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error::error!($($error)+))
    };
}

/// Returns an [`Error`] from the enclosing function unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            $crate::error::bail!($($error)+);
        }
    };
}

pub(crate) use {bail, ensure, error};
