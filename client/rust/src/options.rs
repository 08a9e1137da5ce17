use crate::error::{c_string, checked, Result};
use crate::ffi;
use crate::library::Library;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

/// Where to look. The default follows `PROBED_PROFILE` and `PROBED_RUN_DIR`, and else finds the daemon.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A saved profile, which is then the only source.
    pub path: Option<PathBuf>,
    /// The daemon's run directory.
    pub run_dir: Option<PathBuf>,
    /// For the socket, which is asked only if no file is published.
    pub timeout: Option<Duration>,
}

type Open = unsafe fn(&ffi::Options, &mut ffi::Error) -> ffi::Handle;

impl Options {
    pub(crate) fn open(&self, library: &Library, open: Open) -> Result<ffi::Handle> {
        // SAFETY: the strings outlive the call, which keeps no pointer to them.
        self.open_by(library, |options, error| unsafe { open(options, error) })
    }

    pub(crate) fn open_by(
        &self,
        library: &Library,
        open: impl Fn(&ffi::Options, &mut ffi::Error) -> ffi::Handle,
    ) -> Result<ffi::Handle> {
        let convert = |path: &Option<PathBuf>| {
            c_string(
                path.as_ref()
                    .map_or(&[][..], |path| path.as_os_str().as_bytes()),
            )
        };
        let (path, run_dir) = (convert(&self.path)?, convert(&self.run_dir)?);
        let options = ffi::Options {
            size: std::mem::size_of::<ffi::Options>() as u32,
            timeout_ms: self.timeout.map_or(0, |timeout| {
                timeout.as_millis().clamp(1, u32::MAX.into()) as u32
            }),
            path: path.as_ptr(), // an empty one takes its default
            run_dir: run_dir.as_ptr(),
        };
        library.load()?;
        checked(|error| Some(open(&options, error)).filter(|handle| !handle.is_null()))
    }
}
