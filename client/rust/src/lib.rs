#![doc = include_str!("../README.md")]
#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

mod error;
mod ffi;
mod library;
mod options;
mod profile;
mod table;
mod timer;

pub use error::{Error, ErrorKind, Result};
pub use options::Options;
pub use profile::{library_version, Figure, Profile, Roofline, Work};
pub use table::{BlockCost, Form, Path, Table};
pub use timer::{Choice, Timer, Timing};
