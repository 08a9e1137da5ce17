use crate::ffi;
use std::ffi::CString;
use std::fmt;

/// The result of anything that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// The error codes of `probed.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The daemon has no such method.
    UnknownMethod,
    /// An argument is wrong.
    BadParams,
    /// No figure or form has that name.
    UnknownKey,
    /// This machine has no such figure.
    Unavailable,
    /// It is not measured yet.
    NotReady,
    /// The caller may not do that.
    Denied,
    /// The request is past a stated limit.
    Limit,
    /// probed has a fault.
    Internal,
    /// No daemon is running.
    NoDaemon,
    /// The deadline passed.
    Timeout,
    /// A file or a reply is not what it should be.
    Damaged,
    /// A file is in a later release's format.
    TooNew,
    /// A system call failed.
    System,
    /// An allocation failed.
    NoMemory,
    /// A later release of the library has added the code.
    Other,
}

/// A failure, or the reason why a figure is absent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// What a program may act on.
    pub kind: ErrorKind,
    /// What to tell a person.
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

fn kind_of(code: i32) -> ErrorKind {
    match code {
        1 => ErrorKind::UnknownMethod,
        2 => ErrorKind::BadParams,
        3 => ErrorKind::UnknownKey,
        4 => ErrorKind::Unavailable,
        5 => ErrorKind::NotReady,
        6 => ErrorKind::Denied,
        7 => ErrorKind::Limit,
        8 => ErrorKind::Internal,
        9 => ErrorKind::NoDaemon,
        10 => ErrorKind::Timeout,
        11 => ErrorKind::Damaged,
        12 => ErrorKind::TooNew,
        13 => ErrorKind::System,
        14 => ErrorKind::NoMemory,
        _ => ErrorKind::Other,
    }
}

/// Runs a call that fills in an error when it gives nothing.
pub(crate) fn checked<T>(call: impl FnOnce(&mut ffi::Error) -> Option<T>) -> Result<T> {
    let mut error = ffi::Error {
        code: 0,
        message: [0; 252],
    };
    call(&mut error).ok_or_else(|| Error {
        kind: kind_of(error.code),
        // SAFETY: the library terminates every message.
        message: unsafe { ffi::text(error.message.as_ptr()) }.into_owned(),
    })
}

pub(crate) fn c_string(text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).map_err(|cause| Error {
        kind: ErrorKind::BadParams,
        message: format!(
            "{:?} has a null character",
            String::from_utf8_lossy(&cause.into_vec())
        ),
    })
}
